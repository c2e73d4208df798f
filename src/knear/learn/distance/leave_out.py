"""The neighbours of rows that are left out, and the k and scale at which they predict best."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from knear.arrays import Floats, Ids, Points
from knear.learn.distance.coordinates import Coordinates, Sample
from knear.learn.leave_out import LeftOut
from knear.learn.neighbors import are_values
from knear.learn.predictors import Regressor

_SHARPNESS = 2 ** np.arange(-1, 1.6, 0.5)  # factors on the distance
_NO_BETTER = 1.002  # a smaller k is quicker and easier to read, so it wins within this factor


class NeighborTable(NamedTuple):
    """Some queries' neighbours, as (queries, k) arrays."""

    asked: Ids  # places among the sample's queries
    distances: Floats
    rows: Ids


class Bandwidth(NamedTuple):
    """The k nearest weigh exp(-sharpness × distance)."""

    k: int
    sharpness: float
    losses: Floats  # of each query, times its mass


def neighbors(
    sample: Sample,
    space: Coordinates,
    weights: Floats,
    asked: Ids,
    k: int,
    device: str = "cpu",
    workers: int | None = None,
) -> NeighborTable:
    """Under these `weights` of the blocks."""
    scales = np.sqrt(weights[space.blocks]).astype(np.float32)
    (used,) = scales.nonzero()
    points, queries = (each.take(used, axis=1) for each in (space.points, space.queries[asked]))
    points *= scales[used]
    left_out = LeftOut(sample.queries[asked], sample.groups, queries * scales[used])
    k = min(k, left_out.fewest_kept(len(points)))
    table = NeighborTable(asked, np.empty((len(asked), k)), np.empty((len(asked), k), np.int64))
    searcher = Regressor(points, sample.mass, device=device, workers=workers)  # never predicts
    for at, found in searcher.search(left_out, k).blocks:
        table.distances[at] = found.distances.reshape(-1, k)
        table.rows[at] = found.ids.reshape(-1, k)
    return table


def outcomes(sample: Sample, table: NeighborTable) -> tuple[Points, Floats]:
    """Each neighbour's vote, and what each query's mean vote should be.

    For classes a vote is 1 if the neighbour has the query's class, so the mean should be 1.
    """
    votes, truth = sample.targets[table.rows], sample.targets[sample.queries[table.asked]]
    if are_values(truth):
        return votes.astype(np.float32), np.asarray(truth, np.float64)
    return (votes == truth[:, None]).astype(np.float32), np.ones(len(truth))


def best_bandwidth(
    sample: Sample,
    space: Coordinates,
    table: NeighborTable,
    slopes: Floats,
    ks: Sequence[int],
    objective: str,
) -> Bandwidth:
    """`slopes` adjust a neighbour's value by its difference from the query in each coordinate."""
    votes, truth = outcomes(sample, table)
    if slopes.any():
        votes -= (space.points @ slopes.astype(np.float32))[table.rows]
        truth = truth - space.queries[table.asked] @ slopes
    width = table.rows.shape[1]
    ks = sorted({min(k, width) for k in ks})
    within = (np.arange(width)[:, None] < ks).astype(np.float32)
    closeness = (table.distances[:, :1] - table.distances).astype(np.float32)
    mass, own = sample.mass[table.rows].astype(np.float32), sample.mass[sample.queries[table.asked]]
    trials = []
    for sharpness in _SHARPNESS.tolist():
        weights = np.exp(sharpness * closeness.clip(-20)) * mass
        misses = truth - ((weights * votes) @ within / (weights @ within)).T
        losses = own * _LOSSES.get(objective, np.square)(misses)
        trials += [Bandwidth(int(k), sharpness, each) for k, each in zip(ks, losses, strict=True)]
    least = min(trial.losses.sum() for trial in trials)
    good = [trial for trial in trials if trial.losses.sum() <= least * _NO_BETTER + 1e-3]
    return min(good, key=lambda trial: (trial.k, trial.losses.sum()))


def _log_loss(misses: Floats) -> Floats:
    return -np.log1p(-0.98 * misses)  # as if smoothed, since a class may have no vote


_LOSSES: dict[str, Callable[[Floats], Floats]] = {"mae": np.abs, "log-loss": _log_loss}
