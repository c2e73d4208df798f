"""Why a model predicts what it does for one query."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Floats, Ids
from knear.checks import is_sparse
from knear.learn.classifier import Classifier
from knear.learn.model import Model
from knear.learn.samples import as_rows
from knear.learn.search import Radius
from knear.learn.sites import Sites
from knear.learn.weights import Weighting


class Explanation(NamedTuple):
    """One entry for each neighbour, by (distance, row). Shared ties can bring more than k."""

    prediction: Any
    rows: Ids  # the neighbours' row numbers in the training data, from 0
    distances: Floats
    targets: NDArray[Any]
    vote_shares: Floats  # these sum to 1
    feature_shares: Floats | None  # (neighbours, features); None unless the metric is Lp


def explain(
    model: Model, query: Any, k: int | Radius = 5, weights: Weighting = "uniform"
) -> Explanation:
    """The neighbours of one point, with each one's share of the vote.

    A feature's share of a distance is its term over the sum of the terms. For p = ∞ the largest
    differences divide it. A neighbour's shares sum to 1, or are all 0 if its distance is.

    >>> model = Classifier([[3.0, 4.0], [0.0, 10.0], [50.0, 50.0]], [0, 1, 1])
    >>> why = explain(model, [0.0, 0.0], k=2, weights="distance")
    >>> why.rows, why.vote_shares.round(2), why.feature_shares[0].round(2)
    (array([0, 1]), array([0.67, 0.33]), array([0.36, 0.64]))
    """
    query = as_rows(query if np.ndim(query) == 2 else [query], "query")
    if query.shape[0] != 1:
        raise ValueError(f"explain takes one row, not {query.shape[0]}")
    block = next(iter(model.search(query, k, every_site=True).blocks), None)
    if block is None:
        raise ValueError("the query has no neighbour within the radius")
    distances, sites = block.distances.ravel(), block.sites.ravel()
    places = np.flatnonzero(block.poll.row_weights("uniform"))  # of the sites that take part
    rows = sites[places]
    if model.merged:
        rows, places = _members(model.sites, sites, places)
        order = np.lexsort((rows, distances[places]))
        rows, places = rows[order], places[order]
    targets = model.targets[:, rows]
    votes = np.tile(block.poll.row_weights(weights).take(places), (len(targets), 1))
    if isinstance(model, Classifier) and model.class_weights is not None:
        votes *= np.take_along_axis(model.class_weights, targets, axis=1)
    return Explanation(
        model.predict(query, k, weights)[0],
        rows,
        distances[places],
        model.by_output(targets),
        model.by_output(votes / votes.sum(axis=1, keepdims=True)),
        _feature_shares(model, sites[places], query),
    )


def _members(merged: Sites, sites: Ids, places: Ids) -> tuple[Ids, Ids]:
    """The rows at `sites[places]`, and each one's place."""
    place_of_site = np.full(len(merged.counts), -1)
    place_of_site[sites[places]] = places
    rows = np.flatnonzero((place_of_site >= 0).take(merged.of_row))
    return rows, place_of_site[merged.of_row[rows]]


def _feature_shares(model: Model, ids: Ids, query: Any) -> Floats | None:
    if model.settings.metric != "minkowski":
        return None
    index, metric = model.index, model.settings.lp
    points, query = (a.toarray() if is_sparse(a) else a for a in (index.take(ids), query))
    steps = abs(np.subtract(points, query, dtype=np.float64))
    if metric.boxsize is not None:
        steps %= metric.boxsize
        steps = np.minimum(steps, metric.boxsize - steps)
    steps *= metric.scales(index.dimensions)
    largest = steps.max(axis=1, keepdims=True)
    terms = (steps / np.where(largest > 0, largest, 1)) ** metric.norm.p
    shares: Floats = terms / np.maximum(terms.sum(axis=1, keepdims=True), 1)
    return shares
