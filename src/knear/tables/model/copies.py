"""Rows that were pasted more than once, as opposed to rows that are alike by nature."""

import numpy as np

from knear.arrays import Floats, Ids
from knear.tables.model.training_set import TrainingSet

_BEYOND_CHANCE = 3  # times the equal pairs that chance would give
_COMMON = 5  # times the usual count: a row this common is a fact about the data, and no slip
_FEW_ROWS = 50


def copies(rows: TrainingSet, twins: Ids) -> Ids | None:
    """A number that each row shares with its copies, ascending from 0, or None if there are none.

    The rows are in the order of `TrainingSet.kinds`, which gave `twins`.
    """
    is_repeat = np.append(False, np.diff(twins) == 0)
    if not is_repeat.any():
        return None
    for column in rows.data.targets, rows.groups, rows.times:
        if column is not None:
            is_repeat[1:] &= column[1:] == column[:-1]
    firsts = np.flatnonzero(~is_repeat)
    counts = np.diff(firsts, append=rows.size)
    is_slip = counts <= _COMMON * np.sort(counts)[len(counts) // 2]
    firsts, sizes = firsts[is_slip], counts[is_slip]
    pairs = _pairs(sizes)
    if not pairs or len(firsts) < 2:
        return None

    values, targets = rows.data.values[firsts], rows.data.targets[firsts]
    agreement = _collision(targets)
    # Twins that differ in their targets show how many would agree by chance.
    differing = _pairs(np.bincount(twins[firsts], sizes)) - pairs
    if pairs * (1 - agreement) < _BEYOND_CHANCE * differing * agreement:
        return None
    # So do the columns, if they are independent.
    by_chance, combinations = _pairs(sizes.sum(keepdims=True)) * agreement, 1.0
    for column in values.T:
        if by_chance * _BEYOND_CHANCE < pairs and combinations > 10 * _FEW_ROWS:
            break
        by_chance *= _collision(column)
        combinations *= len(np.unique(column))
    has_all_rows = len(firsts) <= _FEW_ROWS and combinations <= 10 * len(firsts)
    if has_all_rows or by_chance * _BEYOND_CHANCE >= pairs:
        return None
    return np.asarray(np.cumsum(~(is_repeat & is_slip.repeat(counts))) - 1)


def merged(rows: TrainingSet, codes: Ids) -> TrainingSet:
    """Each row once, under the first of its row numbers, with the weight of all its copies."""
    firsts = np.flatnonzero(np.diff(codes, prepend=-1))
    once = rows.take(firsts)
    data = once.data._replace(rows=np.minimum.reduceat(rows.data.rows, firsts))
    weights = np.bincount(codes, rows.mass).astype(np.float64)
    return once._replace(data=data, weights=None if np.ptp(weights) == 0 else weights)


def _pairs(sizes: Floats | Ids) -> float:
    return float(np.sum(sizes * (sizes - 1.0)) / 2)


def _collision(values: Floats | Ids) -> float:
    """The chance that two different rows have the same value."""
    return _pairs(np.unique(values, return_counts=True)[1]) / _pairs(np.array([len(values)]))
