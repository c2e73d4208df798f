import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import neighbors
from sklearn.metrics import pairwise_distances

from knear import LocalOutlierFactor, kneighbors_graph, learn
from tests.learn import oracle

rng = np.random.default_rng(0)
X, NEW = rng.normal(size=(150, 3)), rng.normal(size=(30, 3)) * 2
SPIKED = np.r_[np.zeros(25), np.arange(1, 101) / 100, 30][:, None]


def scores(points, k=20, **options):
    return -LocalOutlierFactor(k, **options).fit(points).negative_outlier_factor_


@pytest.mark.parametrize("options", [{}, {"p": 1}, {"metric": "cosine", "contamination": 0.1}])
def test_equals_scikit_learn_where_no_distances_tie(options):
    ours, theirs = (
        kind(7, novelty=True, **options).fit(X)
        for kind in (LocalOutlierFactor, neighbors.LocalOutlierFactor)
    )
    assert_allclose(ours.negative_outlier_factor_, theirs.negative_outlier_factor_)
    assert_allclose(ours.decision_function(NEW), theirs.decision_function(NEW), atol=1e-7)
    assert_array_equal(ours.predict(NEW), theirs.predict(NEW))


def test_repeated_points_do_not_make_outliers_of_their_neighbours():
    found = scores(SPIKED)
    assert found[-1] > 100
    assert found[:-1].max() < 5


def test_a_spike_of_any_height_leaves_the_far_row_on_top():
    assert scores(np.r_[np.zeros((100_000, 1)), SPIKED]).argmax() == 100_125
    lone = scores(np.r_[np.zeros((59, 1)), [[30]]])
    assert_allclose(lone, [1] * 59 + [1 + np.log(58 / 20)])


@pytest.mark.parametrize("unit", [1e-200, 1e-12, 0.3, 100, 1e200])
def test_scores_are_the_same_in_any_unit_and_order(unit):
    for points in SPIKED, oracle.grid(150, side=6) / 10:
        order = np.random.default_rng(1).permutation(len(points))
        assert_allclose(scores(points[order] * unit), scores(points)[order], rtol=1e-9)


@pytest.mark.parametrize("k", [1, 4, 30])
@pytest.mark.parametrize("form", ["dense", "sparse", "precomputed"])
def test_ties_and_copies_match_the_definition(k, form):
    points, new = oracle.grid(60, side=3) ** 2, oracle.grid(10, seed=1)
    table, across = (pairwise_distances(rows, points, "l1") for rows in (points, new))

    def shares(others, query):
        return np.array(oracle.row_weights(others, query, k, "uniform", "share", 1)[0], float) / k

    own = np.array([np.insert(shares(np.delete(points, i, 0), points[i]), i, 0) for i in range(60)])
    copies, radii = (table == 0).sum(axis=1) - 1, np.sort(table)[:, k]
    least = table.min(axis=1, initial=99, where=table > 0) / (1 + np.log(np.maximum(copies / k, 1)))
    radii = np.where(radii > 0, radii, least)
    reach = (own * np.maximum(table, radii)).sum(axis=1)
    theirs = np.array([shares(points, query) for query in new])
    given = {"dense": (points, new), "precomputed": (table, across)}.get(form)
    given = given or list(map(sparse.csr_array, (points, new)))
    metric = form if form == "precomputed" else "l1"
    model = LocalOutlierFactor(k, metric=metric, novelty=True).fit(given[0])
    assert_allclose(-model.negative_outlier_factor_, reach * (own @ (1 / reach)))
    expected = (theirs * np.maximum(across, radii)).sum(axis=1) * (theirs @ (1 / reach))
    assert_allclose(-model.score_samples(given[1]), expected)


def test_equal_rows_all_score_one_and_are_searched_once():
    model = LocalOutlierFactor().fit(np.ones((50_000, 2)))
    assert_array_equal(model.negative_outlier_factor_, -1)
    assert model._model.index.size == 1


def test_a_graph_needs_k_neighbours_for_each_row():
    graph = kneighbors_graph(X, 5, mode="distance")
    assert_allclose(scores(graph, 5, metric="precomputed"), scores(X, 5))
    with pytest.raises(ValueError, match="fewer than 6"):
        scores(graph, 6, metric="precomputed")


def test_the_column_that_sets_a_row_apart_has_the_largest_share():
    points = np.r_[X, X[:9], [[0, 40, 0], [0, 0, -40]]]
    shares = learn.OutlierFactor(points, 10, feature_weights=[1, 2, 3]).feature_shares(
        [159, 160, 0]
    )
    assert shares[:2].round(1).tolist() == [[0, 1, 0], [0, 0, 1]]
    assert_allclose(shares[2].sum(), 0.9)  # its twin has none


@pytest.mark.parametrize("bad", [{"contamination": 0.6}, {"contamination": "all"}, {"novelty": 2}])
def test_a_bad_parameter_is_named(bad):
    with pytest.raises(ValueError, match=f"^{next(iter(bad))} must be"):
        LocalOutlierFactor(**bad).fit(X)
