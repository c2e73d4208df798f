"""Attributes that expose SciPy's binary tree. SciPy builds it on first use, for viewing only."""

from functools import cache
from typing import Any


@cache
def scipy_class(name: str) -> Any:
    from scipy import spatial

    return getattr(spatial, name)


class FromNodes:
    """An attribute of the owner's `_nodes`, or of SciPy's KDTree class if read from the class."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, tree: Any, owner: type) -> Any:
        return getattr(scipy_class("KDTree") if tree is None else tree._nodes, self._name)
