"""Data frames and series are matched to the points' columns by name."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from knear import Index
from tests.contract import assert_same, uniform

POINTS = uniform(40, 3) * [1, 10, 100]
FRAME, SHUFFLED = pd.DataFrame(POINTS, columns=["x", "y", "z"]), ["z", "x", "y"]


@pytest.mark.parametrize("form", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_queries_in_another_order(form, tmp_path):
    index, expected = Index(form(FRAME)), Index(POINTS).nearest(POINTS, 3)
    index.save(tmp_path / "index")
    copies = Index.load(tmp_path / "index"), pickle.loads(pickle.dumps(index))
    for each in index, index.with_workers(1), index.with_p(1).with_p(2), *copies:
        assert_same(each.nearest(form(FRAME[SHUFFLED]), 3), expected)
    assert index.count(form(FRAME[SHUFFLED]), 0).tolist() == [1] * 40


def test_one_row_as_a_series():
    assert Index(FRAME).ids_within(FRAME[SHUFFLED].iloc[5], 0) == [5]


def test_position_decides_where_one_side_has_no_names():
    unnamed, expected = pd.DataFrame(POINTS), Index(POINTS).nearest(POINTS, 2)
    for points, queries in (FRAME, unnamed), (unnamed, FRAME), (unnamed, unnamed[[2, 0, 1]]):
        assert_same(Index(points).nearest(queries, 2), expected)


@pytest.mark.parametrize(
    ("names", "message"),
    [("xyw", "lacks column 'z'"), ("xyzw", "has an extra column 'w'"), ("xyzz", "repeats")],
)
def test_other_names_are_refused(names, message):
    with pytest.raises(ValueError, match=f"queries {message}"):
        Index(FRAME).nearest(pd.DataFrame(uniform(2, len(names)), columns=list(names)))


@pytest.mark.parametrize(
    "options",
    [
        lambda frame: {"feature_weights": frame.mean()},
        lambda frame: {"boxsize": frame.mean()},
        lambda frame: {"metric": "seuclidean", "metric_params": {"V": frame.var()}},
        lambda frame: {"metric": "canberra", "metric_params": {"w": frame.mean()}},
        lambda frame: {"metric": "mahalanobis", "metric_params": {"V": frame.cov()}},
    ],
)
def test_options_in_another_order(options):
    found = Index(FRAME, **options(FRAME[SHUFFLED])).nearest(k=3)
    np.testing.assert_allclose(found, Index(POINTS, **options(FRAME)).nearest(k=3), rtol=1e-9)


def test_pandas_missing_value_is_nan_and_errors_name_the_column():
    holed = pd.DataFrame({"a": [1.0, 2, 4], "b": pd.array([3, None, 5], "Int64")})
    expected = Index([[1, 3], [2, np.nan], [4, 5]], "nan_euclidean").nearest(k=2)
    assert_same(Index(holed, "nan_euclidean").nearest(k=2), expected)
    with pytest.raises(ValueError, match="points row 1 holds NaN in column 'b'"):
        Index(holed)
    with pytest.raises(ValueError, match="queries row 1 holds NaN in column 'b'"):
        Index(holed.dropna()).nearest(holed[["b", "a"]])
    with pytest.raises(ValueError, match="points row 0 holds 'red' in column 'c'"):
        Index(holed.assign(c="red"))
