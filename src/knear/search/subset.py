"""Search an index of just the points that a mask leaves."""

import numpy as np

from knear.arrays import Ids
from knear.search.protocol import Engine, Nearest, Request, Within


class SubsetEngine(Engine):
    def __init__(self, inner: Engine, ids: Ids, size: int) -> None:
        """`inner` holds the points with these ascending ids, out of `size`."""
        self._inner, self._ids = inner, np.append(ids, size)

    def nearest(self, request: Request, k: int) -> Nearest:
        distances, places = self._inner.nearest(self._renumbered(request), k)
        return Nearest(distances, self._ids[places])

    def within(self, request: Request, sort: bool) -> Within:
        offsets, places, distances = self._inner.within(self._renumbered(request), sort)
        return Within(offsets, self._ids[places], distances)

    def count(self, request: Request) -> Ids:
        return self._inner.count(self._renumbered(request))

    def _renumbered(self, request: Request) -> Request:
        if (exclude := request.exclude) is not None:
            places = np.searchsorted(self._ids[:-1], exclude)
            exclude = np.where(self._ids[places] == exclude, places, -1)
        return request._replace(mask=None, exclude=exclude)
