"""The scan along principal axes, and its shortcut for self-queries."""

import numpy as np
import pytest

from knear import Index
from knear.search import compile_policy, costs
from knear.search.scan import axes, rotated
from knear.search.scan.engine import ScanEngine
from knear.search.scan.frames import Frame
from tests import oracle
from tests.contract import assert_same, check

pytestmark = pytest.mark.usefixtures("checked_kinds")

rng = np.random.default_rng(0)
NORMAL = rng.standard_normal((730, 150))
FALLING = NORMAL / np.arange(1, 151) ** 0.7 @ np.linalg.qr(NORMAL[:150])[0]
ROW = np.arange(len(NORMAL))[:, None]
SHAPES = {
    "falling": FALLING,
    "far from the origin": FALLING + 1.7e9,
    "tiny": FALLING * 1e-60,
    "outliers": FALLING * np.where(ROW % 100, 1, 10.0 ** (ROW / 20)),
    "zero vectors": FALLING * (ROW % 40 > 0),
    "many copies": FALLING[np.where(ROW[:, 0] % 4, ROW[:, 0], 0)],
    "far clusters": FALLING + 1e4 * NORMAL[ROW[:, 0] % 3] * (ROW % 9 < 4),
    "ties": np.round(NORMAL / np.arange(1, 151)),
}


@pytest.fixture(autouse=True)
def many_runs(monkeypatch):
    monkeypatch.setattr(axes, "POINTS_PER_CLUSTER", 100)
    monkeypatch.setattr(rotated, "LONGEST_RUN", 3)


@pytest.fixture
def always_rotates(monkeypatch):
    monkeypatch.setattr(compile_policy, "numpy_seconds", np.inf)
    monkeypatch.setattr(costs, "may_rotate", lambda *_: True)
    for name in "rotated_scan", "rotated_setup":
        monkeypatch.setattr(costs, name, lambda *_: 0)
    monkeypatch.setattr(ScanEngine, "survivors", lambda *_: 0)  # however badly that filters


def measured(points, name):
    return Index(points, name, algorithm="pairwise")._searcher.metric.to_all(points)


@pytest.mark.usefixtures("always_rotates")
@pytest.mark.parametrize("name", ["euclidean", "cosine"])
@pytest.mark.parametrize("shape", SHAPES)
def test_no_neighbour_is_filtered_out(shape, name):
    queries, points = np.split(SHAPES[shape], [30])
    queries = np.r_[queries, points[:3], 30 * points[:3], NORMAL[:2] * [[0], [1e25]]]
    index, distances = Index(points, name), measured(points, name)
    for asked, own in (queries, None), (points, np.arange(len(points))):
        expected = oracle.nearest(distances(asked), 10, exclude=own)
        for radii in np.inf, expected[0][:, -1].copy():
            assert_same(index.nearest(asked, 10, max_distance=radii, exclude=own), expected)
    assert isinstance(index._searcher._engines["rotated scan"]._usual, rotated.RotatedPoints)


@pytest.mark.usefixtures("always_rotates")
def test_every_kind_of_query():
    points = FALLING[:330]
    index = Index(points, workers=2)
    check(index, FALLING[-9:], oracle.minkowski(points, FALLING[-9:]), ks=(7, 340))
    check(index, None, oracle.minkowski(points, points), ("first", "nearest"), ks=(7,))


@pytest.mark.usefixtures("always_rotates")
@pytest.mark.parametrize(("stored", "asked"), [("f8", "f8"), ("f4", "f8"), ("i2", "i2")])
def test_a_self_query_filters_each_pair_once_and_closely(stored, asked, monkeypatch):
    monkeypatch.delattr(rotated.RotatedPoints, "fill")
    points = (FALLING * 1000).astype(stored)
    expected = oracle.nearest(oracle.minkowski(points, points), 5)
    assert_same(Index(points).nearest(points.astype(asked), 5), expected)


@pytest.mark.usefixtures("always_rotates")
def test_queries_that_differ_from_the_points_in_one_cell_are_not_taken_for_them():
    queries = FALLING.copy()
    queries[-1, -1] += 1
    expected = oracle.nearest(oracle.minkowski(FALLING, queries), 5)
    assert_same(Index(FALLING).nearest(queries, 5), expected)


@pytest.mark.parametrize("shape", ["falling", "outliers", "far clusters", "ties"])
def test_each_stage_bounds_every_distance_from_below(shape):
    points = SHAPES[shape]
    frame = Frame(points, Index(points)._searcher.metric.columnwise)
    found = axes.principal_axes(points, frame)
    codes = rotated.RotatedPoints(points, frame, found, 1)._encode(frame.points(points))[0]
    true = frame.radii(oracle.minkowski(points, points)) ** 2
    sums = np.add.outer(codes.squares, codes.squares, dtype=float)
    parts = np.split(codes.words.view(f"i{rotated._BITS // 8}"), found.ends[:-1], axis=1)
    for part, steps, rests in zip(parts, codes.steps.T, codes.rests.T.astype(float), strict=True):
        coded = part * steps[:, None].astype(float)
        sums -= 2 * coded @ coded.T
        assert (sums - np.outer(rests, rests) <= true).all()
    assert np.median((true - sums + np.outer(rests, rests)) / np.median(true)) < 0.1


def test_the_rotation_keeps_within_its_stated_error():
    frame = Frame(FALLING, lp := Index(FALLING)._searcher.metric.columnwise)
    found, framed = axes.principal_axes(FALLING, frame), frame.points(FALLING)
    left, _, right = np.linalg.svd(np.hstack(found.matrix)[:, :150].astype(float))
    rows = (framed.rows - framed.centre) * framed.scales - found.mean
    errors = np.linalg.norm(found.apply(framed)[0][:, :150] - rows @ left @ right, axis=1)
    assert (errors <= found.rounding * np.linalg.norm(rows, axis=1)).all()
    assert axes.principal_axes(NORMAL, Frame(NORMAL, lp)) is None
