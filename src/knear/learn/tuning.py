"""Score every k and weighting from one search."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.learn.leave_out import LeftOut
from knear.learn.models import Model
from knear.learn.search import as_queries
from knear.learn.weights import Weighting
from knear.metrics.lp import Floats


class Choice(NamedTuple):
    k: int
    weights: Weighting
    score: float
    error: float


class Scores(NamedTuple):
    """A validation curve for each weighting."""

    ks: list[int]
    weightings: list[Weighting]
    scores: Floats  # (ks, weightings): accuracy or R²
    errors: Floats  # their standard errors
    predictions: NDArray[Any]  # (ks, weightings, queries)

    def best(self) -> Choice:
        """The top score's setting. Of equals, the first k, and then the first weighting."""
        at = row, column = divmod(int(self.scores.argmax()), len(self.weightings))
        return Choice(
            self.ks[row], self.weightings[column], float(self.scores[at]), float(self.errors[at])
        )


def validate(
    model: Model,
    queries: Any = None,
    truth: Any = None,
    *,
    ks: Iterable[int] = range(1, 31),
    weightings: Sequence[Weighting] = ("uniform", "distance"),
) -> Scores:
    """Score each setting as a refit would, for a model with one output. Too large a k is dropped.

    - Leave-one-out: `validate(model)`
    - On a sample of the rows: `validate(model, LeftOut(rows))`
    - Leaving each row's group out: `validate(model, LeftOut(groups=groups))`
    - On held-out data: `validate(model, points, truth)`

    For another p over the same index, pass `model.with_p(p)`.
    """
    queries, largest, groups = as_queries(queries), model.size, None
    if isinstance(queries, LeftOut):
        rows, largest = queries.queried(model.size), queries.fewest_kept(model.size)
        truth = model.by_output(model.targets)[rows]
        groups = None if queries.groups is None else np.asarray(queries.groups)[rows]
    ks = usable(ks, largest)
    predictions = model.sweep(queries, ks, weightings)
    return Scores(ks, list(weightings), *score(predictions, truth, groups), predictions)


def usable(ks: Iterable[int], largest: int) -> list[int]:
    kept = [k for k in ks if k <= largest]
    if not kept:
        raise ValueError(f"no k is small enough: there are only {largest} rows to learn from")
    return kept


def score(predictions: NDArray[Any], truth: Any, groups: Any = None) -> tuple[Floats, Floats]:
    """The accuracy of class codes or the R² of floats along the last axis, and its standard error.

    Rows of one group count as one observation in the error.

    >>> score(np.array([1, 0, 1, 1]), [1, 1, 1, 1])
    (np.float64(0.75), np.float64(0.25))
    """
    truth = np.asarray(truth)
    if truth.shape != predictions.shape[-1:]:
        raise ValueError(f"truth must have shape {predictions.shape[-1:]}, not {truth.shape}")
    if predictions.ndim > 1 and predictions.size > 1 << 20:  # keeps the temporaries small
        scores, errors = zip(*(score(some, truth, groups) for some in predictions), strict=True)
        return np.array(scores), np.array(errors)
    if predictions.dtype.kind != "f":
        return mean_with_error(predictions == truth, groups)
    losses, spread = np.square(predictions - truth), np.square(truth - truth.mean())
    if (truth == truth[0]).all():  # R² is undefined: score 1 if every prediction is exact, else 0
        return mean_with_error((losses == 0).all(axis=-1, keepdims=True))
    unexplained = losses.mean(axis=-1, keepdims=True) / spread.mean()
    # The delta method: R² is one minus a ratio of two means.
    _, error = mean_with_error(losses - unexplained * spread, groups)
    return 1 - unexplained[..., 0], error / spread.mean()


def mean_with_error(values: NDArray[Any], groups: Any = None) -> tuple[Floats, Floats]:
    """The mean along the last axis, and its standard error."""
    mean, rows = values.mean(axis=-1), values.shape[-1]
    deviations = values - mean[..., None]
    if groups is not None:
        order = np.argsort(groups)
        starts = np.unique(np.asarray(groups)[order], return_index=True)[1]
        deviations = np.add.reduceat(deviations.take(order, axis=-1), starts, axis=-1)
    observations = deviations.shape[-1]
    squares = np.einsum("...i,...i", deviations, deviations)
    return mean, np.sqrt(squares * observations / max(1, observations - 1)) / rows
