"""Groups and lists of excluded ids. The contract suite runs both on each Lp engine."""

import datetime
import pickle
import uuid
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist, cityblock

from knear import Index, archive
from knear.search import compile_policy
from tests import oracle
from tests.contract import assert_same, check, uniform
from tests.test_index import POINTS, QUERIES, VARIETIES

LABELS = np.array(["a", "b", "a", "c", "a"] * 20)
ASKED = ["a", "b", "c", "unknown", "a", "a", "b", "c", "c"]
FIXTURE = Path(__file__).parent / "saved" / "groups-2.knear"


def own_matrix(index, queries):
    distances, ids = index.nearest(queries, len(index) + 1)
    matrix = np.full((len(ids), len(index) + 1), np.nan)
    np.put_along_axis(matrix, ids, distances, axis=1)
    return matrix[:, :-1]


def within_groups(matrix, asked, labels):
    return np.where(np.asarray(asked)[:, None] == labels, matrix, np.nan)


@pytest.mark.parametrize("variety", VARIETIES)
def test_every_variety_keeps_its_groups_when_saved_or_pickled(variety, tmp_path):
    points, options = VARIETIES[variety]
    labels, whole = LABELS[: points.shape[0]], Index(points, **options)
    index = Index(points, **options, groups=labels)
    check(index, None, within_groups(own_matrix(whole, points), labels, labels), ks=(3,))
    matrix = within_groups(own_matrix(whole, QUERIES), ASKED, labels)
    index.save(tmp_path / "index")
    for twin in index, Index.load(tmp_path / "index"), pickle.loads(pickle.dumps(index)):
        check(twin, QUERIES, matrix, ks=(3,), groups=ASKED)


@pytest.mark.parametrize(
    "metric", ["inner_product", "correlation", "hamming", "jaccard", "haversine", cityblock]
)
def test_other_metrics(metric):
    points, queries = (rows[:, : 2 if metric == "haversine" else 3] for rows in (POINTS, QUERIES))
    matrix = own_matrix(Index(points.round(1), metric, algorithm="pairwise"), queries.round(1))
    index = Index(points.round(1), metric, groups=LABELS)
    check(index, queries.round(1), within_groups(matrix, ASKED, LABELS), ks=(3,), groups=ASKED)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_precomputed_distances(form):
    index = Index(form(cdist(POINTS, POINTS) + 1), "precomputed", groups=LABELS)
    matrix = cdist(QUERIES, POINTS)
    check(index, matrix, within_groups(matrix, ASKED, LABELS), ks=(3,), groups=ASKED)


def test_copies_in_other_groups_do_not_stand_in_under_cosine():
    points, groups = np.ones((600, 3)), np.arange(600) % 2
    ids = Index(points, "cosine", algorithm="tree", groups=groups).nearest(k=2).indices
    assert ids[-2:].tolist() == [[0, 2], [1, 3]]


@pytest.mark.parametrize("columns", [3, 20])
def test_a_large_group_among_thousands_of_small_ones(columns, monkeypatch):
    monkeypatch.setattr(compile_policy, "numpy_seconds", np.inf)
    rng, points = np.random.default_rng(0), uniform(20_000, columns)
    groups = rng.integers(3000, size=len(points)) * (rng.random(len(points)) < 0.5)
    queries, asked = uniform(12, columns, seed=1), np.r_[groups[:10], 2999, -1]
    index, matrix = Index(points, groups=groups), oracle.minkowski(points, queries)
    matrix = within_groups(matrix, asked, groups)
    assert_same(index.nearest(queries, 9, groups=asked), oracle.nearest(matrix, 9))
    assert_same([index.count(queries, 1.5, groups=asked)], [oracle.count(matrix, 1.5)])


def test_a_mask_that_leaves_few_points_keeps_their_groups():
    points, queries, groups = uniform(20_000, 3), uniform(2000, 3, seed=1), np.arange(20_000) % 3
    mask = np.arange(20_000) < 30
    found = Index(points, algorithm="tree", groups=groups).nearest(
        queries, 2, mask=mask, groups=groups[:2000]
    )
    matrix = within_groups(oracle.minkowski(points[:30], queries), groups[:2000], groups[:30])
    assert_same(found, oracle.nearest(matrix, 2))


DAYS = np.array(["2024-01-01", "2024-01-02", "2024-01-01"], "M8[D]")


@pytest.mark.parametrize(
    ("labels", "second"),
    [
        (np.array([-1, 0, -1], "i1"), [0.0]),
        (np.array([2**63 - 1, -(2**63), 2**63 - 1]), np.array([-(2**63)])),
        (np.array([2**64 - 1, 2**64 - 2, 2**64 - 1], "u8"), [2**64 - 2]),
        (np.array([False, True, False]), True),
        ([1, "1", 1.0], "1"),
        (pd.Series(["x", "y", "x"], dtype="category"), np.array(["y"])),
        (DAYS.astype("M8[ns]"), datetime.date(2024, 1, 2)),
        (pd.Series(DAYS).dt.tz_localize("UTC"), [pd.Timestamp("2024-01-02 01:00+01:00")]),
        (pd.DataFrame({"shop": ["x", "x", "x"], "day": [1, 2, 1]}), [("x", 2)]),
    ],
)
def test_labels_of_any_type(labels, second, tmp_path):
    (index := Index([[0], [1], [2]], groups=labels)).save(tmp_path / "index")
    for twin in index, Index.load(tmp_path / "index"):
        assert twin.nearest().indices.tolist() == [[2], [3], [0]]
        assert twin.ids_within([0], 9, groups=second) == [1]
        assert twin.count([[0], [0]], 9, groups=np.array([-7, 7])).tolist() == [0, 0]


def test_labels_that_a_file_cannot_hold_still_pickle(tmp_path):
    index = Index([[0], [1]], groups=[uuid.UUID(int=0), uuid.UUID(int=1)])
    assert pickle.loads(pickle.dumps(index)).ids_within([0], 9, groups=uuid.UUID(int=1)) == [1]
    with pytest.raises(ValueError, match="only if their labels are text"):
        index.save(tmp_path / "index")


def test_the_index_owns_its_groups():
    index = Index([[0], [1], [2]], groups=(groups := np.array([0, 1, 0])))
    groups[:] = 1
    assert index.with_p(1).pairs(9).tolist() == [[0, 2]]


def test_a_file_of_format_2_opens_and_is_new_to_a_reader_of_format_1(tmp_path):
    """Written by `Index(POINTS, algorithm="tree", groups=LABELS).save`. It never changes."""
    matrix = within_groups(oracle.minkowski(POINTS, QUERIES), ASKED, LABELS)
    check(Index.load(FIXTURE), QUERIES, matrix, ks=(3,), groups=ASKED)
    Index(POINTS, groups=LABELS).save(tmp_path / "index")
    with pytest.raises(ValueError, match="newer knear"):
        archive.load(tmp_path / "index", "index", 1)


def test_a_saved_tree_whose_groups_are_mixed_is_refused(tmp_path):
    saved = archive.load(FIXTURE, "index", 2)
    mixed = {**saved.arrays, "groups": np.roll(saved.arrays["groups"], 1)}
    archive.save(tmp_path / "index", saved._replace(arrays=mixed))
    with pytest.raises(ValueError, match="damaged"):
        Index.load(tmp_path / "index")


@pytest.mark.parametrize(
    "exclude",
    [
        [[0, 1], [3]],
        [{0, 1}, (3, 3, -1, 4)],
        np.array([[1, 0], [3, -1]]),
        pd.Series([np.array([0, 1]), [3]]),
    ],
)
def test_forms_of_several_excluded_ids(exclude):
    index = Index([[0], [1], [2], [3]], groups=[0, 0, 0, 0])
    found = index.nearest([[0], [3]], 3, exclude=exclude, groups=0)
    assert found.indices.tolist() == [[2, 3, 4], [2, 1, 0]]


GROUPED, WHOLE = Index(POINTS, groups=LABELS), Index(POINTS)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Index(POINTS, groups=[1]), r"one label per point \(100\), not 1"),
        (lambda: Index(POINTS, groups="a"), "one label per point"),
        (lambda: Index(POINTS[:2], groups=["a", None]), "row 1 has a missing label"),
        (lambda: Index(POINTS[:2], groups=np.array([np.nan, 1])), "row 0 has a missing label"),
        (lambda: Index(POINTS[:2], groups=[1, pd.NA]), "row 1 has a missing label"),
        (lambda: Index(POINTS[:2], groups=[[1], [2]]), "hashable labels"),
        (lambda: GROUPED.nearest(QUERIES), "groups is required"),
        (lambda: GROUPED.nearest(QUERIES, groups=["a"]), r"one label per query \(9\)"),
        (lambda: GROUPED.nearest(groups=LABELS), "groups needs queries"),
        (lambda: WHOLE.nearest(QUERIES, groups="a"), "built with groups"),
        (lambda: WHOLE.nearest(QUERIES, exclude=[[1]]), r"one list of ids per query \(9\)"),
        (lambda: WHOLE.nearest(QUERIES[:2], exclude=[[1], 2]), "a list for every query"),
        (lambda: WHOLE.nearest(QUERIES[0], exclude=[[0.5]]), "lists of integer ids"),
        (lambda: WHOLE.nearest(QUERIES[0], exclude=[[1, 101]]), "ids below 100"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
