"""The prefilters' limits on awkward data."""

from unittest.mock import create_autospec

import numpy as np
import pytest

from knear.metrics.lp import Lp, norm_for
from knear.search.brute.engine import BruteEngine
from knear.search.protocol import Request
from knear.search.scan.engine import ScanEngine
from tests import oracle
from tests.contract import assert_same

pytestmark = pytest.mark.usefixtures("checked_kinds")

rng = np.random.default_rng(0)
NORMAL = rng.standard_normal((4050, 48))
SHAPES = {
    "normal": NORMAL,
    "far from the origin": NORMAL + 1.7e9,
    "tiny": NORMAL * 1e-60,
    "far outliers": NORMAL * np.where(np.arange(len(NORMAL)) % 500, 1, 1e40)[:, None],
    "one huge column": NORMAL * np.r_[1000, np.ones(47)],
    "heavy tails": rng.standard_cauchy(NORMAL.shape),
    "sorted along a line": 0.01 * NORMAL + np.linspace(0, 1, len(NORMAL))[:, None],
}
TOO_FINE_TO_SCREEN = {
    "two far clusters": NORMAL + 1e7 * (np.arange(len(NORMAL)) % 2)[:, None],
    "a sphere around the queries": NORMAL / np.linalg.norm(NORMAL, axis=1)[:, None],
    "zeros and ones": (NORMAL > 1.8).astype(float),
}


def spy(method):
    return create_autospec(method, side_effect=method)


@pytest.mark.parametrize("p", [2, 1])
@pytest.mark.parametrize("shape", SHAPES | TOO_FINE_TO_SCREEN)
def test_no_neighbour_is_filtered_out(shape, p):
    queries, points = np.split((SHAPES | TOO_FINE_TO_SCREEN)[shape], [50])
    queries = np.r_[queries, points[:3], np.zeros((1, 48)), np.full((1, 48), 1e25)]
    engine = ScanEngine(points, Lp(norm_for(p)), 2)
    expected = oracle.nearest(oracle.minkowski(points, queries, p), 10)
    assert_same(engine.nearest(Request(queries), 10), expected)
    assert_same(engine.nearest(Request(queries, expected[0][:, -1].copy()), 10), expected)
    if shape in SHAPES:
        assert engine.survivors(10) < len(points) / 7  # one of the eight probes is an outlier


@pytest.mark.parametrize("outlier", [1, 4, 30, 1000])
@pytest.mark.parametrize("distance", [3, 30, 1000])
def test_distant_queries_are_filtered_as_closely_as_near_ones(monkeypatch, distance, outlier):
    queries, points = np.split(NORMAL.copy(), [50])
    points[:9] = outlier * queries[:9]
    engine = ScanEngine(points, Lp(norm_for(2)), 1)
    monkeypatch.delattr(ScanEngine, "_second_attempt")
    for k in 1, 10:
        expected = oracle.nearest(oracle.minkowski(points, distance * queries), k)
        for radii in np.inf, expected[0][:, -1].copy():
            assert_same(engine.nearest(Request(distance * queries, radii), k), expected)


@pytest.mark.parametrize(("k", "is_filtered"), [(60, True), (800, False)])
def test_many_ties_take_a_long_list_or_have_every_point_measured(monkeypatch, k, is_filtered):
    monkeypatch.setattr(BruteEngine, "answer", answer := spy(BruteEngine.answer))
    points = np.eye(32)[rng.integers(32, size=(6000, 4))].reshape(-1, 128)
    queries = np.where(np.arange(40)[:, None] % 3, points[:40], rng.random((40, 128)))
    matrix = oracle.minkowski(points, queries)
    engine, radii = ScanEngine(points, Lp(norm_for(2)), 1), np.sort(matrix)[:, k].copy()
    filters = {"mask": np.arange(6000) % 50 > 0, "exclude": np.arange(40)}
    found = engine.nearest(Request(queries, **filters), k)
    assert_same(found, oracle.nearest(matrix, k, **filters))
    assert_same(engine.within(Request(queries, radii), True), oracle.within(matrix, radii, True))
    assert answer.called != is_filtered
