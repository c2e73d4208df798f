"""scikit-learn's installed tests of its neighbours, run against ours."""

import importlib
from collections import Counter
from unittest.mock import patch

import pytest

from knear import estimators, neighbors
from knear.estimators import parameters
from knear.search import searcher
from tests.peers.swap import Suite, run

TESTS = "sklearn.neighbors.tests"
PRIVATE = "reads the private _fit_method"
NO_TREE = "expects algorithm='kd_tree' or 'ball_tree' to refuse what knear accepts"
NOT_FOR_KD_TREES = "braycurtis", "canberra", "haversine", "mahalanobis", "minkowski", "seuclidean"
DENSITY = "density estimation is left to scikit-learn"
# Its tests run each of these algorithms and compare the answers, so each gets an engine of ours.
ENGINES = {"kd_tree": "tree", "ball_tree": "scan", "brute": "plain"}
searches = Counter()  # by engine


class HasKNeighbors(type):
    """Makes the private KNeighborsMixin of an issubclass() check mean what its name says."""

    def __subclasscheck__(cls, other):
        return hasattr(other, "kneighbors")


def without_wording(expect):
    return lambda *arguments, match=None, **options: expect(*arguments, **options)


def on_every_engine():
    metric_options, plan = parameters.metric_options, searcher.plan

    def forced(estimator, points):
        options = metric_options(estimator, points)
        if options["algorithm"] == "auto":
            options["algorithm"] = ENGINES.get(estimator.algorithm, "auto")
        return options

    def counted(facts):
        chosen = plan(facts)
        searches[chosen.engine] += 1
        return chosen

    parameters.metric_options, searcher.plan = forced, counted


def unused_engines():
    print("\nPlans by engine:", dict(searches))
    return [f"few ran on {name}" for name in ("numpy", "tree", "scan") if searches[name] < 100]


def prepare():
    on_every_engine()
    # These use the private state of the NearestNeighbors that they bind on import.
    for consumer in "cluster", "manifold":
        importlib.import_module(f"sklearn.{consumer}")
    for module, name in ("_ball_tree", "BallTree"), ("_kd_tree", "KDTree"):
        patch(f"sklearn.neighbors.{module}.{name}", getattr(neighbors, name)).start()
    patch("sklearn.neighbors._base.KNeighborsMixin", HasKNeighbors("Mixin", (), {})).start()
    # Errors and warnings must be of the same types, but knear words them itself.
    pytest.raises, pytest.warns = map(without_wording, (pytest.raises, pytest.warns))


SUITE = Suite(
    modules=[
        *(f"{TESTS}.test_{name}" for name in ("neighbors", "graph", "neighbors_pipeline")),
        *(f"{TESTS}.test_{name}" for name in ("lof", "neighbors_tree")),
        *(f"sklearn.impute.tests.test_{name}" for name in ("knn", "common")),
    ],
    replaced={
        "sklearn.neighbors": sorted(set(estimators.__all__) & set(neighbors.__all__)),
        "sklearn.impute": ["KNNImputer"],
    },
    excluded={
        "test_auto_algorithm": PRIVATE,
        "test_neighbors_minkowski_semimetric_algo_warn": PRIVATE,
        "test_neighbors_minkowski_semimetric_algo_error": NO_TREE,
        "test_predict_sparse_ball_kd_tree": NO_TREE,
        **{f"test_neighbors_metrics[*-{metric}]": NO_TREE for metric in NOT_FOR_KD_TREES},
        "test_neighbors_validate_parameters": "expects predict to refuse what fit has refused",
        "test_precomputed_sparse_invalid": "expects a graph row to need k + 1 entries, not k",
        "test_k_and_radius_neighbors_duplicates": "expects one accident of tie order",
        "test_lof": "reads the private _fit_X",
        "test_lof_duplicate_samples": "expects repeated points to ruin the scores, and a warning",
        "test_kernel_density": DENSITY,
        "test_gaussian_kde": DENSITY,
        **dict.fromkeys(["test_*_heap", "test_simultaneous_sort"], "tests its private helpers"),
    },
    least_passed=700,
    prepare=prepare,
    complaints=unused_engines,
)


def test_scikit_learns_own_tests_pass():
    run(__name__)
