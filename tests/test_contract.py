"""Engine × metric × dtype × query against the oracle.

Each compiled variant costs seconds on a cold cache, so the compiled engines get a covering set.
"""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist

from knear import Index
from tests import oracle
from tests.contract import ALL_KINDS, GRID, check, reported, uniform

pytestmark = pytest.mark.usefixtures("checked_kinds")

INF = np.inf
WEIGHTS = [0.25, 3.0, 0.0, 1e-3, 7.0]
LP_CASES = [
    *(
        ("plain", dtype, columns, {"p": p, **options}, ALL_KINDS)
        for dtype, columns, options in [
            ("f8", 1, {}),
            ("f4", 3, {}),
            ("f8", 5, {"feature_weights": WEIGHTS}),
            ("f4", 2, {"boxsize": [0.75, 0]}),
        ]
        for p in (1, 2, INF)
    ),
    ("pairwise", "f8", 5, {"p": 2, "feature_weights": WEIGHTS, "boxsize": 0.75}, ALL_KINDS),
    ("pairwise", "f4", 3, {"p": 0.5}, ALL_KINDS),
    ("tree", "f8", 3, {"p": 2}, ALL_KINDS),
    ("tree", "f4", 2, {"p": 2}, ("first", "nearest", "within")),
    ("tree", "f8", 5, {"p": 2, "feature_weights": WEIGHTS}, ("nearest", "within")),
    ("tree", "f8", 5, {"p": 1, "feature_weights": WEIGHTS}, ("nearest", "within")),
    ("tree", "f8", 4, {"p": INF}, ("nearest", "within", "count")),
    ("tree", "f8", 3, {"p": 3}, ("nearest", "within")),
    ("tree", "f8", 3, {"p": 2, "boxsize": [0.75, 0, 2]}, ALL_KINDS),
    ("scan", "f8", 20, {"p": 2}, ALL_KINDS),
    ("scan", "f4", 5, {"p": 2, "feature_weights": WEIGHTS}, ("nearest", "within")),
    ("scan", "f8", 5, {"p": 1}, ("nearest", "within")),
    ("scan", "f8", 4, {"p": INF}, ("nearest", "within")),
]


def name(value):
    return "-".join(f"{k}={v}" if k == "p" else k for k, v in value.items())


def each(cases):
    ids = [f"{algorithm}-{dtype}-{d}d-{name(options)}" for algorithm, dtype, d, options, _ in cases]
    return pytest.mark.parametrize("case", cases, ids=ids)


def check_lp(case, points, queries, **more):
    algorithm, dtype, _, options, kinds = case
    points = points.astype(dtype)
    index = Index(points, algorithm=algorithm, **options)
    rows = points if queries is None else queries
    matrix = oracle.minkowski(points, rows, **options)
    if options["p"] not in (1, 2, INF):
        matrix = reported(index, rows, matrix)
    check(index, queries, matrix, kinds, **more)


@each(LP_CASES)
def test_scattered_points(case):
    check_lp(case, uniform(700, case[2]) * 2 - 0.5, uniform(25, case[2], seed=1) * 3 - 1)


@each(LP_CASES)
def test_ties_and_copies_in_a_self_query(case):
    check_lp(case, np.resize(GRID, (90, case[2])) // 2 / 4, None)


@each([case for case in LP_CASES if case[3] == {"p": 2}])
@pytest.mark.parametrize("size", [0, 1, 2, 15, 16, 17, 31, 32, 33, 65, 511, 512, 513, 8193])
def test_sizes_around_leaves_and_boxes(case, size):
    check_lp(case, uniform(size, case[2]), uniform(3, case[2], seed=1), ks=(2, min(size, 600) + 3))


@each(LP_CASES)
def test_no_queries(case):
    check_lp(case, uniform(40, case[2]), uniform(0, case[2]))


def skewed_groups(size, count, seed=0):
    """From half of the points down to one or none."""
    return np.random.default_rng(seed).zipf(1.7, size) % count


@each(LP_CASES)
@pytest.mark.parametrize("is_self_query", [False, True])
def test_groups(case, is_self_query):
    algorithm, dtype, columns, options, kinds = case
    size, count = (150, 4) if is_self_query else (1500, 12)
    points, groups = (uniform(size, columns) * 8 // 1 / 8).astype(dtype), skewed_groups(size, count)
    rows = points if is_self_query else uniform(26, columns, seed=1)
    asked = groups if is_self_query else np.arange(26) % 13
    matrix = oracle.minkowski(points, rows, **options)
    if options["p"] not in (1, 2, INF):
        matrix = reported(Index(points, algorithm="pairwise", **options), rows, matrix)
    matrix[asked[:, None] != groups] = np.nan
    index = Index(points, algorithm=algorithm, groups=groups, **options)
    queries, more = (None, {}) if is_self_query else (rows, {"groups": asked})
    check(index, queries, matrix, kinds, ks=(7,), **more)


@each([case for case in LP_CASES if case[3] == {"p": 2}])
def test_several_excluded_ids(case):
    points, queries = uniform(300, case[2]).astype(case[1]), uniform(9, case[2], seed=1)
    matrix = oracle.minkowski(points, queries)
    lengths = [0, 1, 2, 3, 17, 100, 299, 300, 0]
    exclude = [ids[:length] for ids, length in zip(matrix.argsort(), lengths, strict=True)]
    for row, ids in enumerate(exclude):
        matrix[row, ids] = np.nan
    check(Index(points, algorithm=case[0]), queries, matrix, case[4], ks=(7,), exclude=exclude)


ORDINARY = st.integers(-2, 2).map(float) | st.floats(-4, 4, width=32, allow_subnormal=False)
EXTREME = ORDINARY | st.floats(-1e300, 1e300) | st.floats(-1e-160, 1e-160)


def drawn_rows(data, columns, values, most):
    return data.draw(
        arrays(float, st.tuples(st.integers(1, most), st.just(columns)), elements=values)
    )


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.data(), st.sampled_from(LP_CASES), st.integers(2, 12))
def test_any_ordinary_rows(data, case, k):
    points, queries = (drawn_rows(data, case[2], ORDINARY, most) for most in (70, 4))
    check_lp(case, points, queries, ks=(k,), seed=k)


@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(st.data(), st.sampled_from([1, 2, 2, INF]), st.sampled_from([None, [1e-30, 0, 1e3]]))
def test_any_magnitudes(data, p, weights):
    points, queries = (drawn_rows(data, 3, EXTREME, most) for most in (40, 4))
    case = "plain", "f8", 3, {"p": p, "feature_weights": weights}, ALL_KINDS
    check_lp(case, points, queries, ks=(3,))


VI = np.array([[2.0, 0.9, 0.1], [0.9, 1.0, -0.3], [0.1, -0.3, 4.0]])
EMBEDDED = {
    "cosine": (3, {}),
    "haversine": (2, {}),
    "mahalanobis": (3, {"VI": VI}),
}


def check_embedded(metric, algorithm, points, queries, **more):
    params = EMBEDDED[metric][1]
    rows = points if queries is None else queries
    measured = Index(points, metric, algorithm="pairwise", metric_params=params)
    tolerance = 1e-7 if metric == "haversine" else 1e-15  # the arcsine is coarse at the antipode
    matrix = reported(
        measured, rows, getattr(oracle, metric)(points, rows, **params), atol=tolerance
    )
    check(Index(points, metric, algorithm=algorithm, metric_params=params), queries, matrix, **more)


@pytest.mark.parametrize("metric", EMBEDDED)
@pytest.mark.parametrize("algorithm", ["plain", "tree", "scan"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_changed_coordinates(metric, algorithm, dtype):
    columns = EMBEDDED[metric][0]
    points = (uniform(400, columns) * 3 - 1.5).astype(dtype)
    check_embedded(metric, algorithm, points, uniform(20, columns, seed=1) * 3 - 1.5)
    check_embedded(metric, algorithm, (GRID[:120, :columns] - 1).astype(dtype) / 2, None)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.data(), st.sampled_from(list(EMBEDDED)), st.sampled_from(["plain", "tree"]))
def test_any_rows_in_changed_coordinates(data, metric, algorithm):
    points, queries = (drawn_rows(data, EMBEDDED[metric][0], ORDINARY, n) * 0.39 for n in (70, 4))
    check_embedded(metric, algorithm, points, queries, ks=(3,))


@pytest.mark.parametrize("algorithm", ["plain", "scan"])
@pytest.mark.parametrize(("dtype", "columns"), [("f4", 3), ("f4", 141), ("f8", 20)])
def test_inner_product(algorithm, dtype, columns):
    scattered = uniform(400, columns) * 2 - 0.5, uniform(20, columns, seed=1) * 3 - 1
    for points, queries in scattered, (np.resize(GRID, (90, columns)) - 1, None):
        index = Index(points := points.astype(dtype), "inner_product", algorithm=algorithm)
        check(index, queries, oracle.inner_product(points, points if queries is None else queries))


@pytest.mark.parametrize("metric", ["braycurtis", "canberra", "correlation", "hamming"])
@pytest.mark.parametrize("algorithm", ["auto", "scan"])
def test_scipys_metrics_in_groups(metric, algorithm):
    points, groups = np.resize(GRID, (120, 5)), skewed_groups(120, 3)
    matrix = np.where(groups[:, None] == groups, cdist(points, points, metric), np.nan)
    check(Index(points, metric, algorithm=algorithm, groups=groups), None, matrix, ks=(7,))
