"""The estimators on Dask's local scheduler, beside the single-machine ones."""

import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import knear
from knear.distributed import KNeighborsClassifier, KNeighborsRegressor, graph
from knear.distributed.capacity import Capacity

RANDOM = np.random.default_rng(0)
X, NEW = RANDOM.integers(0, 6, (240, 3)).astype(float), RANDOM.integers(0, 12, (60, 3)) / 2
LABELS = np.sort(RANDOM.choice(["007", "7", "cat"], 240, p=[0.6, 0.3, 0.1]))  # chunks lack classes
VALUES = RANDOM.normal(size=(240, 2))


def chunked(array):
    return da.from_array(array, ((25, 0, len(array) - 25), *array.shape[1:]))


@pytest.mark.parametrize("shards", [1, 5])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"weights": "distance", "class_weight": "balanced"},
        {"weights": lambda distances: 1 / (1 + distances), "class_weight": {"007": 3}},
        {"weights": "gaussian"},
        {"weights": "triangular", "n_neighbors": 239},
        {"n_neighbors": 70, "metric": "cosine"},
    ],
)
def test_the_classifier_equals_that_of_one_machine(shards, options):
    model = KNeighborsClassifier(**options, shards=shards).fit(
        chunked(X), da.from_array(LABELS, 99)
    )
    single = knear.KNeighborsClassifier(**options).fit(X, LABELS)
    assert_array_equal(model.classes_, single.classes_)
    assert_array_equal(model.predict(chunked(NEW)).compute(), single.predict(NEW), strict=True)
    assert_array_equal(model.predict(None), single.predict(None))
    assert_array_equal(model.predict_proba(chunked(NEW)), single.predict_proba(NEW))
    assert_array_equal(dask.compute(*model.kneighbors(NEW, 3)), single.kneighbors(NEW, 3))
    assert model.score(chunked(X), chunked(LABELS)) == single.score(X, LABELS)


@pytest.mark.parametrize("shards", [1, 5])
@pytest.mark.parametrize("y", [VALUES, VALUES[:, 0], VALUES[:, :1], np.arange(240), np.ones(240)])
def test_the_regressor_equals_that_of_one_machine(shards, y):
    model = KNeighborsRegressor(7, weights="distance", shards=shards).fit(chunked(X), chunked(y))
    single = knear.KNeighborsRegressor(7, weights="distance").fit(X, y)
    assert_array_equal(model.predict(chunked(NEW)).compute(), single.predict(NEW), strict=True)
    assert model.score(NEW, y[:60]) == pytest.approx(single.score(NEW, y[:60]))


@pytest.mark.filterwarnings("ignore:Dask currently has limited support")
@pytest.mark.parametrize("kind", [LABELS, pandas.Categorical(LABELS, ["cat", "7", "007", "dog"])])
def test_frames_with_text_labels(kind):
    frame = dd.from_pandas(pandas.DataFrame(X, columns=list("abc")).assign(kind=kind), 3)
    model = clone(KNeighborsClassifier(shards=2)).fit(frame[["a", "b", "c"]], frame["kind"])
    expected = knear.KNeighborsClassifier().fit(X, LABELS).predict(X)
    assert model.predict(frame[["a", "b", "c"]]).compute().tolist() == expected.tolist()
    with pytest.raises(ValueError, match="but fit was given"):
        model.predict(frame[["b", "a", "c"]])


def test_the_rows_of_a_shuffled_frame_keep_their_targets():
    values = np.arange(4000.0)
    frame = dd.from_pandas(pandas.DataFrame({"x": values, "y": values}), 16).shuffle("x")
    with dask.config.set(scheduler="threads"):
        model = KNeighborsRegressor(1).fit(frame[["x"]], frame["y"])
        assert_array_equal(model.predict(values[:, None]), values)
        assert model.score(frame[["x"]], frame["y"]) == 1


def test_a_long_chunk_votes_in_parts_that_a_worker_can_hold(monkeypatch):
    def equally(distances):
        sizes.append(len(distances))
        return np.ones_like(distances)

    monkeypatch.setattr(Capacity, "current", lambda: Capacity(1, 200_000, 1))
    sizes, model = [], KNeighborsRegressor(40, weights=equally).fit(X, VALUES[:, 0])
    predictions = model.predict(chunked(NEW))
    assert (model._index.shards, predictions.chunks) == (1, ((25, 0, 35),))
    assert_array_equal(predictions, knear.KNeighborsRegressor(40).fit(X, VALUES[:, 0]).predict(NEW))
    assert max(sizes) == 12


def with_gap(y, gap):
    y = y.copy()
    y[133] = gap
    return chunked(y)


@pytest.mark.parametrize(
    ("model", "y", "complaint"),
    [
        (KNeighborsClassifier(), with_gap(LABELS.astype(object), None), "y row 133 has no label"),
        (KNeighborsClassifier(), with_gap(np.ones(240), np.nan), "y row 133 has no label"),
        (KNeighborsClassifier(), VALUES[:, 0], "continuous"),
        (KNeighborsClassifier(), VALUES > 0, "one column of labels"),
        (KNeighborsClassifier(class_weight={"cat": 0}), LABELS, "must be positive"),
        (KNeighborsRegressor(), with_gap(VALUES, np.nan), "y row 133 holds NaN"),
        (KNeighborsRegressor(), LABELS, "y must hold real numbers"),
        (KNeighborsRegressor(), VALUES[1:], "one entry per row of X"),
        (KNeighborsRegressor(weights="near"), VALUES, "weights must be"),
    ],
)
@pytest.mark.parametrize("fetched", [0, graph.SMALL_BYTES], ids=["by tasks", "here"])
def test_a_refused_fit_leaves_no_model(model, y, complaint, fetched, monkeypatch):
    monkeypatch.setattr(graph, "SMALL_BYTES", fetched)
    with pytest.raises(ValueError, match=complaint):
        model.fit(chunked(X), y)
    with pytest.raises(NotFittedError):
        model.predict(NEW)


def test_a_missing_neighbour_never_votes():
    with pytest.raises(ValueError, match="from 1 to 239"):
        KNeighborsRegressor(240).fit(X, VALUES).predict(None)
    model = KNeighborsRegressor(2, metric="nan_euclidean", shards=2).fit([[0], [np.nan]], [1, 2])
    with pytest.raises(ValueError, match="fewer than 2 points"):
        model.predict([[0]]).compute()


@pytest.mark.parametrize(
    ("name", "y"), [("KNeighborsClassifier", LABELS), ("KNeighborsRegressor", VALUES)]
)
def test_a_score_may_weigh_the_rows(name, y):
    weights = np.arange(240.0) % 7
    model, single = (getattr(m, name)().fit(X, y) for m in (knear.distributed, knear))
    for given in weights, chunked(weights):
        assert model.score(chunked(X), y, given) == pytest.approx(single.score(X, y, weights))
    for bad in weights - 1, weights * 0, with_gap(weights, np.nan):
        with pytest.raises(ValueError, match="sample_weight must be"):
            model.score(X, y, sample_weight=bad)


def test_a_model_fitted_without_a_cluster_survives_pickling():
    model = KNeighborsRegressor(shards=3).fit(chunked(X), VALUES)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(NEW), model.predict(NEW))
