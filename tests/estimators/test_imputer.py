import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import impute

from knear import KNNImputer, learn
from knear.learn import imputation
from tests.learn.oracle import grid


def with_gaps(table, share, seed=0):
    return np.where(np.random.default_rng(seed).random(table.shape) < share, np.nan, table)


def by_definition(table, k):
    filled = table.copy()
    for row, column in np.argwhere(np.isnan(table)):
        squares = np.square(table - table[row])
        with np.errstate(invalid="ignore"):
            distances = np.nansum(squares, axis=1) / (squares == squares).sum(axis=1)
        donors = np.flatnonzero(~np.isnan(distances + table[:, column]))
        nearest = donors[distances[donors].argsort(kind="stable")[:k]]
        filled[row, column] = np.nanmean(table[nearest if len(nearest) else slice(None), column])
    return filled


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize(("share", "k"), [(0.05, 5), (0.6, 3), (0.3, 400)])
def test_equals_scikit_learn_where_no_distances_tie(weights, share, k, monkeypatch):
    monkeypatch.setattr(imputation, "_PAIRS_PER_BLOCK", 20_000)
    table = with_gaps(np.random.default_rng(1).normal(size=(400, 5)), share)
    table[:, 4] = table[:, 3] * 2  # with the same gaps
    ours, theirs = (
        kind(n_neighbors=k, weights=weights, add_indicator=True).fit(table[:300]).transform(table)
        for kind in (KNNImputer, impute.KNNImputer)
    )
    assert_allclose(ours, theirs, atol=1e-9)


@pytest.mark.parametrize("scale", [1e-120, 1, 1e120])
def test_is_exact_beside_a_timestamp_and_gives_ties_to_the_earliest(scale):
    table = np.c_[grid(300), 1.7e15 + np.arange(300) % 40 + 1e13 * (np.arange(300) % 2)]
    table = with_gaps(table, 0.1) * 2.0 ** round(np.log2(scale))
    assert_allclose(KNNImputer(n_neighbors=3).fit_transform(table), by_definition(table, 3), 1e-15)


def test_shared_ties_ignore_the_order_of_the_rows():
    table, order = with_gaps(grid(200), 0.2), np.random.default_rng(0).permutation(200)
    filled = learn.Imputer(table, ties="share").fill(table)
    assert_array_equal(learn.Imputer(table[order], ties="share").fill(table), filled)


def test_feature_weights_choose_the_donors_but_leave_the_values():
    rows = [[0, 5, 10], [4, 0, 20]]
    for weights, expected in ([1, 1, 9], 20), ([9, 1, 9], 10):
        imputer = learn.Imputer(rows, feature_weights=weights)
        assert imputer.fill([[0, 0, np.nan]], k=1).tolist() == [[0, 0, expected]]


@pytest.mark.parametrize("frames", [pd, pl])
def test_frames_keep_their_names_and_the_caller_its_gaps(frames):
    frame = frames.DataFrame({"a": [1.0, 2, 9], "b": [10.0, None, 90], "c": [np.nan] * 3})
    imputer = KNNImputer(n_neighbors=1).set_output(transform="pandas")
    assert imputer.fit_transform(frame).to_dict("list") == {"a": [1, 2, 9], "b": [10, 10, 90]}
    assert np.isnan(frame.to_numpy()[1, 1])
    with pytest.raises(ValueError, match="same order"):
        imputer.transform(frame[["b", "a", "c"]])


@pytest.mark.parametrize("bad", [{"n_neighbors": 0}, {"weights": "gaussian"}, {"metric": "l1"}])
def test_a_bad_parameter_is_named(bad):
    with pytest.raises(ValueError, match=f"^{next(iter(bad))} must"):
        KNNImputer(**bad).fit([[1.0]])
