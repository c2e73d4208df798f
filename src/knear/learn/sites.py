"""Merge repeated rows into *sites*, so that a point that occurs often is searched once."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.engines.protocol import Ids, Points
from knear.learn.poll import totals
from knear.learn.shared_poll import changes

_ODD = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio


class Sites(NamedTuple):
    """Site s stands for the rows `order[offsets[s]:offsets[s + 1]]`."""

    order: Ids
    offsets: Ids

    @classmethod
    def of_equal_rows(cls, points: Points, targets: NDArray[Any]) -> "Sites":
        """One site for each distinct point and, if the targets are classes, each class at it.

        Sites are ordered by a hash of the coordinates and a site's rows by their targets, so that
        sums do not depend on the order of the rows. A clash of hashes at worst splits a site.
        """
        keys = _hashes(points)
        if targets.dtype.kind == "f":
            order = np.lexsort((*targets, keys))
        else:
            keys ^= _hashes(targets.T) >> np.uint64(8)
            order = keys.argsort()
        opens = changes(keys.take(order))
        for columns in [points] if targets.dtype.kind == "f" else [points, targets.T]:
            ordered = columns.take(order, axis=0)
            opens[1 + np.flatnonzero(ordered[1:] != ordered[:-1]) // columns.shape[1]] = True
        return cls(order, np.append(np.flatnonzero(opens), len(order)))

    @classmethod
    def of_single_rows(cls, rows: int) -> "Sites":
        return cls(np.arange(rows), np.arange(rows + 1))

    def counts(self) -> Ids:
        return np.diff(self.offsets)

    def first_rows(self) -> Ids:
        return self.order.take(self.offsets[:-1])

    def rows(self, site: int) -> Ids:
        return self.order[self.offsets[site] : self.offsets[site + 1]]

    def site_of_each_row(self) -> Ids:
        sites = np.empty_like(self.order)
        sites[self.order] = self._site_of_each_place()
        return sites

    def targets(self, targets: NDArray[Any]) -> NDArray[Any]:
        """Each site's class, or the sum of its values, for each output."""
        if targets.dtype.kind != "f":
            return targets.take(self.first_rows(), axis=1)
        sites = self._site_of_each_place()
        return np.array([totals(sites, column.take(self.order)) for column in targets])

    def _site_of_each_place(self) -> Ids:
        return np.arange(len(self.offsets) - 1).repeat(self.counts())


def _hashes(rows: NDArray[Any]) -> NDArray[np.uint64]:
    bits = rows.view(f"u{rows.itemsize}").astype(np.uint64)
    bits ^= bits >> np.uint64(32)  # a product carries only low bits upward
    factors = np.full(rows.shape[1], _ODD).cumprod()
    hashes: NDArray[np.uint64] = bits @ factors
    return hashes
