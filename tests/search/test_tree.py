"""What answers alone do not show: how much of the tree is read, and how large it is."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import knear
from knear.kernels.collectors import Count
from knear.metrics.lp import Lp, norm_for
from knear.search import costs
from knear.search.protocol import Request
from knear.search.store import PointStore
from knear.search.tree import building
from knear.search.tree.engine import TreeEngine
from tests import oracle
from tests.contract import assert_same, check, uniform


def engine_over(points, p=2, threads=1):
    return TreeEngine(PointStore(points), Lp(norm_for(p)), threads)


@pytest.mark.parametrize(("k", "p"), [(1, 2), (5, 2), (100, 2), (5, 2.5)])
@pytest.mark.parametrize("offset", [0, 1e-4])
def test_copies_cost_no_more_than_scattered_points(k, p, offset):
    scattered = uniform(32_000, 3)
    mixed = np.random.default_rng(0).permutation(np.r_[scattered, np.full((32_000, 3), 0.5)])
    among_copies = engine_over(mixed, p).leaves_read(Request(np.full((9, 3), 0.5 + offset)), k)
    assert (
        among_copies <= 4 * engine_over(scattered, p).leaves_read(Request(scattered[:500]), k) + 12
    )


def test_columns_that_are_mostly_zero_prune_as_well_as_one_line():
    lengths, axes = uniform(60_000, 1), np.eye(6)[np.random.default_rng(0).integers(6, size=60_000)]
    points = lengths * axes
    queries, engine = points[:300] * 1.001, engine_over(points)
    assert engine.leaves_read(Request(queries), 10) < 4
    expected = oracle.nearest(oracle.minkowski(points, queries[:20]), 10)
    assert_same(engine.nearest(Request(queries[:20]), 10), expected)


def test_a_leaf_of_copies_settles_a_query():
    points = np.random.default_rng(0).permutation(uniform(30, 3).repeat(640, axis=0))
    assert engine_over(points).leaves_read(Request(points[:100]), 10) < 4


@pytest.mark.parametrize("options", [{}, {"p": 1, "boxsize": 1.0}], ids=["open", "periodic"])
@pytest.mark.parametrize("decimals", [2, 9])
def test_queries_close_together_share_the_upper_levels(options, decimals):
    points = uniform(40_000, 2).round(decimals) % 1
    queries = (uniform(320, 2, 1) * 0.03 + uniform(8, 2, 2).round(1).repeat(40, axis=0) - 0.015) % 1
    index = knear.Index(points, algorithm="tree", workers=1, **options)
    plain = knear.Index(points, algorithm="plain", **options)
    expected = plain.nearest(queries, 32)
    for k in 1, 10, 32:
        assert_same(index.nearest(queries, k), [part[:, :k] for part in expected])
    radii = expected.distances[:, 9].copy()
    assert_same(index.within(queries, radii), plain.within(queries, radii))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("groups", [None, np.arange(700) ** 2 % 11], ids=["whole", "groups"])
def test_own_points_are_read_from_the_leaves(dtype, groups, monkeypatch):
    monkeypatch.setattr(costs, "MANY_OWN_QUERIES", 2)
    monkeypatch.setattr(costs, "WAKING_A_THREAD", 1)
    points = uniform(700, 3).round(1).astype(dtype)
    matrix = oracle.minkowski(points, points)
    if groups is not None:
        matrix[groups[:, None] != groups] = np.nan
    check(knear.Index(points, algorithm="tree", workers=3, groups=groups), None, matrix)


def test_a_saved_leaf_must_keep_its_ids_in_order():
    store = PointStore(uniform(100, 2))
    store.tree(Lp(norm_for(2)), 1)
    saved = store.arrays()
    building.restored_tree(None, *saved.values())
    saved["ids"][1, [3, 4]] = saved["ids"][1, [4, 3]]
    with pytest.raises(ValueError, match="do not form an index"):
        building.restored_tree(None, *saved.values())


def test_count_takes_whole_boxes():
    points, counts = uniform(200_000, 2), np.empty(1, np.int64)
    read = sum(engine_over(points).steps(Request(np.array([[0.5, 0.5]]), 0.45), Count(counts)))
    assert counts[0] == (oracle.minkowski(points, [[0.5, 0.5]]) <= 0.45).sum()
    assert read < counts[0] / 32 / 8


@pytest.mark.parametrize("workers", [1, 3])
def test_pairs_from_many_steps_and_levels(workers):
    index = knear.Index(uniform(20_000, 3).round(2), algorithm="tree", workers=workers)
    offsets, ids, _ = index.within(radius=0.05, sort=False)
    both_ways = np.column_stack([np.arange(20_000).repeat(np.diff(offsets)), ids])
    assert_same([index.pairs(0.05)], [both_ways[both_ways[:, 0] < ids]])


def test_threads_build_the_same_tree():
    points = uniform(160_001, 3).round(2)
    one, three = (engine_over(points, threads=count).tree for count in (1, 3))
    assert_same([one.leaves, one.ids, one.splits], [three.leaves, three.ids, three.splits])


@pytest.mark.parametrize("columns", [1, 3, 8])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_tree_takes_little_more_than_its_points(columns, dtype):
    points = uniform(32 * 1024 + 1, columns).astype(dtype)
    arrays = [field for field in engine_over(points).tree if isinstance(field, np.ndarray)]
    positions = 4 * len(points)  # added by the first search that leaves points out by id
    assert sum(array.nbytes for array in arrays) + positions <= 1.15 * (
        points.nbytes + 8 * len(points)
    )


def test_threads_that_ask_at_once_share_one_tree(monkeypatch):
    points, built, build = uniform(500, 2), [], building.built_tree
    store = PointStore(points)

    def slowly(*arguments):
        built.append(time.sleep(0.05))
        return build(*arguments)

    monkeypatch.setattr(building, "built_tree", slowly)
    with ThreadPoolExecutor(4) as pool:
        trees = list(pool.map(store.tree, [Lp(norm_for(2))] * 4, [1] * 4))
    assert len(built) == len(set(map(id, trees))) == 1
