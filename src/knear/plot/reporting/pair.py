"""The two columns that say the most about a target."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knear.learn import Classifier, Regressor, validate
from knear.plot.classes import classes_of
from knear.plot.style import LARGEST, sample

SHORTLIST = 6
BINS = 8


def can_be_drawn(values: NDArray[Any]) -> bool:
    """Whether a column varies, and is known so often that any two such have rows in common."""
    known = values[~np.isnan(values)]
    return bool(2 * len(known) > len(values) and abs(known).max() < LARGEST and known.std() > 0)


def important_columns(
    columns: Mapping[str, Any], targets: NDArray[Any], regression: bool
) -> list[str]:
    """Of the columns that say the most alone, the pair whose neighbours predict best.

    The best two alone often say the same thing twice. There are fewer if fewer columns vary.
    """
    rows = sample(len(targets), 5000)[0]
    goal = targets[rows].astype(float) if regression else classes_of(targets[rows])[1]
    standard = {}
    for name, column in columns.items():
        whole = np.asarray(column, float)
        if can_be_drawn(whole) and can_be_drawn(values := whole[rows]):
            standard[name] = np.nan_to_num((values - np.nanmean(values)) / np.nanstd(values))
    if len(standard) <= 2:
        return list(standard)

    levels = _binned(goal) if regression else goal
    shortlist = sorted(standard, key=lambda name: -_information(_binned(standard[name]), levels))

    def score(pair: tuple[str, str]) -> float:
        points = np.column_stack([standard[name][:600] for name in pair])
        model = (Regressor if regression else Classifier)(points, goal[:600])
        return validate(model, ks=(1, 5, 15), weightings=["uniform"]).best().score

    return list(max(combinations(shortlist[:SHORTLIST], 2), key=score))


def _binned(values: NDArray[Any]) -> NDArray[Any]:
    return np.digitize(values, np.quantile(values, np.arange(1, BINS) / BINS), right=True)


def _information(first: NDArray[Any], second: NDArray[Any]) -> float:
    """The mutual information of two codings, which also sees a relation that rises and falls."""

    def entropy(codes: NDArray[Any]) -> float:
        shares = np.unique(codes, return_counts=True)[1] / len(codes)
        return float(-shares @ np.log(shares))

    return entropy(first) + entropy(second) - entropy(first + BINS * second)
