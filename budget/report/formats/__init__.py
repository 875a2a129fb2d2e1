"""Draw a report in each format.

Each format has a module named after it, with a function `to_<format>`. Start with `text`. `tables` serves
text and Markdown, and `cases` serves JUnit and GitHub.
"""
