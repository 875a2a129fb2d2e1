"""The records of report.json, which are frozen. Their fields are its keys.

Start with `report`, which holds the others. `link`, `models` and `measurement` have the figures, `limits` the
verdicts, and `kinds` their names. `change`, `history`, `forecast` and `why` each serve a command or two.

Later releases must go on reading what users have stored, so add a field only with a default, and never rename
one. A field whose words may grow is a `str`, because a report with an unknown `Literal` would be refused.
"""
