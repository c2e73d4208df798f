"""Sums that are rounded once, so that neither order nor a term taken back out leaves a trace."""

from math import fsum

import numpy as np

from knear.engines.protocol import Ids
from knear.learn.flat import totals
from knear.metrics.lp import Floats


def digits(values: Floats) -> list[Floats]:
    """Arrays that add up to `values`. Each holds so few of their bits that its sums are exact."""
    bits, found = 53 - len(values).bit_length(), list[Floats]()
    while not found or values.any():
        unit = np.frexp(abs(values).max())[1] - bits
        found.append(np.ldexp(np.trunc(np.ldexp(values, -unit)), unit))
        values = values - found[-1]
    return found


def digit_totals(cells: Ids, digits: list[Floats]) -> Floats:
    """The exact sum in each cell: (digits, cells)."""
    return np.array([totals(cells, digit) for digit in digits])


def rounded(sums: Floats) -> Floats:
    """The float nearest to each exact sum."""
    nearest: Floats = sums.sum(axis=0)
    rounded_twice = np.count_nonzero(sums, axis=0) > 2
    nearest[rounded_twice] = list(map(fsum, sums[:, rounded_twice].T.tolist()))
    return nearest
