"""The scan's kernels.

prefilters.py  coded points, with proven limits on the true distance
shortlists.py  filter every point, then measure the few that remain
stages.py      the same filter along principal axes, which stops early for most pairs
"""
