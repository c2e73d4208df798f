"""Search an index of just the points that a mask leaves, or of one group."""

import numpy as np

from knear.arrays import Ids
from knear.search.protocol import Engine, Nearest, Request, Within


class SubsetEngine(Engine):
    def __init__(self, inner: Engine, ids: Ids, size: int, is_square: bool = False) -> None:
        """`inner` holds the points with these ascending ids, out of `size`.

        If it `is_square`, a query has a column for each point.
        """
        self._inner, self._ids, self._is_square = inner, np.append(ids, size), is_square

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
        mask = None if request.mask is None else request.mask[self._ids[:-1]]
        mask = None if mask is None or mask.all() else mask
        queries = request.queries[:, self._ids[:-1]] if self._is_square else request.queries
        return request._replace(queries=queries, mask=mask, exclude=exclude)
