"""The estimators as parts of scikit-learn."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context, get_config, impute, neighbors
from sklearn.base import clone
from sklearn.cluster import DBSCAN
from sklearn.datasets import load_iris, make_blobs
from sklearn.manifold import TSNE, trustworthiness
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_limits

import knear
from knear import estimators

CLASSES = [getattr(knear, name) for name in estimators.__all__ if name[0].isupper()]
BLOBS = make_blobs(80, centers=3, random_state=0)[0]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        *(kind() for kind in CLASSES),
        knear.KNeighborsClassifier(ties="share", weights="distance"),
        knear.KNeighborsRegressor(metric="precomputed"),
        knear.LocalOutlierFactor(novelty=True),
        knear.KNeighborsRegressorCV([1, 3], cv=2, ties="share"),
    ],
    ids=repr,
)
def test_check_estimator(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert len(results) > 30
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@pytest.mark.parametrize("kind", [kind for kind in CLASSES if "CV" not in kind.__name__])
def test_the_defaults_are_scikit_learns(kind):
    theirs = getattr(impute if kind is knear.KNNImputer else neighbors, kind.__name__)
    assert theirs().get_params().items() <= kind().get_params().items()


def test_a_pipeline_survives_grid_search_cloning_and_pickling():
    X, y = load_iris(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), knear.KNeighborsClassifier(ties="share"))
    search = GridSearchCV(clone(pipeline), {"kneighborsclassifier__n_neighbors": [100, 5]}).fit(
        X, y
    )
    assert search.best_params_ == {"kneighborsclassifier__n_neighbors": 5}
    assert_array_equal(pickle.loads(pickle.dumps(search)).predict_proba(X), search.predict_proba(X))


@pytest.mark.filterwarnings("error::sklearn.exceptions.EfficiencyWarning")
def test_graphs_feed_scikit_learn():
    graph = knear.RadiusNeighborsTransformer(radius=1).fit_transform(BLOBS)
    labels = DBSCAN(eps=0.8, metric="precomputed").fit_predict(graph)
    assert_array_equal(labels, DBSCAN(eps=0.8).fit_predict(BLOBS))

    graph = knear.KNeighborsTransformer(n_neighbors=20).fit_transform(BLOBS)
    factors = neighbors.LocalOutlierFactor(metric="precomputed").fit(graph)
    expected = neighbors.LocalOutlierFactor().fit(BLOBS)
    assert_allclose(factors.negative_outlier_factor_, expected.negative_outlier_factor_)

    tsne = TSNE(metric="precomputed", perplexity=5, init="random", max_iter=400, random_state=0)
    with threadpool_limits(1):
        assert trustworthiness(BLOBS, tsne.fit_transform(graph)) > 0.9


@pytest.mark.skipif("sparse_interface" not in get_config(), reason="needs scikit-learn 1.9")
def test_graphs_follow_the_sparse_interface():
    for interface, name in ("spmatrix", "csr_matrix"), ("sparray", "csr_array"):
        with config_context(sparse_interface=interface):
            assert type(knear.kneighbors_graph(BLOBS, 2)).__name__ == name


@pytest.mark.parametrize("frames", [pd, pl])
@pytest.mark.parametrize("kind", [knear.KNeighborsClassifier, knear.KNeighborsClassifierCV])
def test_data_frames_keep_their_names(frames, kind):
    table = frames.DataFrame({"a": [0, 1, 8, 9], "b": [0.5, 0, 0, 1], "y": list("xxzz")})
    model = kind(1, **({"cv": 2} if hasattr(kind(), "cv") else {}))
    model.fit(table[["a", "b"]], table["y"])
    assert model.feature_names_in_.tolist() == ["a", "b"]
    assert model.predict(table[["a", "b"]]).tolist() == list("xxzz")
    assert model.explain(table[["a", "b"]][3:]).rows.tolist() == [3]
    with pytest.raises(ValueError, match="same order"):
        model.predict(table[["b", "a"]])
    with pytest.warns(UserWarning, match="feature names"):
        model.predict(np.zeros((1, 2)))


@pytest.mark.parametrize("frames", [pd, pl])
def test_a_frame_of_mixed_types_does_not_round_its_integers(frames):
    seconds, nanoseconds = (
        frames.DataFrame({"x": [0.5] * 3, "t": 17 * 10**17 + np.array([0, 40, 100]) * unit})
        for unit in (10**9, 1)
    )
    model = knear.NearestNeighbors(n_neighbors=1).fit(seconds)
    assert model.kneighbors()[0].ravel().tolist() == [40e9, 40e9, 60e9]
    for call in model.kneighbors, model.fit:
        with pytest.raises(ValueError, match=r"row 1 holds .* cannot tell apart"):
            call(nanoseconds)


class Unexcused(knear.KNeighborsClassifierCV):
    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = False
        return tags


@pytest.mark.filterwarnings("ignore")
def test_the_poor_score_tag_excuses_one_check_only():
    results = check_estimator(Unexcused(), on_fail=None)
    failed = [result["check_name"] for result in results if result["status"] == "failed"]
    assert failed == ["check_class_weight_classifiers"]
