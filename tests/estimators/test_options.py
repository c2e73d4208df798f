"""Options whose effect is easy to lose: self in a graph, metric objects, threads and exact ties."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import neighbors
from sklearn.ensemble import BaggingRegressor
from sklearn.metrics import DistanceMetric, pairwise_distances
from sklearn.model_selection import GridSearchCV

import knear
from knear.estimators import parameters
from knear.learn import TIES
from knear.search import searcher
from tests.learn.oracle import grid

rng = np.random.default_rng(0)
X, CODES = rng.random((40, 3)), np.arange(40) % 2
REPEATED = np.r_[np.ones((8, 3)), grid(22, side=2) + 1]
PLAIN_METRICS = ["chebyshev", "haversine", "hamming", "canberra", "braycurtis", "jaccard", "dice"]
PLAIN_METRICS += ["rogerstanimoto", "russellrao", "sokalmichener", "sokalsneath"]


def listed(graph):
    return [row.tolist() for row in np.split(graph.indices, graph.indptr[1:-1])]


@pytest.mark.parametrize("metric", ["euclidean", "hamming", "precomputed"])
@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, np.float32])
def test_each_of_equal_rows_lists_itself_first(metric, form):
    distances = pairwise_distances(REPEATED, metric="hamming" if metric == "hamming" else "l1")
    points = form(distances if metric == "precomputed" else REPEATED)
    order = (distances - np.eye(30)).argsort(kind="stable").tolist()
    for k in 1, 3, 12:
        expected = [row[:k] for row in order]
        assert (
            listed(knear.kneighbors_graph(points, k, metric=metric, include_self=True)) == expected
        )
        step = knear.KNeighborsTransformer(mode="connectivity", n_neighbors=k, metric=metric)
        assert (
            listed(step.fit_transform(points)) == listed(step.transform(points.copy())) == expected
        )
    balls = knear.RadiusNeighborsTransformer(radius=0, metric=metric).fit_transform(points)
    assert listed(balls) == [row[:n] for row, n in zip(order, (distances == 0).sum(1), strict=True)]


def test_only_the_training_rows_have_a_self():
    step = knear.KNeighborsTransformer(n_neighbors=1).fit(sparse.csr_array(np.ones((4, 2))))
    assert listed(step.transform(np.ones((4, 2)))) == [[0, 1], [1, 0], [2, 0], [3, 0]]
    assert listed(step.transform(np.zeros((4, 2)))) == [[0, 1]] * 4


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("seuclidean", {"V": np.array([1.0, 9.0])}),
        ("minkowski", {"p": 3}),
        ("minkowski", {"p": 2, "w": np.array([1.0, 9.0])}),
        ("mahalanobis", {"V": np.array([[2.0, 1], [1, 3]])}),
        *((name, {}) for name in PLAIN_METRICS),
    ],
)
def test_a_metric_object_is_searched_by_name(name, arguments, monkeypatch):
    monkeypatch.setattr(parameters, "_one_pair", None)
    points = np.array([[0, 0.5], [1, 0], [0.5, 1], [1, 1], [0.25, 0]])
    metric = DistanceMetric.get_metric(name, **arguments)
    distances, _ = knear.NearestNeighbors(metric=metric).fit(points).kneighbors(points)
    assert_allclose(distances, np.sort(metric.pairwise(points)), atol=1e-15)


def test_labelled_metric_parameters_go_by_name():
    frame, weights = pd.DataFrame(X, columns=list("abc")), pd.Series({"c": 9, "a": 1, "b": 0})
    found = [
        knear.NearestNeighbors(metric_params={"w": w}).fit(frame).kneighbors()
        for w in (weights, [1, 0, 9])
    ]
    assert_array_equal(*found)


@pytest.mark.parametrize(
    "model",
    [
        knear.NearestNeighbors(),
        knear.KNeighborsClassifier(),
        knear.KNeighborsRegressor(ties="share"),
        knear.KNeighborsClassifierCV([3]),
    ],
    ids=repr,
)
def test_n_jobs_is_heeded_after_fit(model, monkeypatch):
    calls = [getattr(model, name) for name in ("kneighbors", "predict") if hasattr(model, name)]
    model.set_params(n_jobs=2).fit(X, CODES).kneighbors(X)
    used, nearest = [], searcher.Searcher.nearest

    def watched(own, request, k):
        used.append(request.workers)
        return nearest(own, request, k)

    monkeypatch.setattr(searcher.Searcher, "nearest", watched)
    for jobs in 1, 3:
        model.set_params(n_jobs=jobs)
        for call in calls:
            call(X)
            assert set(used) == {jobs}
            used.clear()


@pytest.mark.parametrize("ties", TIES)
def test_balanced_classes_tie_exactly(ties):
    for first, second in np.ndindex(12, 12):
        y = np.repeat(["a", "b"], [first + 1, second + 1])
        model = knear.KNeighborsClassifier(len(y), class_weight="balanced", ties=ties)
        model.fit(np.arange(len(y))[:, None], y)
        assert model.predict([[-1], [99]]).tolist() == ["a", "b" if ties == "share" else "a"]
        assert_array_equal(model.predict_proba([[-1], [99]]), 0.5)


def test_the_classifier_passes_for_scikit_learns():
    assert isinstance(knear.KNeighborsClassifier(), neighbors.KNeighborsClassifier)


@pytest.mark.parametrize("name", ["CondensedNearestNeighbour", "OneSidedSelection"])
def test_imbalanced_learn_takes_the_classifier(name):
    sampler = getattr(pytest.importorskip("imblearn.under_sampling"), name)
    ours, theirs = (
        sampler(n_neighbors=module.KNeighborsClassifier(1), random_state=0).fit_resample(
            X, X[:, 0] > 0.8
        )
        for module in (knear, neighbors)
    )
    assert_array_equal(ours[0], theirs[0])


@pytest.mark.parametrize("weights", ["uniform", "distance", "triangular", np.exp])
@pytest.mark.parametrize("ties", TIES)
def test_a_whole_sample_weight_is_so_many_copies_of_the_row(ties, weights):
    points, queries, copies = grid(40), grid(20, seed=1) / 2, np.arange(40) % 5
    for model, method in [
        (knear.KNeighborsClassifier(class_weight="balanced"), "predict_proba"),
        (knear.KNeighborsRegressor(60), "predict"),
    ]:
        ask, y = getattr(model.set_params(ties=ties, weights=weights), method), X[:, 0] > 0.7
        model.fit(points.repeat(copies, axis=0), y.repeat(copies))
        expected = ask(queries)
        model.fit(points, y, sample_weight=copies)
        assert_allclose(ask(queries), expected)


def test_a_small_sample_weight_fills_one_place():
    model = knear.KNeighborsRegressor(2).fit([[0], [1], [9]], [10, 50, 90], [0.003, 0.001, 0.5])
    assert_allclose(model.predict([[0]]), 20)


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf, None, 1e10])
def test_a_bad_sample_weight_is_refused(bad):
    for model in knear.RadiusNeighborsRegressor(), knear.KNeighborsClassifierCV():
        with pytest.raises(ValueError, match=r"sample_weight|at most"):
            model.fit(X, CODES, sample_weight=[1] * 39 + [bad])


@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error"])
def test_tuning_weighs_the_rows_as_grid_search_does(scoring):
    settings, weights = {"n_neighbors": [2, 9], "weights": ["distance"]}, 3 * X[:, 1]
    ours = knear.KNeighborsRegressorCV(**settings, cv=2, scoring=scoring)
    theirs = GridSearchCV(knear.KNeighborsRegressor(), settings, cv=2, scoring=scoring)
    fitted = (each.fit(X, X[:, 0], sample_weight=weights) for each in (ours, theirs))
    assert_allclose(*(each.cv_results_["mean_test_score"] for each in fitted))


def test_bagging_gives_scikit_learns_predictions():
    ours, theirs = (
        BaggingRegressor(module.KNeighborsRegressor(), random_state=0)
        .fit(X, X[:, 0])
        .predict(1 - X)
        for module in (knear, neighbors)
    )
    assert_allclose(ours, theirs)
