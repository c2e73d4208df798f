"""The engine that builds nothing, and when it gives way to one that does."""

import numpy as np
import pytest

from knear import Index
from knear.search import compile_policy, costs
from tests import oracle
from tests.contract import ALL_KINDS, GRID, assert_same, check, uniform

pytestmark = pytest.mark.usefixtures("checked_kinds")


@pytest.fixture
def always_brute(monkeypatch):
    monkeypatch.setattr(compile_policy, "numpy_seconds", np.inf)
    for setup in "tree_setup", "scan_setup":
        monkeypatch.setattr(costs, setup, lambda *_: np.inf)


@pytest.mark.usefixtures("always_brute")
@pytest.mark.parametrize(
    ("dtype", "options", "kinds"),
    [
        ("f8", {}, ALL_KINDS),
        ("f4", {"p": 1, "feature_weights": [2, 0, 0.5], "boxsize": [4, 0, 5]}, ("nearest",)),
    ],
)
@pytest.mark.parametrize("size", [1, 15, 16, 17, 250])
def test_every_kind_of_query(dtype, options, kinds, size):
    for points in GRID[:size].astype(dtype), uniform(size, 3).astype(dtype):
        index = Index(points, **options)
        check(index, GRID[-9:], oracle.minkowski(points, GRID[-9:], **options), kinds)
        check(index, None, oracle.minkowski(points, points, **options), kinds)
        assert not index._searcher.store.has_tree


@pytest.mark.usefixtures("always_brute")
def test_queries_shared_among_threads():
    points, queries = uniform(9000, 40), uniform(37, 40, 1)
    check(Index(points, workers=3), queries, oracle.minkowski(points, queries))


@pytest.mark.usefixtures("always_brute")
@pytest.mark.parametrize("columns", [7, 8, 9, 64, 65, 139])
@pytest.mark.parametrize(("dtype", "p"), [("f8", 2), ("f4", 1)])
def test_columns_fold_in_order_across_windows_and_strips(columns, dtype, p):
    points, queries = uniform(50, columns).astype(dtype), uniform(3, columns, 1)
    options = {} if p == 2 else {"p": p, "feature_weights": queries[0], "boxsize": 1}
    expected = oracle.nearest(oracle.minkowski(points, queries, **options), 50)
    assert_same(Index(points, **options).nearest(queries, 50), expected)


def test_another_power_gives_the_same_bits_before_and_after_the_tree(monkeypatch):
    monkeypatch.setattr(compile_policy, "numpy_seconds", np.inf)
    points, queries = uniform(200, 3), uniform(2, 3, 1)
    index = Index(points, p=2.5)
    first = index.nearest(queries, 5)
    assert not index._searcher.store.has_tree
    index.nearest(points, 5)
    assert index._searcher.store.has_tree
    assert_same(index.nearest(queries, 5), first)
