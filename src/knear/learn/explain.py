"""Why a model predicts what it does for one query."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.engines.protocol import Ids
from knear.learn.models import Classifier, Model
from knear.learn.samples import as_queries
from knear.learn.weights import Weighting
from knear.metrics.lp import Floats, Lp, norm_for


class Explanation(NamedTuple):
    """One entry for each neighbour, by (distance, row). Shared ties can bring more than k."""

    prediction: Any
    rows: Ids  # the neighbours' row numbers in the training data, from 0
    distances: Floats
    targets: NDArray[Any]
    vote_shares: Floats  # these sum to 1
    feature_shares: Floats | None  # (neighbours, features); None unless the metric is Lp


def explain(model: Model, query: Any, k: int = 5, weights: Weighting = "uniform") -> Explanation:
    """The neighbours of one point, with each one's share of the vote.

    A feature's share of a distance is its term over the sum of the terms. For p = ∞ the largest
    differences divide it. A neighbour's shares sum to 1, or are all 0 if its distance is.

    >>> model = Classifier([[3.0, 4.0], [0.0, 10.0], [50.0, 50.0]], [0, 1, 1])
    >>> why = explain(model, [0.0, 0.0], k=2, weights="distance")
    >>> why.rows, why.vote_shares.round(2), why.feature_shares[0].round(2)
    (array([0, 1]), array([0.67, 0.33]), array([0.36, 0.64]))
    """
    query = as_queries(query).reshape(1, -1)
    (block,) = model.blocks(query, k)
    shares, sites = block.poll.row_weights(weights)[0], block.sites[0]
    (places,) = block.poll.voters()[0].nonzero()
    rows = sites[places]
    if model.sites:
        members = [model.sites.rows(site) for site in rows]
        places, rows = places.repeat(list(map(len, members))), np.concatenate(members)
        order = np.lexsort((rows, block.distances[0, places]))
        places, rows = places[order], rows[order]
    targets = model.targets[:, rows]
    votes = np.tile(shares[places], (len(targets), 1))
    if isinstance(model, Classifier) and model.class_weights[0] is not None:
        votes *= np.take_along_axis(model.class_weights, targets, axis=1)
    metric = Lp(norm_for(model.options.get("p", 2)), model.options.get("feature_weights"))
    return Explanation(
        model.predict(query, k, weights)[0],
        rows,
        block.distances[0, places],
        model.by_output(targets),
        model.by_output(votes / votes.sum(axis=1, keepdims=True)),
        _feature_shares(model.points[sites[places]], query, metric),
    )


def _feature_shares(points: NDArray[Any], query: NDArray[Any], metric: Lp) -> Floats:
    steps = abs(np.subtract(points, query, dtype=np.float64)) * metric.scales(points.shape[1])
    largest = steps.max(axis=1, keepdims=True)
    terms = (steps / np.where(largest > 0, largest, 1)) ** metric.norm.p
    shares: Floats = terms / np.maximum(terms.sum(axis=1, keepdims=True), 1)
    return shares
