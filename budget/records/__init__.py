"""The records of report.json, which are frozen. Their fields are its keys.

Start with `report`, which holds the others. `link`, `models`, `layers` and `measurement` have the figures,
`limits` the verdicts, `kinds` their names, and `remedy` the cure. `change`, `history`, `forecast` and `why`
each serve a command or two. `occupancy` counts the bytes that an arena's buffers cover.

Later releases must go on reading what users have stored, so add a field only with a default, and never rename
one. A field whose words may grow is a `str`, because a report with an unknown `Literal` would be refused.
"""
