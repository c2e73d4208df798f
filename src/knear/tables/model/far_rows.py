"""Rows that are far from all training rows, so that their neighbours say little of them."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple, Self

import numpy as np

from knear.arrays import Floats
from knear.learn.vote import Vote
from knear.tables.model.distances import value_columns
from knear.tables.schema.dataset import Dataset
from knear.tables.wording import counted

NAMED_ROWS = 10
_FAR = 2  # times the distance within which 99% of the rows have a neighbour


class Ranges(NamedTuple):
    """Those of the training columns. A learned distance ends there, so it cannot see beyond."""

    centres: Floats
    widths: Floats  # infinite for a category or a constant
    has_blank_rows: bool

    @classmethod
    def of(cls, data: Dataset) -> Self:
        least, most = np.fmin.reduce(data.values), np.fmax.reduce(data.values)
        is_number = np.array([not each.categories for each in value_columns(data.features)])
        widths = np.where(is_number & (most > least), most - least, inf)
        return cls((least + most) / 2, widths, bool(np.isnan(data.values).all(axis=1).any()))

    def overshoot(self, values: Floats) -> Floats:
        """How many widths each row lies outside, in root mean square over the columns.

        A row without any value counts as infinitely far, unless training had such rows too.
        """
        with np.errstate(over="ignore"):
            beyond = np.fmax(abs(values - self.centres) / self.widths - 0.5, 0)
            found: Floats = np.sqrt((beyond * beyond).sum(axis=1) / len(self.widths))
        return found if self.has_blank_rows else np.where(np.isnan(values).all(axis=1), inf, found)


def far_distance(votes: Sequence[Vote]) -> float:
    """From each row's nearest neighbour that is not its twin."""
    gaps = []
    for neighbors in (vote.neighbors for vote in votes):
        apart = np.where(neighbors.distances > 0, neighbors.distances, inf)
        gaps.append(np.minimum.reduceat(apart, neighbors.offsets[:-1]))
    known = np.concatenate(gaps)
    known = np.sort(known[known < inf])
    return _FAR * float(known[len(known) * 99 // 100]) if len(known) else inf


def far_note(count: int, rows: list[int]) -> str:
    named = ", ".join([str(row + 1) for row in rows[:NAMED_ROWS]] + ["..."] * (count > NAMED_ROWS))
    verb, noun = ("is", "row") if count == 1 else ("are", "rows")
    return f"{counted(count, 'row')} {verb} far from all training rows: {noun} {named}"
