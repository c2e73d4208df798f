"""The engine that builds nothing, and when it gives way to one that does."""

import numpy as np
import pytest

from knear import Index
from knear.engines import costs, patience
from knear.engines.choice import Choice
from knear.engines.direct import DirectEngine
from knear.engines.scan import ScanEngine
from knear.engines.store import Store
from knear.engines.tree import TreeEngine
from knear.metrics.lp import Euclidean, Lp
from knear.search.protocol import Request
from tests import oracle
from tests.contract import ALL_KINDS, GRID, assert_same, check, uniform

pytestmark = pytest.mark.usefixtures("checked_kinds")


@pytest.fixture
def always_direct(monkeypatch):
    monkeypatch.setattr(patience, "_spent", np.inf)
    for setup in "tree_setup", "scan_setup":
        monkeypatch.setattr(costs, setup, lambda *_: np.inf)


@pytest.mark.usefixtures("always_direct")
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
        assert not index._space.engine._store.has_tree


@pytest.mark.usefixtures("always_direct")
def test_queries_shared_among_threads():
    points, queries = uniform(9000, 40), uniform(37, 40, 1)
    check(Index(points, workers=3), queries, oracle.minkowski(points, queries))


@pytest.mark.usefixtures("always_direct")
@pytest.mark.parametrize("columns", [7, 8, 9, 64, 65, 139])
@pytest.mark.parametrize(("dtype", "p"), [("f8", 2), ("f4", 1)])
def test_columns_fold_in_order_across_windows_and_strips(columns, dtype, p):
    points, queries = uniform(50, columns).astype(dtype), uniform(3, columns, 1)
    options = {} if p == 2 else {"p": p, "feature_weights": queries[0], "boxsize": 1}
    expected = oracle.nearest(oracle.minkowski(points, queries, **options), 50)
    assert_same(Index(points, **options).nearest(queries, 50), expected)


@pytest.mark.parametrize(
    ("size", "columns", "later"), [(200, 3, TreeEngine), (20_000, 64, ScanEngine)]
)
def test_an_engine_is_set_up_once_the_queries_would_have_paid_for_it(size, columns, later):
    points = uniform(size, columns)
    choice = Choice(Store(points, size, columns), Lp(Euclidean()), "auto")
    engines = [type(choice.engine_for(Request(points[:1]), 5)) for _ in range(40)]
    assert (engines[0], engines[-1]) == (DirectEngine, later)


def test_another_power_gives_the_same_bits_before_and_after_the_tree():
    points, queries = uniform(200, 3), uniform(2, 3, 1)
    index = Index(points, p=2.5)
    first = index.nearest(queries, 5)
    assert not index._space.engine._store.has_tree
    index.nearest(points, 5)
    assert index._space.engine._store.has_tree
    assert_same(index.nearest(queries, 5), first)
