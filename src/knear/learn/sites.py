"""Merge repeated rows into *sites*, so that a point that occurs often is searched once."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Ids, Points
from knear.learn import exact_sums
from knear.learn.flat import changes
from knear.slicing import CELLS_IN_CACHE

_ODD = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio


class Targets(NamedTuple):
    """Some neighbours' targets, which stay in their table until they are needed."""

    table: NDArray[Any]  # (outputs, entries)
    entries: Ids  # one for each neighbour

    def of(self, output: int) -> Any:
        return self.table[output].take(self.entries)

    def of_all_outputs(self) -> NDArray[Any]:
        return self.table[:, self.entries]


class Sites(NamedTuple):
    """Each site's rows, and what they bring to a vote."""

    of_row: Ids
    first_rows: Ids  # a row of each site
    counts: Ids  # how many rows each has; then a 0, for the padding that marks no neighbour
    targets: NDArray[Any]  # (outputs, rows): at a first row, the site's class or sum of values

    @classmethod
    def of_equal_rows(cls, points: Points, targets: NDArray[Any]) -> "Sites":
        """One site for each distinct point and, if the targets are classes, each class at it.

        Sites are ordered by a hash, so that sums over them do not depend on the order of the rows.
        """
        words = [_half_words(points)]
        if not are_values(targets):
            words.append(np.ascontiguousarray(targets.T).view(np.uint64))
        order, opens = _runs(words)
        of_row, (starts,) = np.empty_like(order), opens.nonzero()
        of_row[order] = opens.cumsum() - 1
        sites = cls(of_row, order.take(starts), np.diff(starts, append=[len(order)] * 2), targets)
        if not are_values(targets) or opens.all():
            return sites
        merged, repeats = targets.copy("K"), sites.repeats()
        holders = sites.first_rows[sites.counts[:-1] > 1]
        merged[:, holders] = exact_sums.sums(targets, repeats, of_row[repeats])
        return sites._replace(targets=merged)

    @classmethod
    def of_single_rows(cls, targets: NDArray[Any]) -> "Sites":
        rows = np.arange(targets.shape[1])
        return cls(rows, rows, np.append(np.ones_like(rows), 0), targets)

    def repeats(self) -> Ids:
        """The rows that share their site with another."""
        return np.flatnonzero(self.counts.take(self.of_row) > 1)

    def counts_for(self, queries: Ids, sites: Ids) -> Ids:
        """How many rows are at `sites`. Unlike an `Omission`, this shows all `queries` the same."""
        return self.counts.take(sites)

    def targets_for(self, queries: Ids, sites: Ids) -> Targets:
        return Targets(self.targets, self.first_rows.take(sites))


def are_values(targets: NDArray[Any]) -> bool:
    """Whether these are values to average, as opposed to codes of classes."""
    return targets.dtype.kind == "f"


def in_hash_order(points: Points) -> Points:
    """The rows in an order that does not depend on the one they came in."""
    return points.take(_runs([_half_words(points)])[0], axis=0)


def distinct_rows(points: Points) -> tuple[Points, Ids]:
    """Each point once, and each row's place among those."""
    sites = Sites.of_equal_rows(points, np.zeros((1, len(points)), np.int64))
    return points.take(sites.first_rows, axis=0), sites.of_row


def _half_words(points: Points) -> NDArray[np.uint32]:
    """A product carries bits only upward, and round numbers have no low ones in a whole word."""
    return np.ascontiguousarray(points).view(np.uint32)


def _runs(tables: list[NDArray[Any]]) -> tuple[Ids, NDArray[np.bool_]]:
    """An order in which rows with the same words in all `tables` adjoin, and where each run opens.

    A clash of hashes at worst splits a run.
    """
    hashes = np.zeros(len(tables[0]), np.uint64)
    for words in tables:
        factors = np.full(words.shape[1], _ODD).cumprod()
        hashes *= factors[-1]
        hashes += np.einsum("ij,j", words, factors)
    order = _ascending(hashes)
    opens = changes(hashes.take(order))
    (alike,) = (~opens).nonzero()
    for words in tables:
        step = max(1, 2 * CELLS_IN_CACHE // words.shape[1])
        for some in np.split(alike, range(step, len(alike), step)):
            clashes = words.take(order[some], axis=0) != words.take(order[some - 1], axis=0)
            opens[some[np.flatnonzero(clashes) // words.shape[1]]] = True
    return order, opens


def _ascending(hashes: NDArray[np.uint64]) -> Ids:
    """`argsort`, three times as fast: a plain sort carries each row number in the low bits."""
    low = np.uint64(2 ** len(hashes).bit_length() - 1)
    packed = hashes & ~low
    packed |= np.arange(len(hashes), dtype=np.uint64)
    packed.sort()
    packed &= low
    order = packed.view(np.int64)
    return order.take(hashes.take(order).argsort(kind="stable"))  # by the bits that gave way
