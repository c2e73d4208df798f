"""How much each feature has to say in which rows are neighbours."""

import numpy as np

from knear import learn
from knear.arrays import Floats
from knear.tables.model.distances import Distance
from knear.tables.model.training_set import TrainingSet

_MOST_PAIRS, _MOST_CELLS = 1000, 100_000
_RANK = 32  # of the neighbour that is compared with a random row


def importances(rows: TrainingSet, distance: Distance, learner: learn.Model) -> Floats:
    """Each feature's share of what makes a row's neighbours nearer to it than other rows are."""
    values, count = rows.data.values, len(rows.data.features)
    left_out = rows.left_out(max(50, min(_MOST_PAIRS, _MOST_CELLS // values.shape[1])))
    queried, k = left_out.queried(rows.size), min(_RANK, 1 + left_out.fewest_kept(rows.size) // 8)
    queries, near = [], []
    for at, neighbors in learner.search(left_out, k).blocks:
        queries.append(queried[at])
        near.append(neighbors.rows[neighbors.offsets[1:] - 1])
    own, nearest = np.concatenate(queries), np.concatenate(near)
    others = np.random.default_rng(0).integers(rows.size, size=len(own))
    terms = distance.terms(values[np.tile(own, 2)], values[np.append(others, nearest)])
    gains = np.maximum(terms[: len(own)].sum(axis=0) - terms[len(own) :].sum(axis=0), 0)
    return np.asarray(gains / gains.sum()) if gains.any() else np.full(count, 1 / count)
