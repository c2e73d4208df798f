import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neighbors as theirs

import knear
from knear import neighbors as ours

rng = np.random.default_rng(0)
X, QUERIES, RADII = rng.random((80, 2)), rng.random((20, 2)), rng.random(20) / 3


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("KDTree", {}),
        ("KDTree", {"p": 3}),
        ("BallTree", {"metric": "haversine"}),
        ("BallTree", {"metric": "seuclidean", "V": np.array([1.0, 4.0])}),
        ("BallTree", {"metric": "pyfunc", "func": lambda a, b: abs(a - b).sum()}),
    ],
)
def test_answers_equal_scikit_learns(name, options):
    def answers(module):
        tree = getattr(module, name)(X, **options)
        balls = tree.query_radius(QUERIES, RADII, return_distance=True, sort_results=True)
        return (
            *tree.query(QUERIES, 4),
            *map(np.concatenate, balls),
            np.concatenate(list(map(np.sort, tree.query_radius(QUERIES, [0.2])))),
            tree.query_radius(QUERIES, RADII, count_only=True),
            tree.two_point_correlation(QUERIES, [0.1, 0.3]),
            tree.data,
        )

    for found, expected in zip(answers(ours), answers(theirs), strict=True):
        assert_allclose(found, expected)


def test_pair_counts_come_in_the_order_of_their_radii():
    assert ours.KDTree([[0], [3]]).two_point_correlation([[1]], [2, 0, 1]).tolist() == [2, 0, 1]


def test_an_estimator_can_be_fitted_on_a_tree():
    tree = ours.BallTree(X)
    assert_array_equal(
        ours.NearestNeighbors().fit(tree).kneighbors(QUERIES), tree.query(QUERIES, 5)
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda tree: tree.query(QUERIES, 81), "too many"),
        (lambda tree: tree.query([0.5, 0.5]), "shape"),
        (lambda tree: tree.query_radius(QUERIES, 1, True, True), "both"),
        (lambda tree: tree.query_radius(QUERIES, 1, sort_results=True), "return_distance"),
        (lambda tree: tree.query_radius(QUERIES, [1, 2]), "one per query"),
        (lambda tree: tree.two_point_correlation(QUERIES, [[1]]), "r must be"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(ours.KDTree(X))


def test_what_knear_lacks_is_pointed_to():
    for name in theirs.__all__:
        if name not in ours.__all__:
            with pytest.raises(ImportError, match=r"from sklearn\.neighbors"):
                exec(f"from knear.neighbors import {name}")
    with pytest.raises(AttributeError, match=r"use sklearn\.neighbors\.BallTree"):
        ours.BallTree(X).kernel_density(X, h=1)
    assert not hasattr(knear.neighbors, "nothing")
