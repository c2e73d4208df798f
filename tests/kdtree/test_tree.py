"""Beside SciPy itself. tests/peers runs SciPy's own tests."""

import inspect
import pickle

import numpy as np
import pytest
from scipy import spatial

import knear
from tests.contract import GRID, uniform

POINTS, OTHERS = uniform(150, 2), uniform(60, 2, seed=1)
RADII = np.linspace(-0.1, 0.6, 30)
CALLS = {
    "one": lambda tree, _: tree.query([0.5, 0.5]),
    "one, ranks": lambda tree, _: tree.query([0.5, 0.5], [3, 1]),
    "stacked": lambda tree, _: tree.query(OTHERS.reshape(3, 20, 2), np.int32(4), p=1, workers=-1),
    "whole float k": lambda tree, _: tree.query(OTHERS, 2.0, distance_upper_bound=0.05),
    "odd k and p": lambda tree, _: tree.query(OTHERS, True, p=np.array(1.0)),
    "no queries": lambda tree, _: tree.query(OTHERS[:0], 3),
    "zero bound": lambda tree, _: tree.query(POINTS, distance_upper_bound=0),
    "ball": lambda tree, _: tree.query_ball_point([0.5, 0.5], 0.2, return_sorted=True),
    "balls": lambda tree, _: tree.query_ball_point(OTHERS.reshape(30, 2, 2), [0.1, 0.2], np.inf),
    "length": lambda tree, _: tree.query_ball_point([0.5, 0.5], 0.2, return_length=True),
    "lengths": lambda tree, _: tree.query_ball_point(OTHERS, 0.2, return_length=True),
    "ball tree": lambda tree, other: tree.query_ball_tree(other, 0.1),
    "every pair": lambda tree, _: tree.query_pairs(2),
    "full balls": lambda tree, other: tree.query_ball_point(OTHERS, 2),
    "pairs": lambda tree, _: tree.query_pairs(0.1),
    "count": lambda tree, other: tree.count_neighbors(other, 0.1),
    "counts": lambda tree, other: tree.count_neighbors(other, [0.3, 0.1, 0.3], p=1),
    "many radii": lambda tree, other: tree.count_neighbors(other, [*RADII[:4:-1], RADII[9]]),
    "equal shells": lambda tree, other: tree.count_neighbors(
        other, [0.1, 0.1, 1], cumulative=False
    ),
    "no radii": lambda tree, other: tree.count_neighbors(other, []),
    "shells": lambda tree, other: tree.count_neighbors(other, RADII[5:], cumulative=False),
    "my weights": lambda tree, other: tree.count_neighbors(other, 0.2, 2, (np.arange(150), None)),
    "their weights": lambda tree, other: tree.count_neighbors(other, 0.2, 2, (None, np.arange(60))),
    "own weights": lambda tree, _: tree.count_neighbors(tree, RADII[5:], weights=np.arange(150)),
    "dict": lambda tree, other: tree.sparse_distance_matrix(other, 0.1, 1, "dict"),
    "dok": lambda tree, other: tree.sparse_distance_matrix(other, 0.1, 1),
    "coo": lambda tree, _: tree.sparse_distance_matrix(tree, 0.1, 1, "coo_matrix"),
    "attributes": lambda tree, _: (tree.n, tree.m, tree.mins, tree.maxes, tree.boxsize, tree.data),
    "nodes": lambda tree, _: (tree.leafsize, tree.size, tree.indices, tree.tree.split),
}


def assert_alike(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(ours, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_alike(*pair)
    elif hasattr(ours, "todok"):
        assert (ours.shape, dict(ours.todok().items())) == (
            theirs.shape,
            dict(theirs.todok().items()),
        )
    elif isinstance(ours, float) or getattr(ours, "dtype", None) == np.float64:
        np.testing.assert_allclose(ours, theirs, rtol=1e-14, strict=True)
    elif isinstance(ours, np.ndarray):
        np.testing.assert_array_equal(ours, theirs, strict=True)
    else:
        assert ours == theirs


@pytest.mark.parametrize("kind", ["KDTree", "cKDTree"])
@pytest.mark.parametrize("boxes", [(None, None), (1, 1), ([1, 0], None), (None, 1)], ids=str)
@pytest.mark.parametrize("call", CALLS)
def test_values_shapes_and_types_are_scipys(kind, boxes, call):
    def answer(library):
        tree = getattr(library, kind)
        return CALLS[call](tree(POINTS, boxsize=boxes[0]), tree(OTHERS, boxsize=boxes[1]))

    assert_alike(answer(knear), answer(spatial))


def test_parameters_are_scipys():
    def parameters(method):
        return [(p.name, p.default) for p in inspect.signature(method).parameters.values()]

    for name, method in inspect.getmembers(spatial.KDTree, inspect.isfunction):
        assert parameters(getattr(knear.KDTree, name)) == parameters(method)


def test_the_upper_bound_is_strict_and_the_radius_is_not():
    tree = knear.KDTree([[0.0], [2.0]])
    assert tree.query([1.0], distance_upper_bound=1) == (np.inf, 2)
    assert tree.query([1.0], distance_upper_bound=np.nextafter(1, 2)) == (1, 0)
    assert tree.query_ball_point([1.0], 1) == [0, 1]


@pytest.mark.parametrize("radius", [0, np.float32(0.1), 0.3, np.inf])
def test_lone_balls_small_and_large(radius):
    tree = knear.KDTree(POINTS)
    lone = [tree.query_ball_point(point, radius) for point in POINTS]
    assert lone == tree.query_ball_point(POINTS, radius).tolist()


def test_pairs_come_in_order():
    found = knear.KDTree(POINTS, boxsize=1).query_pairs(0.2, p=1, output_type="ndarray")
    expected = spatial.KDTree(POINTS, boxsize=1).query_pairs(0.2, p=1)
    assert list(map(tuple, found.tolist())) == sorted(expected)


def test_ties_come_in_row_order():
    tree = knear.KDTree(GRID)
    np.testing.assert_array_equal(tree.query(GRID, 5)[1], tree.query(GRID, 20)[1][:, :5])


def test_overwriting_the_data_changes_no_answer():
    points = POINTS.copy()
    tree = knear.KDTree(points)
    points[:] = 0
    assert tree.query_pairs(0.1) == spatial.KDTree(POINTS).query_pairs(0.1)
    assert tree.query(POINTS[7], p=1) == (0, 7)


def test_a_used_tree_pickles_to_the_size_of_a_fresh_one():
    tree = knear.cKDTree(POINTS, boxsize=1)
    fresh = pickle.dumps(tree)
    assert tree.size > 1
    assert pickle.loads(fresh).query([0, 0], p=1) == tree.query([0, 0], p=1)
    assert len(pickle.dumps(tree)) < len(fresh) * 1.1


@pytest.mark.parametrize("radii", [RADII[::6], np.linspace(0, 1.5, 50)], ids=["few", "many"])
@pytest.mark.parametrize("cumulative", [True, False])
@pytest.mark.parametrize("weighted", ["first", "second", "both", "self"])
def test_a_pair_counts_as_the_product_of_its_weights(radii, cumulative, weighted):
    """SciPy's own test of this calls a private method, so tests/peers leaves it out."""
    others = POINTS if weighted == "self" else OTHERS
    mine, theirs = (np.arange(len(points)) % 7 / 2 - 1 for points in (POINTS, others))
    tree = knear.KDTree(POINTS)
    other = tree if weighted == "self" else knear.KDTree(others)
    given = {"first": (mine, None), "second": (None, theirs), "both": (mine, theirs), "self": mine}
    products = np.outer(
        *(w ** (weighted != unused) for w, unused in [(mine, "second"), (theirs, "first")])
    )
    distances = spatial.distance.cdist(POINTS, others)
    expected = np.array([products[distances <= radius].sum() for radius in radii])
    counts = tree.count_neighbors(other, radii, weights=given[weighted], cumulative=cumulative)
    np.testing.assert_array_equal(counts, expected if cumulative else np.diff(expected, prepend=0))
    assert tree.count_neighbors(other, radii[2], weights=given[weighted]) == expected[2]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda tree: tree.query([0, 0], k=[0]), "k must be"),
        (lambda tree: tree.query([0, 0], k=0), "k must be"),
        (lambda tree: tree.query([0, 0], k=1.5), "k must be"),
        (lambda tree: tree.query([0, 0], k=[]), "k must be"),
        (lambda tree: tree.query([0, 0], p=0.5), "p must be"),
        (lambda tree: tree.query([0, 0], workers=0), "workers"),
        (lambda tree: tree.query([0, 0, 0]), "x must hold vectors of length 2"),
        (lambda tree: tree.query([0, 0], distance_upper_bound=-1), "distance_upper_bound"),
        (lambda tree: tree.query_ball_point([0, 0], -1), "radius must be zero or more"),
        (lambda tree: tree.query_pairs(1, output_type="list"), "output_type"),
        (lambda tree: tree.count_neighbors(tree, np.nan), "r must be"),
        (lambda tree: tree.count_neighbors(tree, 1, weights=[1]), "one number per point"),
        (lambda tree: tree.count_neighbors(knear.KDTree(POINTS), 1, 2, np.ones(150)), "tuple"),
        (lambda tree: tree.query_ball_tree(knear.KDTree(GRID), 1), "other has 3 dimensions"),
        (lambda _: knear.KDTree([[0.5], [1.0]], boxsize=1), "data row 1 is outside"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call(knear.KDTree(POINTS))


def test_a_bare_number_is_a_query_in_one_dimension():
    tree = knear.cKDTree([[1], [2], [4]])
    assert tree.query(3.5) == (0.5, 2)
    assert tree.query(3.5, k=2)[1].tolist() == [2, 1]
    assert tree.query_ball_point(1.5, 1) == [0, 1]
