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
        """
        order, opens = _runs([points] if are_values(targets) else [points, targets.T])
        of_row, first_rows = np.empty_like(order), order.compress(opens)
        of_row[order] = opens.cumsum() - 1
        counts = np.diff(np.flatnonzero(opens), append=[len(order)] * 2)
        merged = targets.take(first_rows, axis=1)
        if are_values(targets) and len(repeats := np.flatnonzero(counts.take(of_row) > 1)):
            (several,) = (counts > 1).nonzero()
            for sums, values in zip(merged, targets[:, repeats], strict=True):
                sums[several] = rounded(digit_totals(of_row[repeats], digits(values))[:, several])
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


def _runs(tables: list[NDArray[Any]]) -> tuple[Ids, NDArray[np.bool_]]:
    """An order in which rows with the same bits in all `tables` adjoin, and where each run opens.

    A clash of hashes at worst splits a run.
    """
    # Half words, because a product carries bits only upward and round numbers have no low ones.
    halves = [np.ascontiguousarray(table).view(np.uint32) for table in tables]
    hashes = np.zeros(len(tables[0]), np.uint64)
    for bits in halves:
        factors = np.full(bits.shape[1], _ODD).cumprod()
        hashes = hashes * factors[-1] + np.einsum("ij,j", bits, factors)
    order = hashes.argsort()
    opens = changes(hashes.take(order))
    (alike,) = (~opens).nonzero()
    for bits in halves:
        clashes = bits.take(order[alike], axis=0) != bits.take(order[alike - 1], axis=0)
        opens[alike[np.flatnonzero(clashes) // bits.shape[1]]] = True
    return order, opens
