"""Score every k and weighting from one search."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from knear.arrays import Floats
from knear.learn.leave_out import LeftOut
from knear.learn.model import Model, as_queries
from knear.learn.neighbors import are_values
from knear.learn.scoring import score_batches
from knear.learn.weights import Weights


class Choice(NamedTuple):
    k: int
    weights: Weights
    score: float
    error: float


class Scores(NamedTuple):
    """A validation curve for each weighting."""

    ks: list[int]
    weightings: list[Weights]
    scores: Floats  # (ks, weightings): accuracy or R²
    errors: Floats  # their standard errors

    def best(self) -> Choice:
        """The top score's setting. Of equals, the first k, and then the first weighting."""
        at = row, column = divmod(int(self.scores.argmax()), len(self.weightings))
        return Choice(
            self.ks[row], self.weightings[column], float(self.scores[at]), float(self.errors[at])
        )


def validate(
    model: Model,
    queries: ArrayLike | LeftOut | None = None,
    truth: ArrayLike | None = None,
    *,
    ks: Iterable[int] = range(1, 31),
    weightings: Sequence[Weights] = ("uniform", "distance"),
    weights: ArrayLike | None = None,
) -> Scores:
    """Score each setting as a refit would, for a model with one output. Too large a k is dropped.

    - Leave-one-out: `validate(model)`
    - On a sample of the rows: `validate(model, LeftOut(rows))`
    - Leaving each row's group out: `validate(model, LeftOut(groups=groups))`
    - On held-out data: `validate(model, points, truth)`

    A left-out row counts in the score by its row weight, and a held-out one by `weights`.
    """
    queries, groups = as_queries(queries), None
    if isinstance(queries, LeftOut):
        rows = queries.queried(model.size)
        truth, mass = model.targets[rows], model.single_rows.mass
        weights = None if mass is None else mass[rows]
        groups = None if queries.groups is None else np.asarray(queries.groups)[rows]
    ks = usable(ks, model.largest_k_for(queries))
    count, blocks = model.search(queries, max(ks), weightings)
    by_r2 = are_values(model.targets)
    each = ((block.rows, model.sweep(block.alone(), ks, weightings)) for block in blocks)
    return Scores(ks, list(weightings), *score_batches(each, truth, count, groups, weights, by_r2))


def usable(ks: Iterable[int], largest: int) -> list[int]:
    kept = [k for k in ks if k <= largest]
    if not kept:
        raise ValueError(f"no k is small enough: there are only {largest} rows to learn from")
    return kept
