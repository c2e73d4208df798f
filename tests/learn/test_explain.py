import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from knear.learn import TIES, WEIGHTINGS, Classifier, Regressor, explain
from tests.learn.oracle import grid


@pytest.mark.parametrize("weights", WEIGHTINGS)
@pytest.mark.parametrize("ties", TIES)
def test_vote_shares_add_up_to_the_prediction(ties, weights):
    points, targets = grid(200), np.random.default_rng(0).integers(0, 3, 200)
    classifier = Classifier(points, targets, ties=ties, class_weights=[1, 2, 3])
    for query in [0.5, 1, 2], [1.0, 1, 1]:
        why = explain(classifier, query, 9, weights)
        distances = np.linalg.norm(points - query, axis=1)
        count = 9 if ties == "first" else (distances <= np.sort(distances)[8]).sum()
        assert_array_equal(why.rows, distances.argsort(kind="stable")[:count])
        assert_array_equal(why.distances, distances[why.rows])
        assert_allclose(
            np.bincount(why.targets, why.vote_shares, 3),
            classifier.probabilities([query], 9, weights)[0],
        )
        why = explain(Regressor(points, targets, ties=ties), query, 9, weights)
        assert_allclose(why.targets @ why.vote_shares, why.prediction)


@pytest.mark.parametrize(
    ("p", "expected"),
    [(1, [0.4, 0.4, 0.2]), (2, [4 / 13, 8 / 13, 1 / 13]), (np.inf, [0.5, 0.5, 0])],
)
def test_feature_shares(p, expected):
    model = Regressor([[0.0, 0, 0], [2, 4, 1]], [0, 1], p=p, feature_weights=[1, 0.5, 1])
    assert_allclose(explain(model, [0, 0, 0], 2).feature_shares, [[0, 0, 0], expected])
