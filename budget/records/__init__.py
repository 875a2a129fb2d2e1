"""report.json, as frozen records. Their fields are its keys. Start with `report`, which holds the others.

Later releases must go on reading what users have stored, so add a field only with a default, and never rename
one. A field whose words may grow is a `str`, because a report with an unknown `Literal` would be refused.
"""
