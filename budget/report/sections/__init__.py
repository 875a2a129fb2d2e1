"""The parts of a report, as the blocks that text, Markdown and HTML share.

`whole` puts them in order. Each other module makes the blocks of one part.
"""
