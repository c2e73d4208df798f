"""The coordinates among which the distance is learned, in blocks that each get one weight.

The blocks are each feature as it is, each feature's additive effect, and the sum of the effects.
"""

from typing import NamedTuple

import numpy as np

from knear.arrays import Floats, Ids, Points
from knear.learn.distance.additive import fit_additive
from knear.learn.distance.columns import MOST_TERMS, Basis
from knear.learn.distance.curves import Curves
from knear.learn.neighbors import Targets

_MOST_CELLS = 25_000_000  # rows times terms of the additive model; a larger table is sampled
_SLIGHT = 0.15  # an effect this far below the usual size gets no block


class Sample(NamedTuple):
    """Training rows in random order, of which some are left out in turn."""

    values: Floats
    targets: Targets  # values are standardised
    mass: Floats  # with a mean of 1
    queries: Ids  # the rows to leave out
    groups: Ids | None  # a query is left out with all of its group


class Coordinates(NamedTuple):
    curves: Curves
    blocks: Ids  # of each coordinate; the first are the features as they are
    points: Points  # of the training rows
    queries: Points  # as they would be if the additive model had not seen them
    first_weights: Floats  # of the blocks: where the learning starts, and what it is drawn to
    effect_sizes: Floats  # for each coordinate, the effect that one unit of it stands for


def plain_coordinates(basis: Basis, sample: Sample) -> Coordinates:
    points = basis.plain.sums(basis.knots.locate(sample.values), np.float32)
    blocks, weights = basis.features[basis.plain.columns], np.ones(basis.features[-1] + 1)
    sizes = np.zeros(len(blocks))
    return Coordinates(basis.plain, blocks, points, points[sample.queries], weights, sizes)


def coordinates(basis: Basis, sample: Sample) -> Coordinates:
    if len(basis.kinds) > MOST_TERMS:
        return plain_coordinates(basis, sample)
    heights, shifts = _effects(basis, sample)
    features, columns = basis.features, np.arange(len(basis.features))
    count, axes = features[-1] + 1, len(heights)
    own = Curves(columns, heights[0], features)
    total = Curves(np.tile(columns, axes), np.vstack(heights), np.arange(axes).repeat(len(columns)))

    asked = basis.knots.locate(sample.values[sample.queries])
    variances = [Curves(columns, each, features).sums(asked).var(axis=0) for each in heights]
    sizes = np.sqrt(np.sum(variances, axis=0))
    usual, whole = np.sqrt(np.mean(sizes**2)), np.sqrt(total.sums(asked).var(axis=0).sum())
    if not min(usual, whole) > 1e-9:
        return plain_coordinates(basis, sample)
    kept = sizes > _SLIGHT * usual
    parts = basis.plain, own.scaled(kept / usual), total.scaled(np.full(axes, 1 / whole))
    curves, effects, plain = Curves.joined(parts), int(kept.sum()), basis.plain.width

    points = curves.sums(basis.knots.locate(sample.values), np.float32)
    queries = points[sample.queries]
    queries[:, plain:] += np.hstack([shifts[kept, :, 0].T / usual, shifts.sum(axis=0) / whole])
    later_blocks = count + np.arange(effects + axes).clip(max=effects)
    return Coordinates(
        curves,
        np.append(features[basis.plain.columns], later_blocks),
        points,
        queries,
        np.concatenate([sizes / usual + 0.3, np.full(effects, 0.5), [0.5 * count]]),
        np.repeat([0, usual, whole], [plain, effects, axes]),
    )


def _effects(basis: Basis, sample: Sample) -> tuple[list[Floats], Floats]:
    """For each axis the heights of each column's effect, and the queries' shifts."""
    terms, queries = basis.terms, sample.queries
    others = np.delete(np.arange(len(sample.values)), queries)
    rows = np.append(queries, others[: max(_MOST_CELLS // len(basis.kinds), len(queries))])
    coefficients, shifts = fit_additive(
        terms.each(basis.knots.locate(sample.values[rows])),
        basis.features[terms.columns],
        basis.kinds,
        sample.targets[rows],
        sample.mass[rows],
        len(queries),
        None if sample.groups is None else sample.groups[rows],
    )
    firsts = terms.columns.searchsorted(np.arange(len(basis.features)))
    return [
        np.add.reduceat(terms.heights * each[:, None], firsts) for each in coefficients.T
    ], shifts
