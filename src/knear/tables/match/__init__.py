"""Matching the rows of tables.

- `joining` matches on coordinates in real units, which `coordinates` and `geography` read.
- `similar` matches on any columns, as `scaled` measures them; `balance` compares the two sides.
- `pairs` is the search and the output that both share, with `groups` for keys and `once` for
  matches that use a row up.
- `outliers` scores the rows of one table, and `impute` fills its gaps, by way of `filling`.
"""
