"""Merge equal rows, so that a point that occurs often is searched once."""

from collections.abc import Callable
from functools import partial
from math import fsum, ulp
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Flags, Floats, Ids, Points
from knear.learn.neighbors import Entries, are_values, changes, totals
from knear.slicing import CELLS_IN_CACHE, batches

_ODD = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio
Adder = Callable[[Floats | Ids | None], Floats]  # adds up sets of rows; None stands for ones


class UniquePoints(NamedTuple):
    """One entry for each distinct point and, if the targets are classes, each class at it.

    They are ordered by a hash, so that sums over them do not depend on the order of the rows.
    """

    of_row: Ids
    entries: Entries

    @classmethod
    def of(cls, points: Points, rows: Entries) -> "UniquePoints":
        classes = [] if are_values(rows.targets) else [rows.targets.reshape(len(points), -1)]
        firsts, of_row = unique_rows(points, *classes)
        if len(firsts) == len(points):
            return cls(of_row, rows.take(firsts))
        return cls(of_row, pooled(rows, firsts, partial(totals, of_row)))


def pooled(rows: Entries, firsts: Ids, add: Adder) -> Entries:
    """An entry for each set of `rows` that `add` adds up. `firsts` has a row at each point."""
    counts = add(rows.counts)
    mass = counts if rows.mass is None else _exact_sums(add, rows.mass)
    one_each = rows.take(firsts)
    targets = _exact_sums(add, rows.targets) if are_values(rows.targets) else one_each.targets
    return Entries(targets, mass, counts.astype(np.int64), one_each.rows)


def _exact_sums(add: Adder, values: NDArray[np.number]) -> Floats:
    """`add(values)` rounded once, so that neither order nor a term taken back out leaves a trace.

    The values are cut into digits, each with so few of their bits that its sums are exact.
    """
    rest, bits, sums = values.astype(np.float64), 53 - len(values).bit_length(), list[Floats]()
    while (largest := abs(rest).max(axis=0)).any() or not sums:
        unit = np.maximum(np.ldexp(1.0, np.frexp(largest)[1] - bits), ulp(0))
        digits = np.trunc(rest / unit) * unit
        sums.append(add(digits))
        rest -= digits
    exact = np.array(sums)
    nearest: Floats = exact.sum(axis=0)
    rounded_twice = np.count_nonzero(exact, axis=0) > 2
    nearest[rounded_twice] = list(map(fsum, exact[:, rounded_twice].T.tolist()))
    return nearest


def unique_rows(points: Points, *classes: NDArray[np.number]) -> tuple[Ids, Ids]:
    """A row for each distinct point (and class), in order of a hash, and each row's among those."""
    words = [np.ascontiguousarray(each).view(np.uint64) for each in classes]
    # In halves: a product carries bits only upward, and round numbers have no low ones.
    order, opens = _runs([np.ascontiguousarray(points).view(np.uint32), *words])
    of_row = np.empty_like(order)
    of_row[order] = opens.cumsum() - 1
    return order.compress(opens), of_row


def _runs(tables: list[NDArray[np.unsignedinteger]]) -> tuple[Ids, Flags]:
    """An order in which rows with the same words in all `tables` adjoin, and where each run opens.

    A clash of hashes at worst splits a run.
    """
    hashes = np.zeros(len(tables[0]), np.uint64)
    for words in tables:
        factors = np.full(words.shape[1], _ODD).cumprod()
        hashes *= factors[-1]
        hashes += np.einsum("ij,j", words, factors)
    order = hashes.argsort()
    opens = changes(hashes.take(order))
    (alike,) = (~opens).nonzero()
    for words in tables:
        for part in batches(len(alike), 2 * CELLS_IN_CACHE // words.shape[1]):
            some = alike[part]
            clashes = words.take(order[some], axis=0) != words.take(order[some - 1], axis=0)
            opens[some[np.flatnonzero(clashes) // words.shape[1]]] = True
    return order, opens
