"""The interfaces of `scipy.spatial.KDTree` and `cKDTree`, over `Index`.

tree.py    the classes
pairs.py   radius results as SciPy's lists, sets, matrices and counts
nodes.py   SciPy's attributes, and its binary tree for viewing
"""

from knear.kdtree.tree import KDTree, cKDTree

__all__ = ["KDTree", "cKDTree"]
