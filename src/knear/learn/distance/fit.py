"""Learn a distance from training rows, or keep a plain one if that predicts better."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from knear.arrays import Floats, Ids
from knear.learn.distance.block_weights import Metric, learn_metric, spread_factor
from knear.learn.distance.columns import Column, design
from knear.learn.distance.coordinates import Coordinates, Sample, coordinates
from knear.learn.distance.curves import Curves
from knear.learn.distance.embedding import Embedding
from knear.learn.distance.leave_out import Kernel, best_kernel, neighbors
from knear.learn.leave_out import LeftOut
from knear.learn.neighbors import Targets, are_values
from knear.learn.scoring import power_of_two

KS = 4, 8, 16, 32, 64, 128
_MOST_QUERIES = 6000  # rows that are left out in turn
_CHOOSING_QUERIES = 1000  # of them choose k, or more in a large table
_PLAIN_QUERIES, _PLAIN_K = 300, 32  # a first look at the plain distance
_CLOSE = 1.05  # which earns it a full one if its loss is within this factor


class Learned(NamedTuple):
    """A row's k nearest under `embedding` should each weigh exp(-distance)."""

    embedding: Embedding
    k: int
    is_plain: bool  # whether the distance is just Euclid's, over the columns' ranges
    left_out: LeftOut  # some training rows, at the points that they would have if they were new
    baselines: Floats  # which those rows would have


def learn_distance(
    values: Floats,
    columns: Sequence[Column],
    targets: Targets,
    mass: Floats,
    left_out: LeftOut,
    ks: Sequence[int] = KS,
    objective: str = "",
    **options: object,
) -> Learned:
    """From two or more rows in random order. `left_out` says which may judge a distance.

    The `objective` "mae" or "log-loss" chooses k by that loss. `options` go to `Index`.
    """
    groups = None if left_out.groups is None else left_out.group_codes(len(values))
    queries, (standard, unit) = (
        left_out.queried(len(values))[:_MOST_QUERIES],
        _standardised(targets),
    )
    sample = Sample(values, standard, mass / mass.mean(), queries, groups)
    plan = design(values, columns)
    space = coordinates(plan, sample)
    # From the end, since the weights are learned on the first queries.
    asked = np.arange(len(queries))[::-1][: max(_CHOOSING_QUERIES, len(values) // 8)]

    def tried(metric: Metric, some: Ids, k: int, rescale: bool) -> tuple[Kernel, Metric]:
        table = neighbors(sample, space, metric.weights, some, k, **options)
        factor = spread_factor(table) if rescale else 1
        table = table._replace(distances=table.distances * factor)
        kernel = best_kernel(sample, space, table, metric.slopes, ks, objective)
        return kernel, metric._replace(weights=metric.weights * (factor * kernel.sharpness) ** 2)

    kernel, metric = tried(learn_metric(sample, space, **options), asked, max(ks), False)
    losses = kernel.losses * metric.optimism
    plain = Metric(np.zeros_like(metric.weights), np.zeros_like(metric.slopes))
    plain.weights[: len(plan.over_range)] = plan.over_range**2
    glimpse, _ = tried(plain, asked[:_PLAIN_QUERIES], min(_PLAIN_K, max(ks)), True)
    is_plain = False
    if glimpse.losses.sum() < _CLOSE * losses[:_PLAIN_QUERIES].sum():
        rival = tried(plain, asked, max(ks), True)
        if is_plain := bool(rival[0].losses.sum() < losses.sum()):
            kernel, metric = rival

    scales, slopes = np.sqrt(metric.weights[space.blocks]), metric.slopes * unit
    embedding = Embedding(
        plan.knots, space.curves.scaled(scales), _baseline(space, slopes, len(columns))
    )
    points = (space.queries * scales.astype(np.float32)).compress(scales != 0, axis=1)
    return Learned(
        embedding, kernel.k, is_plain, LeftOut(queries, groups, points), space.queries @ slopes
    )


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
