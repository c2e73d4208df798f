from collections import deque
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from knear import Index, KDTree, memory
from tests.contract import assert_same, uniform

POINTS = uniform(10, 2)
BAD_ROWS = [
    ([[0, 0], [np.nan, 0]], "row 1 holds NaN"),
    (np.array([[0, 0], [0, 1], [0, -np.inf]], np.float32), "row 2 holds infinity"),
    ([[0, 2e300]], r"row 0 holds 2e\+300"),
    (sparse.csr_array([[0, 0], [0, np.nan]]), "row 1 holds NaN"),
    ([[1j, 0]], "must hold real numbers, not complex"),
    ([["1", "2"]], "must hold real numbers, not text"),
    (np.zeros((1, 2), "datetime64[s]"), "must hold real numbers, not datetime"),
    ([[0, 0], [None, 1]], "row 1 holds None"),
    (pd.DataFrame({"a": [1, 2], "b": [3, "4"]}), "row 1 holds '4'"),
    (pd.DataFrame({"a": [1, 2], "b": pd.array([3, None], "Int64")}), "row 1 holds (<NA>|NaN)"),
    (np.ma.array([[0, 0], [1, 1]], mask=[[0, 0], [0, 1]]), "row 1 holds a masked value"),
    (17 * 10**17 + np.array([[0, 0], [40, 0], [100, 0]]), "row 1 holds 1700000000000000040"),
    ([[0.5, 0], [0.5, 2**60 + 1]], "row 1 holds 1152921504606846977"),
    (pd.DataFrame({"x": 0.5, "t": [2**60, 2**60 + 1]}), "row 1 holds 1152921504606846977"),
    ([[0, 10**30 + 1]], "row 0 holds .* cannot tell apart"),
    ([[0, 10**400]], "holds a number too large"),
    ([[0, 0], [1]], "must have rows of equal length"),
    (np.zeros((2, 2, 2)), "must have shape"),
    ([1, 2, 3], "must have shape"),
]


@pytest.mark.parametrize(("rows", "message"), BAD_ROWS)
def test_bad_rows_are_refused_as_points_and_as_queries(rows, message):
    with pytest.raises(ValueError, match=f"points {message}"):
        Index(rows)
    for index in Index(POINTS), Index(POINTS, "cosine"), Index(sparse.csr_array(POINTS)):
        with pytest.raises(ValueError, match=f"queries {message}"):
            index.nearest(rows)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"p": 0.5}, "p must be"),
        ({"p": np.nan}, "p must be"),
        ({"p": "2"}, "p must be"),
        ({"p": 0, "algorithm": "pairwise"}, "p must be"),
        ({"metric": "euclid"}, "metric must be one of .*euclidean"),
        ({"algorithm": "kd"}, "algorithm must be one of"),
        ({"device": "tpu"}, "device must be one of"),
        ({"workers": 0}, "workers"),
        ({"workers": 1.5}, "workers"),
        ({"feature_weights": [1, -1]}, "feature_weights must be zero or more"),
        ({"feature_weights": [1, np.nan]}, "feature_weights must be zero or more"),
        ({"feature_weights": [1, np.inf]}, "feature_weights must be finite"),
        ({"feature_weights": [1, 2, 3]}, r"one per column \(2\)"),
        ({"feature_weights": [1, 2], "metric_params": {"w": [1, 2]}}, "conflicts"),
        ({"boxsize": -1}, "boxsize must be zero or more"),
        ({"metric": "cosine", "boxsize": 1}, "need an Lp distance"),
        ({"metric_params": {"VI": 1}}, "metric_params holds {'VI'}"),
        ({"metric_params": [1]}, "metric_params must be a dict"),
        ({"metric": "mahalanobis", "metric_params": {"VI": np.eye(3)}}, r"shape \(2, 2\)"),
        ({"metric": "mahalanobis", "metric_params": {"V": np.ones((2, 2))}}, "singular"),
        ({"metric": "seuclidean", "metric_params": {"V": [1, 0]}}, "column 1 has a variance"),
        ({"metric": "precomputed"}, "must be square"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        Index(POINTS, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        *(
            (lambda i, k=k: i.nearest(POINTS, k), "k must be")
            for k in (0, -1, 1.0, [0], True, None)
        ),
        (lambda index: index.nearest(POINTS, 10**15), "k is too large"),
        (lambda index: index.nearest(POINTS[:0], 10**30), "k is too large"),
        (lambda index: index.nearest(uniform(4, 3)), r"shape \(rows, 2\).*not \(4, 3\)"),
        (lambda index: index.nearest(POINTS, max_distance=np.nan), "max_distance must be zero"),
        (lambda index: index.within(POINTS), "radius is required"),
        (lambda index: index.within(POINTS, -1), "radius must be zero or more"),
        (lambda index: index.count(POINTS, [1, 2]), r"radius .* one per query \(10\)"),
        (lambda index: index.nearest(mask=[True]), r"one boolean per point \(10\)"),
        (lambda index: index.nearest(mask=np.arange(10)), "one boolean per point"),
        (lambda index: index.nearest(POINTS, exclude=[1]), r"one integer id per query \(10\)"),
        (lambda index: index.nearest([0, 0], exclude=[0.5]), "one integer id per query"),
        (lambda index: index.nearest([0, 0], exclude=11), "exclude must hold ids below 10"),
        (lambda index: index.nearest(exclude=np.arange(10)), "exclude needs queries"),
        (lambda index: index.with_p(0.9), "p must be"),
        (lambda _: Index(POINTS, "cosine").with_p(1), "Lp distances only"),
        (lambda index: index.pairs([1.0, 2.0]), "radius must be one number"),
        (lambda _: Index(np.empty((3, 0))), "at least one column"),
        (lambda _: Index(np.broadcast_to(0.0, (2**31 - 64, 1))), "limit is 2,147,483,583"),
        (lambda _: Index([[1e300]], p=1, feature_weights=1e10), "could overflow"),
        (lambda _: Index([[1]], p=1, feature_weights=1e10).nearest([1e300]), "could overflow"),
    ],
)
def test_bad_calls(call, message):
    with pytest.raises(ValueError, match=message):
        call(Index(POINTS))


@pytest.mark.parametrize("radius", [0.3, 2.0])
def test_a_radius_result_beyond_memory_is_refused_and_a_smaller_one_is_not(monkeypatch, radius):
    monkeypatch.setattr(memory, "limit", lambda wanted: 5000 * 16)
    index = Index(uniform(200, 2))
    total = index.count(radius=radius).sum()
    with pytest.raises(ValueError, match=f"radius is too large: about {total:,} neighbours"):
        index.within(radius=radius)
    with pytest.raises(ValueError, match="radius is too large"):
        KDTree(index.points).query_pairs(radius)
    assert len(index.within(radius=0.2).indices) == index.count(radius=0.2).sum() > 4000


@pytest.mark.parametrize(
    ("dtype", "stored"),
    [("?", "f4"), ("u1", "f4"), ("i2", "f4"), ("f2", "f4"), (">f4", "f4"), ("i4", "f8")],
)
def test_points_are_stored_as_narrow_as_is_exact(dtype, stored):
    points = np.array([[0, 1], [1, 1]], dtype)
    np.testing.assert_array_equal(Index(points).points, points.astype(stored), strict=True)


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        pd.DataFrame,
        np.ma.array,
        lambda rows: rows.astype(">f8"),
        lambda rows: rows.repeat(2, axis=1)[:, ::2],
        lambda rows: np.frombuffer(b"\0" + rows.tobytes(), offset=1).reshape(rows.shape),
        lambda rows: [[Decimal(value) for value in row] for row in rows],
    ],
)
def test_any_container_gives_the_same_answer(convert):
    expected = Index(POINTS).nearest(POINTS, 3)
    assert_same(Index(convert(POINTS), algorithm="tree").nearest(convert(POINTS), 3), expected)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_integers_that_a_frame_would_round_are_refused(frame):
    with pytest.raises(ValueError, match="cannot tell apart"):
        KDTree(frame({"x": [0.5, 0.5], "t": [2**60, 2**60 + 1]}))
    assert KDTree(frame({"x": [0.5, 1e18], "t": [2**60, 0]})).n == 2


def test_large_integers_beside_a_gap_or_in_any_sequence_are_refused():
    for rows in pl.DataFrame({"t": [2**60 + 1, None], "x": [0.5, 1]}), deque([[2**60 + 1, 0.5]]):
        with pytest.raises(ValueError, match="cannot tell apart"):
            Index(rows, "nan_euclidean")
    assert len(Index(pa.record_batch({"x": [1e18, 1.0], "y": [0.0, 1.0]}))) == 2


def test_large_integers_that_float64_holds_are_accepted():
    assert Index([[2**60], [2**60 + 256]]).nearest().distances.tolist() == [[256], [256]]
