"""Inputs that other libraries get wrong, on every engine."""

import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from knear import Index
from knear.metrics.embedded import Cosine, Haversine, Mahalanobis
from knear.metrics.rescaled import Rescaled
from knear.search.tree.engine import TreeEngine
from tests import oracle
from tests.contract import GRID, assert_same, check, reported, uniform

CITIES = Path(__file__).parents[2] / "shared/data/cities.npz"


@pytest.fixture(params=["plain", "tree", "scan", "pairwise"])
def build(request):
    return partial(Index, algorithm=request.param)


def in_3d(rows):
    """Zero columns change no distance, and spare the compiler another variant."""
    return np.pad(rows, [(0, 0), (0, 3 - np.shape(rows)[1])])


def test_timestamps_do_not_cancel(build):
    points = in_3d(1.7e9 + np.array([[0], [3], [7], [12], [20]]))
    distances, ids = build(points).nearest([1.7e9 + 11, 0, 0], k=2)
    assert (ids.tolist(), distances.tolist()) == ([[3, 2]], [[1, 4]])


def test_one_huge_column(build):
    points, queries = (uniform(n, 16, seed=n) + np.eye(16)[0] * 1.7e9 for n in (500, 200))
    expected = oracle.nearest(oracle.minkowski(points, queries), 5)
    assert_same(build(points).nearest(queries, 5), expected)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "mahalanobis"])
def test_a_stored_point_is_at_zero_from_itself(build, metric):
    points = uniform(200, 20) * 100
    distances, ids = build(points, metric).nearest(points, 2)
    assert_same([distances[:, 0], ids[:, 0]], [np.zeros(200), np.arange(200)])


def test_the_batch_does_not_matter(build):
    points, queries = ((uniform(n, 32, seed=n) + 1000).astype(np.float32) for n in (300, 5000))
    index, expected = build(points), oracle.nearest(oracle.minkowski(points, queries[:10]), 5)
    assert_same(index.nearest(queries[:10], 5), expected)
    assert_same([array[:10] for array in index.nearest(queries, 5)], expected)


def test_a_small_k_is_a_prefix_of_a_large_one(build):
    index = build(GRID)
    assert_same(index.nearest(GRID[:300], 5), [a[:, :5] for a in index.nearest(GRID[:300], 20)])


def test_different_folds_with_one_root_tie(build):
    points = [[1, 2**-26, 0], [1, 0, 0]]  # squared, 1 + 2^-52 and 1
    assert build(points).nearest([0, 0, 0], 1).indices.tolist() == [[0]]
    assert build(points).count([0, 0, 0], 1).tolist() == [2]


def test_equal_points_never_list_themselves(build):
    ids = build(np.ones((8, 3))).nearest(k=3).indices
    assert ids.tolist() == [[1, 2, 3], [0, 2, 3], [0, 1, 3]] + [[0, 1, 2]] * 5


def test_leaving_out_equals_rebuilding_without(build):
    distances, ids = build(GRID).nearest(k=5)
    for row in range(0, 600, 20):
        expected, others = build(np.delete(GRID, row, axis=0)).nearest(GRID[row], 5)
        assert_same([distances[row], ids[row]], [expected[0], others[0] + (others[0] >= row)])


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "haversine", "mahalanobis"])
def test_a_ball_through_the_nearest_point_holds_it(build, metric):
    columns = 2 if metric == "haversine" else 3
    index, queries = build(uniform(500, columns), metric), uniform(300, columns, seed=1)
    distances, ids = index.nearest(queries)
    assert_same([index.within(queries, distances[:, 0]).indices], [ids[:, 0]])
    assert not index.count(queries, np.nextafter(distances[:, 0], 0)).any()


@pytest.mark.parametrize(("scale", "p"), [(1e160, 2), (1e-170, 2), (1e3, 120), (5e-324, 2)])
def test_folds_beyond_float64(build, scale, p):
    index = build(in_3d([[3 * scale], [2 * scale], [scale]]), p=p)
    distances, ids = index.nearest([0, 0, 0], 2)
    assert (ids.tolist(), distances.tolist()) == ([[2, 1]], [[scale, 2 * scale]])
    assert index.within([0, 0, 0], 2 * scale).indices.tolist() == [2, 1]


@pytest.mark.parametrize(
    ("scale", "options"),
    [
        (1e200, {}),
        (1e-200, {"boxsize": 0.8e-200}),
        (1e-140, {"feature_weights": [1e-60, 1, 0]}),
        (1e140, {"feature_weights": [1e60, 1, 0]}),
        (1, {"p": 120}),
        (1e-3, {"p": 1e6}),
    ],
)
def test_whole_clouds_out_of_range(scale, options):
    points, queries = uniform(200, 3) * scale, uniform(15, 3, seed=1) * scale
    index = Index(points, algorithm="plain", **options)
    check(index, queries, reported(index, queries, oracle.minkowski(points, queries, **options)))


def test_an_extreme_query_leaves_the_others_bits_alone(build):
    points, queries = uniform(300, 3), uniform(20, 3, seed=1)
    for extreme in 1e-200, 1e200:
        queries[0, 0] = extreme
        expected = oracle.nearest(oracle.minkowski(points, queries), 4)
        assert_same(build(points).nearest(queries, 4), expected)


@pytest.fixture
def measured_pairs(monkeypatch):
    """The sizes of all batches of distances that a shortlist measures."""
    sizes = []
    for metric in Cosine, Haversine, Mahalanobis, Rescaled:

        def counting(*arguments, measure=metric.measure):
            distances = measure(*arguments)
            sizes.append(distances.size)
            return distances

        monkeypatch.setattr(metric, "measure", counting)
    return sizes


@pytest.mark.parametrize(
    ("metric", "copy", "scale"),
    [
        ("cosine", 1, 1),
        ("cosine", 0, 1),
        ("haversine", 0.5, 1),
        ("l2", 0, 1e-200),
        ("l2", 1e-200, 1),
    ],
)
def test_shortlists_stay_short_among_copies(measured_pairs, metric, copy, scale):
    points = uniform(3000, 2 if metric == "haversine" else 3) * scale
    points[::2] = copy
    found = Index(points, metric, algorithm="tree").nearest(k=5)
    assert sum(measured_pairs) < 150 * len(points)
    expected = Index(points, metric, algorithm="pairwise").nearest(
        points[:50], 5, exclude=range(50)
    )
    assert_same([array[:50] for array in found], expected)


@pytest.mark.parametrize("outlier", [1e10, 1e150])
def test_an_outlier_does_not_lengthen_a_mahalanobis_shortlist(measured_pairs, outlier):
    points, options = uniform(3000, 2), {"metric_params": {"VI": [[2, 1], [1, 3]]}}
    points[7] = outlier
    found = Index(points, "mahalanobis", algorithm="tree", **options).nearest(points, 5)
    assert sum(measured_pairs) < 20 * len(points)
    expected = Index(points, "mahalanobis", algorithm="pairwise", **options).nearest(points[:50], 5)
    assert_same([array[:50] for array in found], expected)


def test_many_equal_points():
    points = np.vstack([np.full((32_000, 3), 2.0), uniform(32_000, 3)])
    distances, ids = Index(points, algorithm="tree").nearest(k=5)
    assert (ids[5:32_000] == np.arange(5)).all()
    assert not distances[:32_000].any()
    matrix = oracle.minkowski(points, points[-5:])
    assert_same(
        [distances[-5:], ids[-5:]], oracle.nearest(matrix, 5, exclude=range(63_995, 64_000))
    )


def test_two_adjacent_values(build):
    points = in_3d(np.repeat([[1.0], [np.nextafter(1, 2)]], 100_000, axis=0))
    ids = build(points).nearest([[0.5, 0, 0], [1.5, 0, 0]], 2).indices
    assert ids.tolist() == [[0, 1], [100_000, 100_001]]


def test_a_point_on_the_far_wall_is_wrapped(build):
    index = build(in_3d([[np.mod(-1e-18, 10)], [-1e-18], [-1.0], [25.0]]), boxsize=10)
    assert index.points[:, 0].tolist() == [0, 0, 9, 5]
    assert index.nearest([10, 0, 0], 4).distances.tolist() == [[0, 0, 1, 5]]


def test_small_weights_prune_nothing_wrongly(build):
    points, queries, weights = uniform(2000, 2), uniform(300, 2, seed=1), [1e-3, 1e-2]
    expected = oracle.nearest(oracle.minkowski(points, queries, 2, weights), 5)
    assert_same(build(points, feature_weights=weights).nearest(queries, 5), expected)


def test_a_callable_that_is_no_metric(build):
    points, queries = uniform(200, 3), uniform(5, 3, seed=1)
    index = build(points, lambda query, point: 1 / (1 + abs(query[0] - 2 * point[1])))
    check(index, queries, 1 / (1 + abs(queries[:, :1] - 2 * points[:, 1])), ks=(3,))


def test_neighbours_across_the_date_line_and_the_pole(build):
    towns = np.radians([[-16.43, 179.36], [-18.2, -178.8], [89.9, 0], [89.5, 180]])
    distances, ids = build(towns, "haversine").nearest(np.radians([[-16.8, -179.99], [89.9, 180]]))
    assert ids.tolist() == [[0], [2]]
    np.testing.assert_allclose(distances[:, 0] * 6371, [80.6, 22.2], atol=0.1)


@pytest.mark.skipif(not CITIES.exists(), reason="needs the cities data set")
def test_the_nearest_town_to_the_date_line_is_in_fiji(build):
    towns = np.radians(np.load(CITIES)["X"].astype(float))
    distances, _ = build(towns, "haversine").nearest(np.radians([-16.8, -179.99]))
    assert round(distances.item() * 6371) == 79


@pytest.mark.parametrize(
    ("algorithm", "metric", "size"),
    [
        ("tree", "l2", 10_000),
        ("scan", "l2", 10_000),
        ("plain", "l2", 3000),
        ("tree", "haversine", 7000),
    ],
)
def test_a_radius_search_takes_little_more_memory_than_its_result(algorithm, metric, size):
    index = Index(uniform(size, 2), metric, algorithm=algorithm)
    index.within([0, 0], 0.13)  # compiles, outside the measurement
    tracemalloc.start()
    found = index.within(radius=0.13)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(found.indices) > 0.045 * size**2
    assert peak < 1.6 * sum(array.nbytes for array in found)


@pytest.mark.parametrize("p", [1, np.inf])
def test_a_radius_of_minus_zero(p):
    index = Index(GRID, p=p, algorithm="tree")
    for radius in -0.0, np.full(3, -0.0):
        assert_same([index.count(GRID[:3], radius)], [index.count(GRID[:3], 0.0)])


def test_a_huge_weight_on_a_constant_column():
    points, weights = uniform(500, 4) * [0, 1e-10, 1e-10, 1e-10], [1e300, 1, 1, 1]
    index = Index(points, p=1, feature_weights=weights, algorithm="scan")
    assert_same(
        index.nearest(points, 3), oracle.nearest(oracle.minkowski(points, points, 1, weights), 3)
    )


@pytest.mark.parametrize("p", [3, 2.5])
def test_other_powers_give_the_same_bits_on_every_path(p):
    points = np.r_[uniform(300, 3), uniform(300, 3).round(1)]  # rounding decides these near ties
    expected = Index(points, p=p, algorithm="tree").nearest(k=20)
    for algorithm in "plain", "pairwise", "auto":
        assert_same(Index(points, p=p, algorithm=algorithm).nearest(k=20), expected)
    assert_same(Index(sparse.csr_array(points), p=p).nearest(k=20), expected)


def test_an_extreme_query_leaves_other_powers_alone():
    index, queries = Index(uniform(2000, 3) + 1, p=10), uniform(500, 3, 1) + 1
    mixed = np.insert(queries, 7, np.sin(np.pi), axis=0)
    distances, ids = index.nearest(mixed, 2)
    assert_same(index.nearest(queries, 2), [np.delete(part, 7, 0) for part in (distances, ids)])
    assert_same(index.within(mixed, distances[:, 1])[1:], [ids.ravel(), distances.ravel()])


@pytest.mark.parametrize("eligible", [0, 5, 300])
def test_a_selective_mask_gets_a_tree_of_its_own(eligible, monkeypatch):
    points, mask = uniform(40_000, 3).round(1), np.zeros(40_000, bool)
    mask[np.random.default_rng(0).choice(len(mask), eligible, replace=False)] = True
    queries, index = points[:700], Index(points, algorithm="tree")
    matrix = oracle.minkowski(points, queries[:30])
    exclude = np.resize(np.where(mask, matrix, np.inf).argmin(axis=1), len(queries))
    monkeypatch.setattr(TreeEngine, "steps", _unmasked_steps())
    distances, ids = index.nearest(queries, 10, mask=mask, exclude=exclude)
    filters = {"mask": mask, "exclude": exclude[:30]}
    assert_same([distances[:30], ids[:30]], oracle.nearest(matrix, 10, **filters))
    offsets, ids, _ = index.within(queries, 0.3, mask=mask, exclude=exclude)
    assert_same([offsets[:31], ids[: offsets[30]]], oracle.within(matrix, 0.3, **filters)[:2])


def _unmasked_steps(steps=TreeEngine.steps):
    def checked(engine, request, collector):
        assert request.mask is None
        return steps(engine, request, collector)

    return checked


def test_a_k_far_above_n_takes_no_more_memory_than_its_answer():
    index = Index(uniform(10, 200), "cosine")
    index.nearest(uniform(1, 200), 10)
    tracemalloc.start()
    distances, _ = index.nearest(uniform(1, 200), 100_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.isfinite(distances).sum() == 10
    assert peak < 4 * distances.nbytes
