"""Choosing a setting, and scoring that way of choosing on rows that had no say in it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear import learn
from knear.engines import patience
from knear.engines.threads import thread_count
from knear.tables.columns import Codes
from knear.tables.dataset import Dataset
from knear.tables.features import SCALINGS, encode
from knear.tables.model import Setting, Track, learner

FOLDS = 5
MOST_ROWS_TO_FOLD = 20_000  # above this one fold is held out, with at most this many rows
MOST_QUERIES = 5_000  # left out in turn to compare settings
_SMALL_TABLE = 200_000  # values


class Grid(NamedTuple):
    """The candidates. Of two that score the same, the earlier wins."""

    ks: Sequence[int] = range(1, 31)
    ps: Sequence[float] = (2, 1)
    weightings: Sequence[str] = ("uniform", "distance")
    scalings: Sequence[str] = SCALINGS


class Tuned(NamedTuple):
    setting: Setting
    curve: learn.Scores  # of every k and weighting, at the setting's p and scaling
    folds: int  # how many were held out in turn
    held_out: Codes  # their rows
    predictions: NDArray[Any]  # for those rows, by models that were tuned without them


class _Trial(NamedTuple):
    score: float
    setting: Setting
    curve: learn.Scores
    data: Dataset
    model: learn.Model


def tune(
    data: Dataset, groups: Codes | None, grid: Grid, track: Track = iter, device: str = "cpu"
) -> Tuned:
    order = _shuffled(data)
    folds = _folds(order, groups)
    # One split for each fold, and a last one that holds nothing out.
    splits = [order[~np.isin(order, fold)] for fold in folds] + [order]
    searches = list(product(range(len(splits)), grid.scalings, grid.ps))
    queries = len(searches) * min(len(order), MOST_QUERIES)
    patience.expect(patience.plain_seconds(queries, *data.values.shape))
    # A small search spends half of its time on votes, so those run side by side, a thread each.
    is_small = device == "cpu" and data.values.size <= _SMALL_TABLE

    def attempt(search: tuple[int, str, float]) -> _Trial:
        split, scaling, p = search
        seen = data.take(splits[split]).calibrated(scaling)
        model = learner(seen, p, device=device, workers=1 if is_small else None)
        own_groups = None if groups is None else groups[splits[split]]
        left_out = learn.LeftOut(slice(MOST_QUERIES), own_groups)
        curve = learn.validate(model, left_out, ks=grid.ks, weightings=grid.weightings)
        k, weights, score, _ = curve.best()
        return _Trial(score, Setting(k, p, str(weights), scaling), curve, seen, model)

    best: dict[int, _Trial] = {}
    with ThreadPoolExecutor(thread_count(None)) as pool:
        attempts = (pool.map if is_small else map)(attempt, searches)
        for (split, _, _), trial in zip(track(searches), attempts, strict=True):
            if split not in best or trial.score > best[split].score:
                best[split] = trial
    *trials, final = best.values()
    predictions = [
        model.predict(encode(seen.features, data.values[fold]), setting.k, setting.weights)
        for fold, (_, setting, _, seen, model) in zip(folds, trials, strict=True)
    ]
    return Tuned(final.setting, final.curve, len(folds), *map(np.concatenate, (folds, predictions)))


def has_twin(data: Dataset) -> NDArray[np.bool_]:
    """Whether another row has all the same values, which makes a row easy to predict."""
    values = np.ascontiguousarray(np.nan_to_num(data.values + 0.0, nan=np.inf))
    whole_rows = values.view(f"V{values[0].nbytes}").ravel()
    _, kinds, counts = np.unique(whole_rows, return_inverse=True, return_counts=True)
    return counts.take(kinds) > 1


def _shuffled(data: Dataset) -> Codes:
    """A random order that follows from the values alone, however rows and columns were sorted."""
    bits = np.nan_to_num(data.values, nan=np.inf).view(np.uint64)
    digests = ((bits ^ (bits >> 31)) * 0x9E3779B97F4A7C15 >> 16).sum(axis=1)
    return np.random.default_rng(0).permutation(np.lexsort((data.targets, digests)))


def _folds(order: Codes, groups: Codes | None) -> list[Codes]:
    """Rows, or whole groups, dealt out in turn."""
    turns = np.arange(len(order))
    if groups is not None:
        _, first_seen, codes = np.unique(groups[order], return_index=True, return_inverse=True)
        turns = first_seen.argsort().argsort()[codes]
    if len(order) > MOST_ROWS_TO_FOLD:
        return [order[turns % max(FOLDS, -(-len(order) // MOST_ROWS_TO_FOLD)) == 0]]
    return [order[turns % FOLDS == fold] for fold in range(min(FOLDS, turns.max() + 1))]
