"""Accuracy and R², with their standard errors.

Each is 1 less the total loss over a total baseline. For accuracy, a row's baseline is 1, and its
loss is 1 if it is wrong. For R², they are its squared distance from the mean and its squared error.
"""

import math
from collections.abc import Iterable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from knear.arrays import Floats, Ids
from knear.learn.neighbors import Targets, are_values, totals
from knear.learn.samples import checked_row_weights

RowValues = tuple[slice | Ids, Targets]  # some rows, and a last axis with a number for each
_dot = partial(np.einsum, "...i,...i")  # not BLAS, whose threads would contend with the search's


def score(
    predictions: Targets,
    truth: ArrayLike,
    groups: ArrayLike | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Floats, Floats]:
    """The accuracy of class codes or the R² of floats along the last axis, and its standard error.

    Rows of one group count as one observation in the error. `weights` multiply each row's loss and
    baseline.

    >>> score(np.array([1, 0, 1, 1]), [1, 1, 1, 1])
    (np.float64(0.75), np.float64(0.25))
    """
    batch = slice(None), predictions
    return score_batches(
        [batch], truth, predictions.shape[-1], groups, weights, are_values(predictions)
    )


def power_of_two(size: float) -> float:
    """One near `size`. Dividing by it is exact, and keeps squares in range."""
    return math.ldexp(0.5, math.frexp(size)[1])


def score_batches(
    batches: Iterable[RowValues],
    truth: ArrayLike | None,
    count: int,
    groups: ArrayLike | None,
    weights: ArrayLike | None,
    by_r2: bool,
) -> tuple[Floats, Floats]:
    """`score` from batches that hold each row once, so that not all predictions need be held."""
    goal = np.asarray(truth, np.float64)
    if goal.shape != (count,) or not count:
        raise ValueError(f"truth must have shape ({count},) and not be empty, but has {goal.shape}")
    unit = power_of_two(abs(goal).max()) if by_r2 else 1  # R² is the same in any unit
    goal = goal / unit
    mass = None if weights is None else checked_row_weights(weights, count, "weights")
    baselines = np.square(goal - np.average(goal, weights=mass)) if by_r2 else np.ones(count)
    losses: Iterable[RowValues] = (
        (rows, np.square(each / unit - goal[rows]) if by_r2 else (each != goal[rows]) * 1.0)
        for rows, each in batches
    )
    if mass is not None:
        relative = mass / power_of_two(mass.max())
        baselines, losses = baselines * relative, ((at, each * relative[at]) for at, each in losses)
    if groups is not None:
        codes = np.unique(groups, return_inverse=True)[1]
        baselines, losses = totals(codes, baselines), [_by_group(losses, codes)]
    moments = [(each.sum(-1), _dot(each, each), _dot(each, baselines[at])) for at, each in losses]
    lost, squares, products = np.sum(moments, axis=0)
    if by_r2 and not np.ptp(goal if mass is None else goal[mass > 0]):
        return (lost == 0) * 1.0, lost * 0.0  # R² is undefined: 1 if all is exact, or else 0
    baseline, count = baselines.sum(), len(baselines)
    # The delta method, for a ratio of two sums: Σ (loss - ratio × baseline)².
    ratio = lost / baseline
    scatter = np.maximum(squares - 2 * ratio * products + ratio**2 * np.square(baselines).sum(), 0)
    return (baseline - lost) / baseline, np.sqrt(scatter * count / max(1, count - 1)) / baseline


def _by_group(batches: Iterable[RowValues], groups: Ids) -> RowValues:
    merged, count = np.empty(0), groups.max() + 1
    for rows, losses in batches:
        merged = merged if merged.size else np.zeros((*losses.shape[:-1], count))
        own = groups[rows]
        for setting in np.ndindex(losses.shape[:-1]):
            np.add.at(merged[setting], own, losses[setting])
    return slice(None), merged
