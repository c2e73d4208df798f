"""The kernels for inner products and cosines: NumPy's bits, and prefilters that lose nothing."""

import gc
import tracemalloc

import numpy as np
import pytest

from knear import Index
from knear.search import compile_policy
from knear.search.brute.products import ProductEngine
from knear.search.protocol import Request
from knear.search.scan.engine import ScanEngine
from tests import oracle
from tests.contract import assert_same

pytestmark = pytest.mark.usefixtures("checked_kinds")

rng = np.random.default_rng(0)
NORMAL = rng.standard_normal((3030, 48))
ROW = np.arange(len(NORMAL))[:, None]
SHAPES = {
    "normal": NORMAL,
    "very different lengths": NORMAL * 10.0 ** rng.uniform(-6, 6, ROW.shape),
    "a common direction": NORMAL + 1000,
    "tiny": NORMAL * 1e-60,
    "huge": NORMAL * 1e90,
    "some zero vectors": NORMAL * (ROW % 7 > 0),
}
TOO_FINE_TO_FILTER = {
    "any lengths": NORMAL * 10.0 ** rng.uniform(-200, 140, ROW.shape),
    "products that underflow": NORMAL * 1e-162,
    "differences that rounding hides": NORMAL + 1e15,
    "zeros and ones": (NORMAL > 1.8).astype(float),
    "only the zero vectors are near": abs(NORMAL) * np.where(ROW < 30, -1, ROW % 500 > 0),
}


def metric_and_matrix(name, points, queries):
    metric = Index(points, name, algorithm="pairwise")._searcher.metric
    return metric, metric.to_all(points)(queries)


@pytest.mark.parametrize("name", ["inner_product", "cosine"])
@pytest.mark.parametrize("columns", [1, 7, 8, 9, 127, 128, 129, 143, 257, 384, 1001, 8192])
def test_kernels_sum_in_numpys_order(name, columns):
    points = rng.standard_normal((20, columns)).astype(np.float32)
    queries = np.r_[rng.standard_normal((3, columns)), points[:3] + 1e-4, np.zeros((1, columns))]
    metric, matrix = metric_and_matrix(name, points, queries)
    found = ProductEngine(points, metric.dot_form).nearest(Request(queries), 20)
    assert_same(found, oracle.nearest(matrix, 20))


@pytest.mark.parametrize("name", ["inner_product", "cosine"])
@pytest.mark.parametrize("shape", SHAPES | TOO_FINE_TO_FILTER)
def test_no_neighbour_is_filtered_out(name, shape):
    queries, points = np.split((SHAPES | TOO_FINE_TO_FILTER)[shape], [30])
    queries = np.r_[queries, points[:3], -points[:3], NORMAL[:3] * [[0], [1e-300], [1e25]]]
    metric, matrix = metric_and_matrix(name, points, queries)
    engine, expected = ScanEngine(points, metric, 2), oracle.nearest(matrix, 10)
    assert_same(engine.nearest(Request(queries), 10), expected)
    assert_same(engine.nearest(Request(queries, expected[0][:, -1].copy()), 10), expected)
    if shape in SHAPES:
        assert engine.survivors(10) < len(points) / 7  # one of the eight probes may be zero


@pytest.mark.parametrize(
    ("name", "columns", "most"), [("cosine", 384, 1.4), ("mahalanobis", 8, 3), ("haversine", 2, 4)]
)
def test_float32_points_get_no_float64_copy(monkeypatch, name, columns, most):
    monkeypatch.setattr(compile_policy, "numpy_seconds", np.inf)
    points = rng.random((8000, columns), np.float32)
    Index(points, name).nearest(points[:200], 5)  # compiles
    tracemalloc.start()
    index = Index(points, name)
    index.nearest(points[:200], 5)
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert points.nbytes < held < most * points.nbytes
