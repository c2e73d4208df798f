"""Choosing a predictor for some rows, each of which judges it while left out."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from knear import learn
from knear.learn.distance import KS, learn_distance
from knear.tables.model.calibration import Calibration, class_share
from knear.tables.model.distances import Embedded, Scaled, value_columns
from knear.tables.model.objectives import BY_THRESHOLD, OBJECTIVES, USUAL, Outcomes, Targets
from knear.tables.model.predictor import MOST_LEFT_OUT, Predictor, Setting
from knear.tables.model.training_set import TrainingSet
from knear.tables.schema.features import SCALINGS

LEARNED, EXPONENTIAL = "learned", "exponential"
_USUAL_KS, _WIDER_KS = range(1, 31), (1, 2, *KS)


class Pins(NamedTuple):
    """The choices that the user has made. The others are tuned."""

    k: int | None = None
    p: float | None = None
    weights: str | None = None
    scaling: str | None = None
    objective: str | None = None

    @property
    def learns(self) -> bool:
        """Whether the distance is learned, as opposed to the textbook's."""
        return self.scaling in (None, LEARNED) and self.p is None and self.weights is None

    @property
    def searches(self) -> list[tuple[str, float]]:
        """The textbook's scalings and p. Of two that score the same, the earlier wins."""
        scalings = [self.scaling] if self.scaling else SCALINGS
        return list(product(scalings, (2, 1) if self.p is None else [self.p]))


class Tuned(NamedTuple):
    predictor: Predictor
    curve: Callable[[], learn.Scores] | None  # by k and weighting, unless all was pinned


def tune(rows: TrainingSet, pins: Pins, device: str, workers: int | None) -> Tuned:
    require_k(rows, pins)
    if pins.learns:
        return _learned(rows, pins, device, workers)
    return max(_textbook(rows, pins, device, workers), key=lambda trial: trial[0])[1]


def most_k(rows: TrainingSet) -> int:
    """The fewest neighbours that any left-out row can have."""
    return rows.left_out().fewest_kept(rows.size)


def require_k(rows: TrainingSet, pins: Pins) -> None:
    if pins.k is not None and not _pins_everything(pins) and pins.k > (most := most_k(rows)):
        raise ValueError(
            f"k = {pins.k} is too large: there are only {most} rows to learn from, "
            "once some are held out"
        )


def _pins_everything(pins: Pins) -> bool:
    return None not in pins[:4] and pins.objective is None


def _learned(rows: TrainingSet, pins: Pins, device: str, workers: int | None) -> Tuned:
    data, objective = rows.data.calibrated("standard"), pins.objective or USUAL[rows.data.task]
    ks, columns = [pins.k] if pins.k else KS, value_columns(data.features)
    found = learn_distance(
        data.values,
        columns,
        data.targets,
        rows.mass,
        rows.left_out(),
        ks,
        objective,
        device,
        workers,
    )
    setting = Setting(found.k, 2, EXPONENTIAL, "range" if found.is_plain else LEARNED)
    distance = Embedded(data.features, found.embedding)
    predictor = Predictor(
        rows._replace(data=data), distance, setting, objective, found.unseen, device, workers
    )
    return Tuned(
        predictor, partial(_curve, predictor, [pins.k] if pins.k else _WIDER_KS, [EXPONENTIAL])
    )


def _textbook(
    rows: TrainingSet, pins: Pins, device: str, workers: int | None
) -> Iterator[tuple[float, Tuned]]:
    """Each scaling and p, with the score of its best k and weighting. Each takes one search."""
    objective = pins.objective or USUAL[rows.data.task]
    is_usual, sign = objective in USUAL.values(), -1 if OBJECTIVES[objective].is_loss else 1
    ks = [pins.k] if pins.k else _USUAL_KS if is_usual else _WIDER_KS
    weightings = [pins.weights] if pins.weights else ["uniform", "distance"]
    # The last of each is kept: a scaling serves each p, and equal rows stay equal.
    scaled: dict[str, TrainingSet] = {}
    unique: dict[tuple[float, ...], learn.UniquePoints | None] = {}
    for scaling, p in pins.searches:
        if scaling not in scaled:
            scaled = {scaling: rows._replace(data=rows.data.calibrated(scaling))}
        own, setting = scaled[scaling], Setting(ks[0], p, weightings[0], scaling)
        magnitudes = tuple(feature.magnitude for feature in own.data.features)
        distance, goal = Scaled(own.data.features, p), None if is_usual else objective
        predictor = Predictor(
            own, distance, setting, goal, None, device, workers, unique.get(magnitudes)
        )
        if _pins_everything(pins):
            yield 0, Tuned(predictor, None)
            return
        unique = {magnitudes: predictor.learner.unique}
        if is_usual:
            left_out = rows.left_out(MOST_LEFT_OUT)
            curve = learn.validate(predictor.learner, left_out, ks=ks, weightings=weightings)
        else:
            curve = _curve(predictor, ks, weightings)
        k, weights, score, _ = curve._replace(scores=sign * curve.scores).best()
        predictor.setting = setting._replace(k=k, weights=str(weights))
        yield score, Tuned(predictor, partial(learn.Scores, *curve))


def _curve(predictor: Predictor, ks: Sequence[int], weightings: Sequence[str]) -> learn.Scores:
    """The objective at each k and weighting, under the threshold or calibration that suits it."""
    (left_out, baselines), rows = predictor.left_out(MOST_LEFT_OUT), predictor.rows
    most, objective = left_out.fewest_kept(rows.size), str(predictor.objective)
    ks, queried = sorted({min(k, most) for k in ks}), left_out.queried(rows.size)
    found, classes = predictor.learner.search(left_out, ks[-1]).kept(), predictor.classes
    truth: Targets = rows.data.targets[queried]
    scores = np.empty((len(ks), len(weightings)))
    for row, column in np.ndindex(scores.shape):
        votes = list(predictor.learner.votes(found, ks[row], weightings[column])[1])
        factors = predictor.factors_for(votes) if objective in BY_THRESHOLD else None
        fitted = predictor.calibrated(votes) if objective == "log-loss" else Calibration()
        predictions, chances = np.empty_like(truth), np.empty(len(truth))
        for at, vote in votes:
            if classes:
                predictions[at] = (tally := vote.tally(classes, None, factors)).winners()
                chances[at] = fitted.chances(class_share(vote, truth[at]), tally, classes)
            else:
                predictions[at] = vote.mean() + baselines[at]
        outcomes = Outcomes(truth, predictions, rows.mass[queried], chances, predictor.rarer)
        scores[row, column] = OBJECTIVES[objective].measure(outcomes)
    return learn.Scores(ks, list(weightings), scores, np.zeros_like(scores))
