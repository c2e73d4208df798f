from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import neighbors
from sklearn.metrics import DistanceMetric, pairwise_distances

import knear
from knear.learn import TIES, search
from tests.learn.oracle import grid

OPTDIGITS = Path(__file__).parents[3] / "shared/data/optdigits.npz"
rng = np.random.default_rng(0)
X, QUERIES = rng.random((80, 3)), rng.random((30, 3))
LABELS, VALUES = rng.choice(["ant", "bee", "cat"], (80, 2)), rng.normal(size=(80, 2))


@pytest.mark.skipif(not OPTDIGITS.exists(), reason="needs the UCI optdigits data")
def test_the_published_optdigits_table():
    data = np.load(OPTDIGITS)
    points, y = data["X"], data["y"]
    split = [(np.arange(3823), np.arange(3823, len(y)))]
    tuned = knear.KNeighborsClassifierCV(range(1, 12), weights="uniform", cv=split).fit(points, y)
    published = [98.00, 97.38, 97.83, 97.61, 97.89, 97.77, 97.66, 97.66, 97.72, 97.55, 97.89]
    assert (100 * tuned.cv_results_["mean_test_score"]).round(2).tolist() == published
    model = knear.KNeighborsClassifier(2).fit(points[:3823], y[:3823])
    assert round(100 * model.score(points[3823:], y[3823:]), 2) == 97.38


@pytest.mark.parametrize("weights", ["uniform", "distance", lambda d: 1 / (1 + d)])
@pytest.mark.parametrize("outputs", [0, slice(None)])
@pytest.mark.parametrize(
    ("name", "reach"),
    [
        ("KNeighborsClassifier", 4),
        ("KNeighborsRegressor", 4),
        ("RadiusNeighborsClassifier", 0.5),
        ("RadiusNeighborsRegressor", 0.5),
    ],
)
def test_equals_scikit_learn_where_no_distances_tie(name, reach, outputs, weights, monkeypatch):
    monkeypatch.setattr(search, "CELLS_PER_BLOCK", 100)
    y = (LABELS if "Classifier" in name else VALUES)[:, outputs]
    ours, theirs = (getattr(m, name)(reach, weights=weights).fit(X, y) for m in (knear, neighbors))
    for queries in QUERIES, None:
        if "Classifier" in name:
            assert_array_equal(ours.predict(queries), theirs.predict(queries))
            assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries))
        else:
            assert_allclose(ours.predict(queries), theirs.predict(queries))


@pytest.mark.filterwarnings("ignore:.*p < 1", "ignore:.*degrees")
@pytest.mark.parametrize("ties", TIES)
@pytest.mark.parametrize(
    "metric",
    [
        {"p": 0.5},
        {"p": 3, "metric_params": {"w": np.array([1, 0.1])}},
        {"metric": "cosine"},
        {"metric": "haversine"},
        {"metric": "seuclidean", "metric_params": {"V": np.array([1.0, 9.0])}},
        {"metric": DistanceMetric.get_metric("manhattan")},
        {"metric": DistanceMetric.get_metric("canberra")},
        {"metric": "pyfunc", "metric_params": {"func": lambda a, b: abs(a - b).max()}},
    ],
)
def test_takes_the_metrics_that_scikit_learn_takes(metric, ties):
    points, y = X[:30, :2] * 20, VALUES[:30, 0]
    brute = "ball_tree" if metric.get("metric") == "pyfunc" else "brute"
    expected = neighbors.KNeighborsRegressor(algorithm=brute, **metric).fit(points, y).predict(None)
    assert_allclose(
        knear.KNeighborsRegressor(ties=ties, **metric).fit(points, y).predict(None), expected
    )


@pytest.mark.parametrize("ties", TIES)
def test_dense_sparse_and_precomputed_input_agree(ties):
    points, queries, y = grid(80), grid(30, seed=1), LABELS[:, 0]
    model = knear.KNeighborsClassifier(ties=ties, p=1).fit(points, y)
    expected = model.predict_proba(queries), model.predict_proba(None)
    for metric, convert in [
        ("l1", sparse.csr_array),
        ("precomputed", lambda rows: pairwise_distances(rows, points, "l1")),
    ]:
        model.set_params(metric=metric).fit(convert(points), y)
        assert_array_equal(model.predict_proba(convert(queries)), expected[0])
        assert_array_equal(model.predict_proba(None), expected[1])


@pytest.mark.parametrize("ties", TIES)
def test_a_graph_with_too_few_neighbours_is_refused(ties):
    graph = knear.kneighbors_graph(X, 3, mode="distance")
    model = knear.KNeighborsRegressor(4, metric="precomputed", ties=ties).fit(graph, VALUES)
    for call in model.predict, model.kneighbors:
        with pytest.raises(ValueError, match="fewer than 4"):
            call(graph)
    assert model.set_params(n_neighbors=3).predict(None).shape == VALUES.shape


def test_shared_ties_depend_on_neither_row_order_nor_names():
    points, y, queries = grid(600), np.random.default_rng(1).integers(0, 3, 600), grid(300, seed=2)
    model = knear.KNeighborsClassifier(ties="share")
    forward = model.fit(points, y).predict(queries)
    assert_array_equal(model.fit(points[::-1], y[::-1]).predict(queries), forward)
    model.set_params(n_neighbors=2).fit([[1], [90]], ["near", "far"])
    assert model.predict([[0]]) == "near"
    assert model.set_params(ties="first").fit([[1], [90]], ["near", "far"]).predict([[0]]) == "far"
    regressor = knear.KNeighborsRegressor(2, weights="distance", ties="share")
    assert regressor.fit([[1]] * 4, [10, 20, 30, 40]).predict([[1], [7]]).tolist() == [25, 25]


@pytest.mark.parametrize("ties", TIES)
def test_neighbours_are_rows_in_order_and_never_the_row_itself(ties):
    model = knear.KNeighborsRegressor(ties=ties).fit(grid(600), np.zeros(600))
    queries = grid(50, seed=1)
    distances = pairwise_distances(queries, grid(600), "sqeuclidean")
    for k in 5, 20:
        assert_array_equal(model.kneighbors(queries, k)[1], distances.argsort(kind="stable")[:, :k])
    ids = model.fit(np.ones((8, 2)), np.zeros(8)).kneighbors(n_neighbors=3)[1]
    assert ids.tolist() == [[j for j in range(8) if j != i][:3] for i in range(8)]


@pytest.mark.parametrize("ties", TIES)
def test_predicting_none_equals_refitting_without_each_row(ties):
    points, y = grid(150), np.random.default_rng(1).integers(0, 3, 150)
    model = knear.KNeighborsClassifier(ties=ties)
    refits = [
        model.fit(np.delete(points, row, 0), np.delete(y, row)).predict(points[[row]])[0]
        for row in range(150)
    ]
    assert model.fit(points, y).predict(None).tolist() == refits


@pytest.mark.parametrize("ties", TIES)
def test_a_model_owns_its_data(ties):
    points, y = X.copy(), VALUES[:, 0].copy()
    model = knear.KNeighborsRegressor(ties=ties).fit(points, y)
    expected = model.predict(None)
    points[:], y[:] = 0, 0
    assert_array_equal(model.predict(None), expected)


def test_labels_may_be_objects_or_sparse_indicators():
    model, indicators = knear.KNeighborsClassifier(1), LABELS == "ant"
    assert_array_equal(model.fit(X, LABELS.astype(object)).predict(X), LABELS)
    assert_array_equal(model.fit(X, LABELS.astype(bytes)).predict(X), LABELS.astype(bytes))
    assert_array_equal(model.fit(X, sparse.csr_array(indicators)).predict(X), indicators)
    with pytest.raises(ValueError, match="missing labels"):
        model.fit(X[:2], np.array(["ant", None]))


@pytest.mark.parametrize(
    "labels", [[7, 0, 7], [7, -1, 7], [2**40, 0, 1], [True, False, True], [2.0, 0.0, 2.0]], ids=str
)
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("narrow", [False, True])
def test_labels_come_back_in_their_own_type(labels, narrow):
    y = np.array(labels)
    y = y.astype(np.result_type(*map(np.min_scalar_type, labels))) if narrow else y
    model = knear.KNeighborsClassifier(1).fit(X[:3], y)
    assert_array_equal(model.classes_, np.unique(y), strict=True)
    assert_array_equal(model.predict(X[:3]), y, strict=True)


@pytest.mark.parametrize("weights", ["uniform", "distance", lambda d: 1 / (1 + d)])
def test_balls_of_any_size_vote_among_many_classes(weights, monkeypatch):
    monkeypatch.setattr(search, "CELLS_PER_BLOCK", 700)
    points, y = np.r_[X, X + 1e-3], np.arange(160) % 70
    ours, theirs = (
        module.RadiusNeighborsClassifier(0.15, weights=weights, outlier_label=3).fit(points, y)
        for module in (knear, neighbors)
    )
    queries = np.r_[QUERIES, X[:5]]
    assert 0 in map(len, ours.radius_neighbors(queries)[1])
    assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries))
    assert_array_equal(ours.predict(queries), theirs.predict(queries))


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, sparse.csr_array, np.ndarray.tolist])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_row_that_is_not_finite_is_named(form, bad):
    spoilt = form(np.where(np.arange(80)[:, None] == 37, bad, X))
    for model in knear.KNeighborsRegressor(), knear.RadiusNeighborsRegressor():
        with pytest.raises(ValueError, match="row 37"):
            model.fit(spoilt, VALUES)
        with pytest.raises(ValueError, match="row 37"):
            model.fit(form(X), VALUES).predict(spoilt)
    for model in knear.KNeighborsRegressor(), knear.KNeighborsClassifier():
        with pytest.raises(ValueError, match="row 37"):
            model.fit(X, np.where(np.arange(80) == 37, bad, 1))


@pytest.mark.filterwarnings("error")
def test_a_refit_on_an_array_forgets_the_names():
    model = knear.KNeighborsRegressor().fit(pd.DataFrame(X, columns=list("abc")), VALUES)
    assert model.fit(X[:, :2], VALUES).predict(X[:, :2]).shape == VALUES.shape
    assert (model.n_features_in_, hasattr(model, "feature_names_in_")) == (2, False)


def test_masked_cells_are_refused():
    model = knear.KNeighborsRegressor().fit(np.ma.array(X), np.ma.array(VALUES))
    points, values = (np.ma.masked_equal(each, each[37, 0]) for each in (X, VALUES))
    for call, *arguments in (model.predict, points), (model.fit, points, X), (model.fit, X, values):
        with pytest.raises(ValueError, match="row 37 holds a masked value"):
            call(*arguments)


def test_an_estimator_can_be_refitted_on_its_own_points():
    model = knear.NearestNeighbors().fit(X)
    expected = knear.NearestNeighbors(p=1).fit(X).kneighbors(QUERIES)
    assert_array_equal(model.set_params(p=1).fit(model).kneighbors(QUERIES), expected)


@pytest.mark.parametrize("dtype", ["U", "S"])
def test_a_number_is_no_outlier_label_for_text(dtype):
    with pytest.raises(TypeError, match="outlier_label 7"):
        knear.RadiusNeighborsClassifier(outlier_label=7).fit(X, LABELS[:, 0].astype(dtype))


@pytest.mark.parametrize("labels", [[0, 1.5, 2], [0, 1, np.nan]])
def test_floats_are_labels_only_if_whole(labels):
    with pytest.raises(ValueError, match=r"continuous|no label"):
        knear.KNeighborsClassifier(1).fit(X[:3], np.array(labels))


def test_class_weights():
    points, y = [[0], [1], [2], [3]], ["a", "a", "a", "b"]
    for rule, shares in ("balanced", [0.5, 0.5]), ({"b": 9}, [0.25, 0.75]):
        model = knear.KNeighborsClassifier(4, class_weight=rule).fit(points, y)
        assert_allclose(model.predict_proba([[0]]), [shares])
    model = knear.KNeighborsClassifier(4, class_weight=[None, {"b": 9}]).fit(points, np.c_[y, y])
    assert model.predict([[0]]).tolist() == [["a", "b"]]


def test_empty_neighbourhoods():
    with pytest.warns(UserWarning, match="predicting NaN"):
        predicted = knear.RadiusNeighborsRegressor().fit([[0]], [7]).predict([[5], [1]])
    assert_array_equal(predicted, [np.nan, 7])
    model = knear.RadiusNeighborsClassifier().fit([[0], [1], [2]], ["a", "b", "b"])
    with pytest.raises(ValueError, match=r"rows \[1\] have no neighbors"):
        model.predict([[0], [9]])
    with pytest.raises(ValueError, match="no neighbour within"):
        model.explain([9])
    model.set_params(outlier_label="unknown").fit([[0], [1], [2]], ["a", "b", "b"])
    with pytest.warns(UserWarning, match="not in training classes"):
        assert model.predict([[2], [9]]).tolist() == ["b", "unknown"]


def test_explain_speaks_in_labels():
    table = pd.DataFrame({"x": [3, 0, 50], "y": [4.0, 10, 50]})
    for model in knear.KNeighborsClassifier(2), knear.RadiusNeighborsClassifier(10):
        model.set_params(weights="distance").fit(table, ["near", "far", "far"])
        why = model.explain(pd.Series({"x": 0, "y": 0}))
        assert (why.prediction, why.targets.tolist()) == ("near", ["near", "far"])
        assert_allclose(why.vote_shares, [2 / 3, 1 / 3])
        assert_allclose(why.feature_shares, [[0.36, 0.64], [0, 1]])
        with pytest.raises(ValueError, match="one row"):
            model.explain(table)
    why = knear.KNeighborsClassifier(metric="cosine").fit(X, LABELS).explain(X[3])
    assert why.feature_shares is None
    assert_array_equal(why.targets, LABELS[why.rows])


@pytest.mark.parametrize(
    "bad",
    [
        {"n_neighbors": 0},
        {"n_neighbors": 2.5},
        {"weights": "inverse"},
        {"ties": "all"},
        {"algorithm": "fast"},
        {"p": 0},
        {"p": None},
        {"metric": "taxi"},
        {"n_jobs": 0},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(bad):
    with pytest.raises(ValueError, match=f"^{next(iter(bad))} must be"):
        knear.KNeighborsClassifier(**bad).fit(X, LABELS)


def test_too_large_a_k_and_bad_rows_are_refused():
    model = knear.KNeighborsRegressor(80).fit(X, VALUES)
    with pytest.raises(ValueError, match="leaves itself out"):
        model.predict(None)
    with pytest.raises(ValueError, match="81 is too many"):
        model.kneighbors(X, 81)
    with pytest.raises(ValueError, match="NaN"):
        model.predict(np.full((1, 3), np.nan))
    with pytest.raises(ValueError, match="mode must be"):
        model.kneighbors_graph(X, mode="weights")
