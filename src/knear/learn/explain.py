"""Why a model predicts what it does for one query."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from knear.arrays import Floats, Ids, Points
from knear.checks import query_table
from knear.learn.model import Model
from knear.learn.neighbors import Neighbors
from knear.learn.samples import as_rows
from knear.learn.search import Block, Radius, SearchResult
from knear.learn.weights import Weights
from knear.settings import Settings


class Explanation(NamedTuple):
    """One entry for each neighbour, by (distance, row). Shared ties can bring more than k."""

    prediction: Any
    rows: Ids  # the neighbours' row numbers in the training data, from 0
    distances: Floats
    targets: NDArray[Any]
    vote_shares: Floats  # these sum to 1
    feature_shares: Floats | None  # (neighbours, features); None unless the metric is Lp


def explain(
    model: Model, query: ArrayLike, k: int | Radius = 5, weights: Weights = "uniform"
) -> Explanation:
    """The neighbours of one point, with each one's share of the vote.

    A feature's share of a distance is its term over the sum of the terms. For p = ∞ the largest
    differences divide it. A neighbour's shares sum to 1, or are all 0 if its distance is.

    >>> from knear.learn import Classifier
    >>> model = Classifier([[3.0, 4.0], [0.0, 10.0], [50.0, 50.0]], [0, 1, 1])
    >>> why = explain(model, [0.0, 0.0], k=2, weights="distance")
    >>> why.rows, why.vote_shares.round(2), why.feature_shares[0].round(2)
    (array([0, 1]), array([0.67, 0.33]), array([0.36, 0.64]))
    """
    point = as_rows(query if np.ndim(query) == 2 else np.reshape(query, (1, -1)), "query")
    if point.shape[0] != 1:
        raise ValueError(f"explain takes one row, not {point.shape[0]}")
    found = model.search(point, k, [weights]).kept()
    if not found.blocks:
        raise ValueError("the query has no neighbour within the radius")
    [(first, neighbors)] = found.blocks
    [(_, vote)] = model.votes(
        SearchResult(1, [Block(first, _by_row(model, neighbors))]), k, weights
    )[1]
    rows, targets = vote.neighbors.ids, model.targets[vote.neighbors.ids]
    columns = targets.reshape(len(rows), -1).T
    each = model.class_weights
    factors = [
        None if each is None else each[output].take(own) for output, own in enumerate(columns)
    ]
    ids = rows if model.unique is None else model.unique.of_row[rows]
    is_lp = model.settings.metric == "minkowski"
    return Explanation(
        model.predict(found, k, weights)[0],
        rows,
        vote.neighbors.distances,
        targets,
        np.transpose(list(map(vote.shares, factors))).reshape(targets.shape),
        feature_shares(model.settings, model.index.take(ids), point) if is_lp else None,
    )


def _by_row(model: Model, neighbors: Neighbors) -> Neighbors:
    """One query's neighbours, with merged rows listed singly."""
    if model.unique is None:
        return neighbors
    of_point = np.full(model.index.size, np.nan)
    of_point[neighbors.ids] = neighbors.distances
    distances = of_point.take(model.unique.of_row)
    counts = model.single_rows.counts
    rows = np.flatnonzero(~np.isnan(distances) & (counts is None or counts > 0))
    rows = rows[distances[rows].argsort(kind="stable")]
    offsets, entries = np.array([0, len(rows)]), model.single_rows
    return replace(neighbors, offsets=offsets, ids=rows, distances=distances[rows], entries=entries)


def feature_shares(settings: Settings, points: Points, queries: Points) -> Floats:
    """Each column's share of the Lp distance from each query, or the only one, to its point."""
    columns, metric = points.shape[1], settings.lp
    steps = abs(query_table(points, columns) - query_table(queries, columns))
    if metric.boxsize is not None:
        steps %= metric.boxsize
        steps = np.minimum(steps, metric.boxsize - steps)
    steps *= metric.scales(columns)
    largest = steps.max(axis=1, keepdims=True)
    terms = (steps / np.where(largest > 0, largest, 1)) ** metric.norm.p
    shares: Floats = terms / np.maximum(terms.sum(axis=1, keepdims=True), 1)
    return shares
