"""The kd-tree's kernels.

arrays.py         its layout, and distances to leaves and boxes
build.py          split points into leaves, and wrap those in boxes
queries.py        a batch of queries, and which points may answer each
routing.py        find each query's home leaf
traversal.py      the one search, which takes a block of queries at a time
block.py          the state of those queries
breadth_first.py  list the leaves within small bounds
depth_first.py    search nearest first, within large ones
pairs.py          the collector that joins the tree with itself
"""
