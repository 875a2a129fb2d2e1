"""Runs of the models on the user's own TFLM, whatever their source.

`record` has the one type, and says which run counts. `library`, `stored` and `finished` each return runs, and
`arena` makes an arena from one.
"""
