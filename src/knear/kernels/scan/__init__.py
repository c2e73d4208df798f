"""The scan's kernels.

prefilters.py  coded points, with proven limits on the true distance
shortlists.py  filter every point, then measure the few that remain
"""
