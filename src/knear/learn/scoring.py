"""Accuracy and R², with their standard errors.

Each is the share of a total *stake* that is not lost. For accuracy, a row stakes 1 and loses it
if it is wrong. For R², it stakes its squared distance from the mean and loses its squared error.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Floats, Ids
from knear.learn.flat import totals
from knear.learn.sites import are_values

Batch = tuple[slice | Ids, NDArray[Any]]  # some rows, and a last axis with a number for each


def score(predictions: NDArray[Any], truth: Any, groups: Any = None) -> tuple[Floats, Floats]:
    """The accuracy of class codes or the R² of floats along the last axis, and its standard error.

    Rows of one group count as one observation in the error.

    >>> score(np.array([1, 0, 1, 1]), [1, 1, 1, 1])
    (np.float64(0.75), np.float64(0.25))
    """
    card = Scorecard(truth, predictions.shape[-1], groups, are_values(predictions))
    return card.scores([(slice(None), predictions)])


def power_of_two(size: float) -> float:
    """One near `size`. Dividing by it is exact, and keeps squares in range."""
    return math.ldexp(0.5, math.frexp(size)[1])


class Scorecard:
    """Takes predictions a batch at a time, so that those of all settings need not be held."""

    def __init__(self, truth: Any, count: int, groups: Any, by_r2: bool) -> None:
        self._truth, self._by_r2 = np.asarray(truth, np.float64 if by_r2 else None), by_r2
        if self._truth.shape != (count,) or not count:
            raise ValueError(
                f"truth must have one entry for each of the {count} predictions, and at least one, "
                f"not shape {self._truth.shape}"
            )
        if by_r2:  # which is the same in any unit
            self._unit = power_of_two(abs(self._truth).max())
            self._truth = self._truth / self._unit
        self._groups = None if groups is None else np.unique(groups, return_inverse=True)[1]

    def scores(self, batches: Iterable[Batch]) -> tuple[Floats, Floats]:
        """The scores and their errors, from batches that hold each row once."""
        truth = self._truth
        stakes = np.square(truth - truth.mean()) if self._by_r2 else np.ones(len(truth))
        losses: Iterable[Batch] = ((rows, self._losses(rows, each)) for rows, each in batches)
        if self._groups is not None:
            stakes, losses = totals(self._groups, stakes), [_by_group(losses, self._groups)]
        lost, squares, products = np.sum(
            [_moments(each, stakes[at]) for at, each in losses], axis=0
        )
        if self._by_r2 and (truth == truth[0]).all():  # undefined: 1 if all is exact, or else 0
            return (lost == 0) * 1.0, lost * 0.0
        staked, count = stakes.sum(), len(stakes)
        # The delta method, for a ratio of two sums: Σ (loss - ratio × stake)².
        ratio = lost / staked
        scatter = np.maximum(squares - 2 * ratio * products + ratio**2 * np.square(stakes).sum(), 0)
        return (staked - lost) / staked, np.sqrt(scatter * count / max(1, count - 1)) / staked

    def _losses(self, rows: slice | Ids, predictions: NDArray[Any]) -> NDArray[Any]:
        truth = self._truth[rows]
        if self._by_r2:
            return np.asarray(np.square(predictions / self._unit - truth))
        return np.asarray(predictions != truth)


def _moments(losses: NDArray[Any], stakes: Floats) -> tuple[Floats, Floats, Floats]:
    """The sums of the losses, of their squares, and of their products with the stakes."""
    losses = np.asarray(losses, np.float64)
    squares, products = (np.einsum("...i,...i", losses, other) for other in (losses, stakes))
    return losses.sum(axis=-1), squares, products


def _by_group(batches: Iterable[Batch], groups: Ids) -> Batch:
    merged, count = np.empty(0), groups.max() + 1
    for rows, losses in batches:
        if not merged.size:
            merged = np.zeros((*losses.shape[:-1], count))
        for setting in np.ndindex(losses.shape[:-1]):
            np.add.at(merged[setting], groups[rows], np.asarray(losses[setting], np.float64))
    return slice(None), merged
