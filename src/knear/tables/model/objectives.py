"""What a model can be tuned for and scored by, with an honest range for each score."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear import learn
from knear.arrays import Floats, Ids
from knear.learn.neighbors import totals

Targets = NDArray[Any]  # class codes, or values

_Z = 1.96  # standard errors in half of a 95% interval
_JACKKNIFE_BLOCKS = 50
_LEAST_PROBABILITY = 1e-15


class Outcomes(NamedTuple):
    """Predictions beside the truth."""

    truth: Targets
    predictions: Targets
    weights: Floats
    chances: Floats | None = None  # the probability that each row's true class was given
    rarer: int | None = None  # of two classes, the one with fewer training rows

    def take(self, rows: Ids) -> "Outcomes":
        chances = None if self.chances is None else self.chances[rows]
        own = self.truth[rows], self.predictions[rows], self.weights[rows]
        return Outcomes(*own, chances, self.rarer)


class Objective(NamedTuple):
    task: str
    title: str
    measure: Callable[[Outcomes], float]
    is_loss: bool = False

    def gain(self, outcomes: Outcomes) -> float:
        """The score, with its sign such that more is better."""
        return self.measure(outcomes) * (-1 if self.is_loss else 1)


def _accuracy_or_r2(outcomes: Outcomes) -> float:
    return float(learn.score(outcomes.predictions, outcomes.truth, None, outcomes.weights)[0])


def class_totals(outcomes: Outcomes, classes: int = 2) -> tuple[Floats, Floats, Floats]:
    """For each class, the weight of its rows that were found, of those claimed, and of all."""
    truth, predictions = (np.asarray(codes, np.int64) for codes in outcomes[:2])
    classes, weights = max(classes, truth.max() + 1, predictions.max() + 1), outcomes.weights
    pairs = (truth, weights * (truth == predictions)), (predictions, weights), (truth, weights)
    found, claimed, total = (totals(codes, each, classes) for codes, each in pairs)
    return found, claimed, total


def _balanced_accuracy(outcomes: Outcomes) -> float:
    found, _, total = class_totals(outcomes)
    return float(np.mean(found[total > 0] / total[total > 0]))


def _f1(outcomes: Outcomes) -> float:
    """That of the rarer of two classes, or else the mean over the classes."""
    found, claimed, total = class_totals(outcomes)
    met = claimed + total
    scores = 2 * found / np.where(met > 0, met, 1)
    return float(scores[met > 0].mean() if outcomes.rarer is None else scores[outcomes.rarer])


def _log_loss(outcomes: Outcomes) -> float:
    assert outcomes.chances is not None
    losses = -np.log(np.maximum(outcomes.chances, _LEAST_PROBABILITY))
    return float(np.average(losses, weights=outcomes.weights))


def _mae(outcomes: Outcomes) -> float:
    return float(
        abs(outcomes.predictions - outcomes.truth) @ (outcomes.weights / outcomes.weights.sum())
    )


OBJECTIVES = {
    "accuracy": Objective("classification", "accuracy", _accuracy_or_r2),
    "balanced-accuracy": Objective("classification", "balanced accuracy", _balanced_accuracy),
    "f1": Objective("classification", "F1", _f1),
    "log-loss": Objective("classification", "log loss", _log_loss, is_loss=True),
    "r2": Objective("regression", "R²", _accuracy_or_r2),
    "mae": Objective("regression", "MAE", _mae, is_loss=True),
}
USUAL = {"classification": "accuracy", "regression": "r2"}
BY_THRESHOLD = "balanced-accuracy", "f1"  # the likeliest class is not the best answer for these


class Score(NamedTuple):
    score: float
    error: float  # the standard error
    interval: tuple[float, float]  # at 95%


def scored(name: str, outcomes: Outcomes, groups: Ids | None = None) -> Score:
    """The rows of one group count as one observation."""
    objective, (truth, predictions, weights, *_) = OBJECTIVES[name], outcomes
    units = np.arange(len(truth)) if groups is None else np.unique(groups, return_inverse=True)[1]
    score = objective.measure(outcomes)
    if name in USUAL.values():
        error = float(learn.score(predictions, truth, groups, weights)[1])
    else:
        error = _jackknife(objective, outcomes, units)
    t = _Z if groups is None else _students_t(int(units.max()))
    if objective.is_loss:
        return Score(score, error, (max(0.0, score - t * error), score + t * error))
    if objective.task == "regression":
        return Score(score, error, (score - t * error, min(1.0, score + t * error)))

    # A share of rows. Where none or all are right they show no scatter, so go by their number.
    has_scatter, count = error > 1e-12 and 0 < score < 1, units.max() + 1.0
    if name in BY_THRESHOLD:
        count = min(count, 2 * np.unique(truth, return_counts=True)[1].min())
    if has_scatter:
        count = score * (1 - score) / (error * t / _Z) ** 2
    low, high = _wilson(score, count)
    return Score(score, error if has_scatter else (high - low) / (2 * _Z), (low, high))


def _jackknife(objective: Objective, outcomes: Outcomes, units: Ids) -> float:
    count = min(_JACKKNIFE_BLOCKS, int(units.max()) + 1)
    if count < 2:
        return 0.0
    blocks = units % count
    scores = np.array(
        [objective.measure(outcomes.take(np.flatnonzero(blocks != out))) for out in range(count)]
    )
    return float(np.hypot.reduce(scores - scores.mean()) * np.sqrt((count - 1) / count))


def _students_t(freedom: int) -> float:
    """What stands for 1.96 where few groups gave the error: Fisher's series, good to 3% from 2."""
    return _Z + float(np.polyval([2.556, 2.822, 2.372, 0], 1 / max(freedom, 1)))


def _wilson(share: float, count: float) -> tuple[float, float]:
    pull = _Z**2 / count
    centre = (share + pull / 2) / (1 + pull)
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return float(np.clip(centre - half, 0, share)), float(np.clip(centre + half, share, 1))


def roc_auc(truth: Ids, probabilities: Floats) -> float | None:
    """The mean over the classes, each against the rest. None if only one occurs."""
    areas = []
    for code, chances in enumerate(probabilities.T):
        own, every = np.sort(chances[truth == code]), np.sort(chances)
        if pairs := len(own) * (len(every) - len(own)):
            # In half points: two for a lower chance and one for a tie. Own rows make len(own)².
            points = sum(every.searchsorted(own, side).sum() for side in ("left", "right"))
            areas.append((points - len(own) ** 2) / (2 * pairs))
    return float(np.mean(areas)) if areas else None
