"""The kernels for Hamming, Canberra and Bray-Curtis distances give SciPy's bits."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from knear import Index
from knear.search.brute import engine
from knear.search.brute.blocks import BitEngine, block_engine
from knear.search.planner import Facts, plan
from knear.settings import Settings, metric_class
from tests.contract import check, uniform

pytestmark = pytest.mark.usefixtures("checked_kinds")


def check_kernel(metric, points, queries, **more):
    index = Index(points, metric, algorithm="scan", workers=2)
    rows = points if queries is None else queries
    check(index, queries, cdist(np.float64(rows), np.float64(points), metric), **more)


@pytest.mark.parametrize("metric", ["hamming", "canberra", "braycurtis"])
@pytest.mark.parametrize("size", [1, 63, 64, 65, 700])
def test_rows_with_zeros_and_copies(metric, size):
    points, queries = (uniform(n, 7, seed=n) * (uniform(n, 7) < 0.4) for n in (size, 30))
    points[::9], queries[0], queries[1] = 0, 0, points[-1]
    check_kernel(metric, points, queries)


@pytest.mark.parametrize("metric", ["hamming", "canberra", "braycurtis"])
@pytest.mark.parametrize("values", [[0, 5e-324, 1e-310, 1, 1e300], [-3, -1, -0.0, 0, 1, 3]])
def test_extreme_and_opposite_values(metric, values):
    check_kernel(metric, np.random.default_rng(0).choice(values, (70, 2)), None)


def test_a_negative_query_can_be_infinitely_far_from_a_point():
    index = Index([[1.0, 2.0], [2.0, 2.0]], "braycurtis", algorithm="scan")
    assert index.nearest([1, 2], 2).indices.tolist() == [[0, 1]]
    distances, ids = index.nearest([-1, -2], 2)
    assert (distances.tolist(), ids.tolist()) == ([[7, np.inf]], [[1, 0]])


@pytest.mark.parametrize("columns", [1, 31, 32, 33, 300])
@pytest.mark.parametrize("values", [[0, 1], [2], [-100, -1, 0, 155]])
def test_small_whole_numbers_are_searched_as_bits(columns, values):
    rng = np.random.default_rng(0)
    points = rng.choice(np.float32(values), (150, columns))
    assert type(block_engine(points, "hamming")) is BitEngine
    others = [-0.0, 1e-300, 1 + 1e-15, 2, 3, 156, 256, 257, -1e300]
    check_kernel("hamming", points, rng.choice(values * 5 + others, (12, columns)), ks=(7,))


@pytest.mark.parametrize("values", [[0, 256], [0, 1e-300, 1], [2**24, 2**24 + 1], [-1e300]])
def test_other_values_are_compared_as_they_are(values):
    points = np.random.default_rng(0).choice(np.float64(values), (20, 4))
    assert type(block_engine(points, "hamming")) is not BitEngine
    check_kernel("hamming", points, None, ks=(3,))


@pytest.mark.parametrize("columns", [2**15 - 1, 2**15])
def test_rows_as_long_as_16_bit_counts_allow_and_longer(columns):
    points = uniform(3, columns) < [[0], [1], [0.5]]
    check_kernel("hamming", points, None, ks=(2,))


@pytest.mark.parametrize("metric", ["hamming", "canberra"])
def test_many_blocks_and_steps(monkeypatch, metric):
    monkeypatch.setattr(engine, "BYTES_IN_CACHE", 2000)
    monkeypatch.setattr(engine, "CELLS_PER_STEP", 2000)
    monkeypatch.setattr(engine, "BLOCKS_PER_JOB", 2)
    check_kernel(metric, uniform(300, 12).round(), None, ks=(5,))


@pytest.mark.parametrize(("name", "engine"), [("hamming", "blocks"), ("correlation", "proxy")])
def test_small_work_and_weights_are_left_to_scipy(name, engine):
    def engine_for(queries, **params):
        settings = Settings(name, 2.0, None, None, params, "auto", "cpu", None)
        metric = metric_class(settings)(settings, uniform(1, 64))
        return plan(Facts(metric, 10_000, 64, queries, 5)).engine

    assert engine_for(10) == engine_for(10**4, w=np.ones(64)) == "numpy"
    assert engine_for(10**4) == engine
