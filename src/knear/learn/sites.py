"""Merge repeated rows into *sites*, so that a point that occurs often is searched once."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.engines.protocol import Ids, Points
from knear.learn.exact_sums import digit_totals, digits, rounded
from knear.learn.flat import changes

_ODD = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio


class Sites(NamedTuple):
    """Each site's rows, and what they bring to a vote."""

    of_row: Ids
    first_rows: Ids  # a row of each site
    counts: Ids  # how many rows each has; then a 0, for the padding that marks no neighbour
    targets: NDArray[Any]  # (outputs, sites): the rows' class, or the sum of their values

    @classmethod
    def of_equal_rows(cls, points: Points, targets: NDArray[Any]) -> "Sites":
        """One site for each distinct point and, if the targets are classes, each class at it.

        Sites are ordered by a hash, so that sums over them do not depend on the order of the rows.
        A clash of hashes at worst splits a site.
        """
        # Half words, because a product carries bits only upward and round numbers have no low ones.
        bits = np.ascontiguousarray(points).view(np.uint32)
        if not are_values(targets):
            bits = np.hstack([bits, targets.T.astype(np.uint32)])
        hashes = np.einsum("ij,j", bits, np.full(bits.shape[1], _ODD).cumprod())
        order = hashes.argsort()
        opens = changes(hashes.take(order))
        (repeats,) = (~opens).nonzero()
        clashes = bits.take(order[repeats], axis=0) != bits.take(order[repeats - 1], axis=0)
        opens[repeats[np.flatnonzero(clashes) // bits.shape[1]]] = True

        of_row, first_rows = np.empty_like(order), order.compress(opens)
        of_row[order] = opens.cumsum() - 1
        counts = np.diff(np.flatnonzero(opens), append=[len(order)] * 2)
        if are_values(targets):
            merged = np.array([rounded(digit_totals(of_row, digits(row))) for row in targets])
        else:
            merged = targets.take(first_rows, axis=1)
        return cls(of_row, first_rows, counts, merged)

    @classmethod
    def of_single_rows(cls, targets: NDArray[Any]) -> "Sites":
        rows = np.arange(targets.shape[1])
        return cls(rows, rows, np.append(np.ones_like(rows), 0), targets)

    def read(self, sites: Ids) -> tuple[Ids, NDArray[Any]]:
        """Copies of the counts and the targets of `sites`, which may hold padding."""
        return self.counts.take(sites), self.targets.take(sites, axis=1, mode="clip")


def are_values(targets: NDArray[Any]) -> bool:
    """Whether these are values to average, as opposed to codes of classes."""
    return targets.dtype.kind == "f"
