"""The least intrusive settings that meet the broken limits.

Start with `search`. `moves` lists what this build can take, and `trial` works out the firmware that some
moves would give, at the prices of `budget.advice`. `speed` estimates its instructions, `bounds` holds it to
the limits and the memories, and `settings` writes the result as budget.yaml would have it.
`totals` stands in for a link that has not been made.
"""
