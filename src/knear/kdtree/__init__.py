"""The interfaces of `scipy.spatial.KDTree` and `cKDTree`, over `Index`."""

from knear.kdtree.tree import KDTree, cKDTree

__all__ = ["KDTree", "cKDTree"]
