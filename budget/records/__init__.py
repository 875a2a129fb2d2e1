"""report.json, as frozen dataclasses. Their fields are its keys.

Later releases must go on reading what users have stored, so add a field only with a default, and never rename
one.
"""
