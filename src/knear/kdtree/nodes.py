"""SciPy's attributes. Its binary tree is built by SciPy on first use, for viewing only."""

from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np

from knear.arrays import Floats

_ARE_READ_ONLY = tuple(map(int, version("scipy").split(".")[:2])) >= (1, 18)


@cache  # a program may later put our class in its place
def scipy_class(name: str) -> Any:
    from scipy import spatial

    return getattr(spatial, name)


def as_attribute(array: Any) -> Floats:
    """As the installed SciPy shows an array: a read-only view from 1.18, before that itself."""
    shown = np.asarray(array, np.float64)
    if _ARE_READ_ONLY:
        shown = shown.view()
        shown.flags.writeable = False
    return shown


class FromNodes:
    """An attribute of the owner's `_nodes`, or of SciPy's KDTree class if read from the class."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, tree: Any, owner: type) -> Any:
        return getattr(scipy_class("KDTree") if tree is None else tree._nodes, self._name)

    def __set__(self, tree: Any, value: Any) -> None:
        raise AttributeError(f"attribute {self._name!r} is not writable")
