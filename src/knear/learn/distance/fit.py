"""Learn a distance from training rows, or keep a plain one if that predicts better."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from knear.arrays import Floats, Ids
from knear.learn.distance.block_weights import BlockWeights, learn_weights, spread_factor
from knear.learn.distance.columns import ValueColumn, make_basis
from knear.learn.distance.coordinates import Coordinates, Sample, coordinates
from knear.learn.distance.curves import Curves
from knear.learn.distance.embedding import Embedding
from knear.learn.distance.leave_out import Bandwidth, best_bandwidth, neighbors
from knear.learn.leave_out import LeftOut
from knear.learn.neighbors import Targets, are_values
from knear.learn.scoring import power_of_two

KS = 4, 8, 16, 32, 64, 128
_MOST_QUERIES = 6000  # rows that are left out in turn
_CHOOSING_QUERIES = 1000  # of them choose k, or more in a large table
_PLAIN_QUERIES, _PLAIN_K = 300, 32  # a first look at the plain distance
_CLOSE = 1.05  # which earns it a full one if its loss is within this factor
_LEAST_MASS = 1e-12  # of a row, so that no vote underflows in float32


class Unseen(NamedTuple):
    """Some training rows as the model would see them if they were new."""

    left_out: LeftOut  # with their points
    baselines: Floats
    optimism: float = 1.0  # the squared error of rows that are really new, over theirs


class Learned(NamedTuple):
    """A row's k nearest under `embedding` should each weigh exp(-distance)."""

    embedding: Embedding
    k: int
    is_plain: bool  # whether the distance is just Euclid's, over the columns' ranges
    unseen: Unseen


def learn_distance(
    values: Floats,
    columns: Sequence[ValueColumn],
    targets: Targets,
    mass: Floats,
    left_out: LeftOut,
    ks: Sequence[int] = KS,
    objective: str = "",
    device: str = "cpu",
    workers: int | None = None,
) -> Learned:
    """From two or more rows in random order. `left_out` says which may judge a distance.

    The `objective` "mae" or "log-loss" chooses k by that loss.
    """
    groups = None if left_out.groups is None else left_out.group_codes(len(values))
    queries = left_out.queried(len(values))[:_MOST_QUERIES]
    standard, unit = _standardised(targets)
    sample = Sample(values, standard, np.maximum(mass / mass.mean(), _LEAST_MASS), queries, groups)
    basis = make_basis(values, columns)
    space = coordinates(basis, sample)
    # From the end, since the weights are learned on the first queries.
    asked = np.arange(len(queries))[::-1][: max(_CHOOSING_QUERIES, len(values) // 8)]

    def with_bandwidth(
        metric: BlockWeights, some: Ids, k: int, rescale: bool
    ) -> tuple[Bandwidth, BlockWeights]:
        table = neighbors(sample, space, metric.weights, some, k, device, workers)
        factor = spread_factor(table) if rescale else 1
        table = table._replace(distances=table.distances * factor)
        bandwidth = best_bandwidth(sample, space, table, metric.slopes, ks, objective)
        return bandwidth, metric._replace(
            weights=metric.weights * (factor * bandwidth.sharpness) ** 2
        )

    bandwidth, metric = with_bandwidth(
        learn_weights(sample, space, device, workers), asked, max(ks), False
    )
    losses = bandwidth.losses * metric.optimism
    plain = BlockWeights(np.zeros_like(metric.weights), np.zeros_like(metric.slopes))
    plain.weights[: len(basis.over_range)] = basis.over_range**2
    first_look, _ = with_bandwidth(plain, asked[:_PLAIN_QUERIES], min(_PLAIN_K, max(ks)), True)
    is_plain = False
    if first_look.losses.sum() < _CLOSE * losses[:_PLAIN_QUERIES].sum():
        rival = with_bandwidth(plain, asked, max(ks), True)
        if is_plain := bool(rival[0].losses.sum() < losses.sum()):
            bandwidth, metric = rival

    scales, slopes = np.sqrt(metric.weights[space.blocks]), metric.slopes * unit
    embedding = Embedding(
        basis.knots, space.curves.scaled(scales), _baseline(space, slopes, len(columns))
    )
    points = (space.queries * scales.astype(np.float32)).compress(scales != 0, axis=1)
    unseen = Unseen(LeftOut(queries, groups, points), space.queries @ slopes, metric.optimism)
    return Learned(embedding, bandwidth.k, is_plain, unseen)


def _standardised(targets: Targets) -> tuple[Targets, float]:
    """Values with their deviation, or classes numbered as they appear, whatever their names."""
    if not are_values(targets):
        _, firsts, codes = np.unique(targets, return_index=True, return_inverse=True)
        return firsts.argsort().argsort()[codes], 0.0
    size = power_of_two(np.abs(targets).max())
    scaled = targets / size
    deviation = float(scaled.std()) or 1.0
    return (scaled - scaled.mean()) / deviation, deviation * size


def _baseline(space: Coordinates, slopes: Floats, columns: int) -> Curves:
    """The sum of the coordinates times their slopes, as one curve for each column."""
    parts = space.curves.scaled(slopes)
    heights = np.zeros((columns, parts.heights.shape[1]))
    np.add.at(heights, parts.columns, parts.heights)
    used = np.unique(parts.columns)
    return Curves(used, heights[used], np.zeros(len(used), np.int64))
