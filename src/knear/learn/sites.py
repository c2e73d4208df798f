"""Merge repeated rows into *sites*, so that a point that occurs often is searched once."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.engines.protocol import Ids, Points
from knear.learn.poll import totals
from knear.learn.shared_poll import changes
from knear.metrics.lp import Floats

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
            for codes in targets:
                keys *= _ODD
                keys += codes.view(np.uint64)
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
        return np.array([np.add(*split_totals(sites, row.take(self.order))) for row in targets])

    def _site_of_each_place(self) -> Ids:
        return np.arange(len(self.offsets) - 1).repeat(self.counts())


def split_totals(cells: Ids, values: Floats) -> Floats:
    """Sums by cell in two parts, of the values' high bits and of their low bits.

    Unless the values span some ten orders of magnitude, neither part is rounded. Taking rows
    back out of a sum then gives the same bits as never adding them.
    """
    unit = np.frexp(abs(values).max())[1] + len(values).bit_length() - 52
    high = np.ldexp(np.rint(np.ldexp(values, -unit)), unit)
    return np.array([totals(cells, high), totals(cells, values - high)])


def _hashes(rows: NDArray[Any]) -> NDArray[np.uint64]:
    # Half words, because a product carries bits only upward and round numbers have no low ones.
    halves = np.ascontiguousarray(rows).view(np.uint32)
    hashes: NDArray[np.uint64] = np.einsum("ij,j", halves, np.full(halves.shape[1], _ODD).cumprod())
    return hashes
