"""The report as one page that needs nothing else.

`page` puts it together, from the blocks of every format and the pictures of the other modules.
"""
