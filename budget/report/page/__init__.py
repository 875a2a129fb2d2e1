"""The pictures of the HTML page, with its style sheet and its script."""
