"""A module for each format, named after it, with a function `to_<format>`. They share the others."""
