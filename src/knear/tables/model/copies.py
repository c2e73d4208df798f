"""Rows that were pasted more than once, as opposed to rows that are alike by nature."""

import numpy as np

from knear.arrays import Flags, Floats, Ids
from knear.tables.model.training_set import TrainingSet
from knear.tables.schema.dataset import Dataset

_BEYOND_CHANCE = 3  # times the equal pairs that chance would give
_COMMON = 5  # times the median count: a row that repeats more often may be a fact about the data
_FEWEST_OVERSAMPLED = 5  # different rows
_FEW_ROWS = 50
_WELL_SAMPLED = 3  # the median count at which few of the possible rows are still unseen


def copies(rows: TrainingSet, twins: Ids) -> Ids | None:
    """A number that each row shares with its copies, ascending from 0, or None if there are none.

    The rows are in the order of `TrainingSet.content_order`, which gave `twins`.
    """
    is_repeat = np.append(False, np.diff(twins) == 0)
    if not is_repeat.any():
        return None
    for column in rows.data.targets, rows.groups, rows.times:
        if column is not None:
            is_repeat[1:] &= column[1:] == column[:-1]
    firsts = np.flatnonzero(~is_repeat)
    counts = np.diff(firsts, append=rows.size)
    is_suspect = ~_common_by_nature(rows.data.values, firsts, counts)
    firsts, sizes = firsts[is_suspect], counts[is_suspect]
    if len(firsts) < 2 or _is_chance(rows.data.take(firsts), twins[firsts], sizes):
        return None
    return np.asarray(np.cumsum(~(is_repeat & is_suspect.repeat(counts))) - 1)


def _common_by_nature(values: Floats, firsts: Ids, counts: Ids) -> Flags:
    """Which different rows are common as a row of zeros is, and not through oversampling.

    Oversampling makes many rows common, each with some value that no other row has.
    """
    is_common = counts > _COMMON * np.sort(counts)[len(counts) // 2]
    if np.count_nonzero(is_common) < _FEWEST_OVERSAMPLED:
        return np.asarray(is_common)
    has_own_value = np.zeros(len(firsts), bool)
    for column in values[firsts].T:
        _, codes, holders = np.unique(column, return_inverse=True, return_counts=True)
        has_own_value |= holders[codes] == 1
    is_oversampled = np.count_nonzero(is_common & has_own_value) >= _FEWEST_OVERSAMPLED
    return np.asarray(is_common & ~has_own_value if is_oversampled else is_common)


def _is_chance(distinct: Dataset, twins: Ids, counts: Ids) -> bool:
    """Whether rows that were drawn independently could repeat as often as these do."""
    if not (pairs := _pairs(counts)):
        return True
    # Twins that differ in their targets show how many would agree by chance.
    agreement = _collision(distinct.targets)
    differing = _pairs(np.bincount(twins, counts)) - pairs
    if pairs * (1 - agreement) < _BEYOND_CHANCE * differing * agreement:
        return True
    # Draws from a small set give each row several times, and unevenly, which pasting does not.
    draws = counts // np.gcd.reduce(counts)
    is_well_sampled = np.median(draws) >= _WELL_SAMPLED and draws.var() > draws.mean() / 2
    if is_well_sampled and all(map(_is_coarse, distinct.values.T)):
        return True
    # The columns show how many rows would be equal by chance, if they are independent.
    by_chance, combinations = _pairs(counts.sum(keepdims=True)) * agreement, 1.0
    for column in distinct.values.T:
        if by_chance * _BEYOND_CHANCE < pairs and combinations > 10 * _FEW_ROWS:
            return False
        by_chance *= _collision(column)
        combinations *= len(np.unique(column))
    has_all_rows = len(counts) <= _FEW_ROWS and combinations <= 10 * len(counts)
    return has_all_rows or by_chance * _BEYOND_CHANCE >= pairs


def _is_coarse(column: Floats) -> bool:
    """Whether a column has few possible values, as ages have and measurements have not."""
    levels = np.unique(column[~np.isnan(column)])
    return len(levels) <= 10 or bool(np.ptp(levels) <= 3 * len(levels) * np.diff(levels).min())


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
