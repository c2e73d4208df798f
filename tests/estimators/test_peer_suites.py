"""scikit-learn's installed tests of its neighbours, run against ours."""

import importlib
from unittest.mock import patch

import pytest

from knear import estimators
from tests.peers.swap import Suite, run

TESTS = "sklearn.neighbors.tests"
PRIVATE = "reads the private _fit_method"
NO_TREE = "expects algorithm='kd_tree' or 'ball_tree' to refuse what knear accepts"
NOT_FOR_KD_TREES = "braycurtis", "canberra", "haversine", "mahalanobis", "minkowski", "seuclidean"


class HasKNeighbors(type):
    """Makes the private KNeighborsMixin of an issubclass() check mean what its name says."""

    def __subclasscheck__(cls, other):
        return hasattr(other, "kneighbors")


def without_wording(expect):
    return lambda *arguments, match=None, **options: expect(*arguments, **options)


def prepare():
    # These use the private state of the NearestNeighbors that they bind on import.
    for consumer in "cluster", "manifold":
        importlib.import_module(f"sklearn.{consumer}")
    patch("sklearn.neighbors._base.KNeighborsMixin", HasKNeighbors("Mixin", (), {})).start()
    # Errors and warnings must be of the same types, but knear words them itself.
    pytest.raises, pytest.warns = map(without_wording, (pytest.raises, pytest.warns))


SUITE = Suite(
    modules=[f"{TESTS}.test_{name}" for name in ("neighbors", "graph", "neighbors_pipeline")],
    replaced={"sklearn.neighbors": [name for name in estimators.__all__ if "CV" not in name]},
    excluded={
        "test_auto_algorithm": PRIVATE,
        "test_neighbors_minkowski_semimetric_algo_warn": PRIVATE,
        "test_neighbors_minkowski_semimetric_algo_error": NO_TREE,
        "test_predict_sparse_ball_kd_tree": NO_TREE,
        **{f"test_neighbors_metrics[*-{metric}]": NO_TREE for metric in NOT_FOR_KD_TREES},
        "test_neighbors_validate_parameters": "expects predict to refuse what fit has refused",
        "test_precomputed_sparse_invalid": "expects a graph row to need k + 1 entries, not k",
        "test_k_and_radius_neighbors_duplicates": "expects one accident of tie order",
    },
    least_passed=500,
    prepare=prepare,
)


def test_scikit_learns_own_tests_pass():
    run(__name__)
