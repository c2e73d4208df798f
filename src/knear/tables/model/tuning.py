"""Choosing a setting, and scoring that way of choosing on rows that had no say in it."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache, partial
from itertools import chain, islice, product
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear import learn
from knear.search.compile_policy import expect_work
from knear.tables.model.fitted import Setting, Track, learner
from knear.tables.model.folds import deal
from knear.tables.schema.cells import Codes
from knear.tables.schema.dataset import Dataset
from knear.tables.schema.features import SCALINGS, Feature, encode, feature_weights
from knear.threads import useful

MOST_QUERIES = 5_000  # left out in turn to compare settings
_SMALL_TABLE = 200_000  # values
_ROWS_A_THREAD = 10_000  # left out in all: fewer take less time than finding the number of cores


class Candidates(NamedTuple):
    """Of two that score the same, the earlier wins."""

    ks: Sequence[int] = range(1, 31)
    ps: Sequence[float] = (2, 1)
    weightings: Sequence[str] = ("uniform", "distance")
    scalings: Sequence[str] = SCALINGS


class Tuned(NamedTuple):
    setting: Setting
    features: Sequence[Feature]  # as that setting scales them
    curve: learn.Scores | None  # of every k and weighting, unless the whole setting was pinned
    folds: int  # how many were held out in turn
    held_out: Codes  # their rows
    predictions: NDArray[Any]  # for those rows, by models that were tuned without them


class _Trial(NamedTuple):
    score: float
    setting: Setting
    curve: learn.Scores | None
    data: Dataset
    model: Callable[[], learn.Model]


def tune(
    data: Dataset,
    order: Codes,
    groups: Codes | None,
    candidates: Candidates,
    track: Track = iter,
    device: str = "cpu",
) -> Tuned:
    """`order` shuffles the rows."""
    dealt = deal(order, groups)
    folds = [order[held] for held in dealt]
    # One split for each fold, and a last one that holds nothing out.
    splits = [order[~held] for held in dealt] + [order]
    has_choice = any(len(options) > 1 for options in candidates)
    searches = list(product(range(len(splits)), candidates.scalings, candidates.ps))
    expect_work(len(searches) * min(len(order), MOST_QUERIES), *data.values.shape)
    # A small search spends half of its time on votes, so those run side by side, a thread each.
    is_small = device == "cpu" and data.values.size <= _SMALL_TABLE

    @lru_cache(maxsize=1)  # one split and scaling serves each p in turn
    def calibrated(split: int, scaling: str) -> Dataset:
        return data.take(splits[split]).calibrated(scaling)

    unique: dict[
        Any, learn.UniquePoints | None
    ] = {}  # the last found, by all that settles the points

    def fitted(split: int, seen: Dataset, p: float) -> learn.Model:
        nonlocal unique
        key = split, *(feature.magnitude for feature in seen.features)
        workers = 1 if is_small else None
        model = learner(seen, p, device=device, workers=workers, unique=unique.get(key))
        unique = {key: model.unique}
        return model

    def attempt(search: tuple[int, str, float]) -> _Trial:
        split, scaling, p = search
        seen = calibrated(split, scaling)
        model = cache(partial(fitted, split, seen, p))
        if not has_choice:
            feature_weights(seen.features, p)  # refuses what could not be searched
            return _Trial(0, Setting._make(chain(*candidates)), None, seen, model)
        own_groups = None if groups is None else groups[splits[split]]
        left_out, ks = learn.LeftOut(slice(MOST_QUERIES), own_groups), candidates.ks
        curve = learn.validate(model(), left_out, ks=ks, weightings=candidates.weightings)
        k, weights, score, _ = curve.best()
        return _Trial(score, Setting(k, p, str(weights), scaling), curve, seen, model)

    predictions, by_score = [], attrgetter("score")
    with ThreadPoolExecutor(useful(None, len(searches) * len(order) / _ROWS_A_THREAD)) as pool:
        attempts = (pool.map if is_small else map)(attempt, searches)
        trials = (trial for _, trial in zip(track(searches), attempts, strict=True))
        for fold in folds:
            best = max(islice(trials, len(searches) // len(splits)), key=by_score)
            queries = encode(best.data.features, data.values[fold])
            predictions.append(best.model().predict(queries, best.setting.k, best.setting.weights))
            del best  # a model is as large as the table
        final = max(trials, key=by_score)
    held_out, predicted = np.concatenate(folds), np.concatenate(predictions)
    return Tuned(final.setting, final.data.features, final.curve, len(folds), held_out, predicted)
