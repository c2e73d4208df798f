"""Sums that are rounded once, so that neither order nor a term taken back out leaves a trace.

`values` are (outputs, all rows), and each of `rows` is added to one of `cells`. They are cut into
*digits*: arrays that add up to them, each with so few of their bits that its sums are exact.
"""

from collections.abc import Iterator
from math import fsum, ulp

import numpy as np

from knear.arrays import Floats, Ids
from knear.learn.flat import renumbered, totals_by_output
from knear.slicing import CELLS_IN_CACHE, batches


def sums(values: Floats, rows: Ids, cells: Ids) -> Floats:
    """The sum in each cell that occurs, in ascending order of cells."""
    _, cells = renumbered(cells)
    return np.concatenate([_rounded(_totals(cells, digits)) for digits in _digits(values, rows)])


def rests(values: Floats, rows: Ids, cells: Ids, parts: Ids, at: Ids) -> Floats:
    """For each of `rows[at]`, the sum in its cell without its own part of that cell."""
    (_, cells), (_, parts) = renumbered(cells), renumbered(parts)
    exact = (
        _totals(cells, digits).take(cells[at], -1) - _totals(parts, digits).take(parts[at], -1)
        for digits in _digits(values, rows)
    )
    return np.concatenate(list(map(_rounded, exact)))


def _digits(values: Floats, rows: Ids) -> Iterator[list[Floats]]:
    """The digits of a few outputs at a time: at least the eight that share a cache line."""
    bits, step = 53 - len(rows).bit_length(), max(8, CELLS_IN_CACHE // len(rows))
    for outputs in batches(len(values), step):
        rest, digits = np.ascontiguousarray(values[outputs, rows]), list[Floats]()
        while (largest := abs(rest).max(axis=1, keepdims=True)).any() or not digits:
            unit = np.maximum(np.ldexp(1.0, np.frexp(largest)[1] - bits), ulp(0))
            digits.append(np.trunc(rest / unit) * unit)
            rest -= digits[-1]
        yield digits


def _totals(cells: Ids, digits: list[Floats]) -> Floats:
    """(digits, outputs, cells)"""
    return np.array([totals_by_output(cells, digit, cells.max() + 1) for digit in digits])


def _rounded(exact: Floats) -> Floats:
    """The float nearest to each sum of digits."""
    nearest: Floats = exact.sum(axis=0)
    if len(exact) > 2:
        rounded_twice = np.count_nonzero(exact, axis=0) > 2
        nearest[rounded_twice] = list(map(fsum, exact[:, rounded_twice].T.tolist()))
    return nearest
