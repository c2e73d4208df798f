"""The planner on stated facts, and the facts that a searcher states for real data."""

import numpy as np
import pytest

from knear import Index
from knear.search import compile_policy, searcher
from knear.search.costs import Processor
from knear.search.planner import NO_KERNELS, Facts, Probe, plan
from knear.settings import Settings, checked, metric_class
from tests.contract import uniform

WARM = {"numpy_seconds": np.inf, "processor": Processor(8, True)}


def planned(size, dimensions, queries=None, k=10, options=(), **facts):
    given = Settings("minkowski", 2, None, None, None, "auto", "cpu", 1)._replace(**dict(options))
    settings = checked(given, no_points := np.empty((0, dimensions)))
    metric = metric_class(settings)(settings, no_points)
    return plan(Facts(metric, size, dimensions, queries, k, **facts))


@pytest.mark.parametrize(
    ("options", "facts", "engine"),
    [
        ({}, {}, "tree"),
        ({}, {"is_sparse": True}, "sparse"),
        ({}, {"in_range": False}, "rescaled"),
        ({}, {"masked": 999_000}, "subset"),
        ({}, {"masked": 1000}, "tree"),
        ({"metric": "cosine"}, {}, "proxy"),
        ({"metric": "cosine", "algorithm": "pairwise"}, {}, "numpy"),
        ({"metric": "dice", "algorithm": "tree"}, {}, "numpy"),
        ({"metric": "correlation"}, {}, "proxy"),
        ({"metric": "canberra"}, {}, "blocks"),
        ({"metric": "braycurtis"}, {"in_range": False}, "numpy"),
        ({"algorithm": "plain"}, {"in_range": False}, "numpy"),
        ({"algorithm": "scan"}, {}, "scan"),
        ({"algorithm": "scan", "boxsize": 1}, {}, "tree"),
        ({"device": "cuda"}, {}, "gpu tree"),
        ({"device": "cuda", "algorithm": "scan"}, {}, "gpu scan"),
        ({"device": "cuda"}, {"k": 0}, "tree"),
        ({"device": "cuda", "p": 3}, {}, "tree"),
    ],
)
def test_the_first_rule_that_applies_decides(options, facts, engine):
    assert planned(10**6, 3, 10**4, options=options, **facts).engine == engine


@pytest.mark.parametrize("p", [1, 2, 2.5, 3, np.inf])
def test_small_work_goes_to_numpy_then_to_cached_kernels_and_only_then_compiles(p):
    def small(**facts):
        return planned(344, 7, 344, options={"p": p}, **facts)

    assert str(small()) == "numpy: too little work so far to load the kernels"
    for facts in {"numpy_seconds": 1.0}, {"processor": Processor()}:
        assert small(**facts).engine != "numpy"
        assert not small(**facts).may_compile
        assert small(**facts, lacks_kernels=True).engine == "numpy"
    assert small(numpy_seconds=3.0).may_compile


def test_announcing_small_work_compiles_nothing(monkeypatch):
    monkeypatch.setattr(compile_policy, "numpy_seconds", 0.0)
    compile_policy.expect_work(100 * 344, 344, 7)
    assert compile_policy.numpy_seconds == 0
    compile_policy.expect_work(10**5, 10**5, 7)
    assert planned(10, 2, 1, numpy_seconds=compile_policy.numpy_seconds).engine != "numpy"


def test_only_many_points_in_few_dimensions_get_a_tree_before_any_query():
    shapes = (10**6, 3), (10**4, 3), (10**6, 64), (1000, 3)
    assert [planned(*shape).engine for shape in shapes] == ["tree", *["nothing"] * 3]
    assert [planned(*shape, **WARM).engine for shape in shapes] == ["tree"] * 2 + ["nothing"] * 2


def test_in_many_dimensions_only_much_scanning_compiles_the_tree():
    first = planned(20_000, 64, 2000)
    assert (first.engine, first.may_compile) == ("probe", False)
    second = planned(20_000, 64, 2000, probe=NO_KERNELS)
    assert (second.engine, second.may_compile, second.numpy_seconds > 0) == ("scan", True, True)
    for queries, spent in (200_000, 0.0), (2000, 3.0):
        later = planned(20_000, 64, queries, probe=NO_KERNELS, numpy_seconds=spent)
        assert (later.engine, later.may_compile) == ("probe", True)


def test_a_probe_decides_between_tree_and_scan():
    probes = None, Probe(20, True), Probe(20, False), Probe(3000, True)
    engines = [planned(10**5, 32, 10**4, probe=probe, **WARM).engine for probe in probes]
    assert engines == ["probe", "probe", "tree", "scan"]


@pytest.fixture
def engines(monkeypatch):
    """Those that the plans have named so far."""
    named = []

    def recorded(facts):
        named.append((chosen := plan(facts)).engine)
        return chosen

    monkeypatch.setattr(compile_policy, "numpy_seconds", np.inf)
    monkeypatch.setattr(searcher, "plan", recorded)
    return named


@pytest.mark.parametrize(
    ("rank", "columns", "best"), [(2, 64, "tree"), (64, 64, "scan"), (12, 12, "scan")]
)
def test_the_choice_follows_the_data_rather_than_its_columns(engines, rank, columns, best):
    rng = np.random.default_rng(0)
    points = rng.standard_normal((20_000, rank)) @ np.linalg.qr(rng.random((columns, rank)))[0].T
    Index(points).nearest(points[:2000], 10)
    assert engines[-1] == best


@pytest.mark.parametrize(("size", "columns", "later"), [(200, 3, "tree"), (20_000, 64, "scan")])
def test_an_engine_is_set_up_once_the_queries_would_have_paid_for_it(engines, size, columns, later):
    index = Index(points := uniform(size, columns))
    for row in range(150):
        index.nearest(points[row], 5)
    assert (engines[1], engines[-1]) == ("brute", later)


def test_a_large_share_of_few_points_is_measured_with_no_prefilter(engines):
    Index(points := uniform(300, 1000)).nearest(points, 50)
    assert engines[-1] == "brute"


def test_a_final_plan_is_not_made_again(engines):
    index = Index(points := uniform(200, 3), algorithm="tree")
    for rows in 5, 5, 1, 6:
        index.nearest(points[:rows], 5)
    assert engines == ["tree"] * 3  # at the build, and for each batch larger than any before


@pytest.mark.parametrize(
    ("metric", "queries", "facts", "engine"),
    [
        ("cosine", 1000, {}, "scan"),
        ("cosine", 10**5, {}, "rotated scan"),
        ("euclidean", 10**5, {}, "rotated scan"),
        ("euclidean", 1000, {"built": {"scan"}, "missed_savings": 1e9}, "rotated scan"),
        ("euclidean", 1, {"built": {"rotated scan"}, "missed_savings": 1e9}, "rotated scan"),
        ("manhattan", 10**5, {}, "scan"),
        ("inner_product", 10**5, {}, "scan"),
        ("cosine", 10**5, {"probe": Probe(3, False)}, "proxy"),
    ],
)
def test_wide_points_are_rotated_once_that_repays_itself(metric, queries, facts, engine):
    facts = {"probe": Probe(3000, False), **WARM, **facts}
    assert planned(10**5, 384, queries, options={"metric": metric}, **facts).engine == engine
