"""The kd-tree's kernels.

arrays.py     its layout, and distances to leaves and boxes
build.py      split points into leaves, and wrap those in boxes
routing.py    find each query's home leaf
traversal.py  the one search
pairs.py      join the tree with itself
"""
