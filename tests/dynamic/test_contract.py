"""The contract suite, over several segments with removed points and ids in no order."""

import numpy as np
import pytest

from knear import Index
from knear.settings import METRICS
from tests import oracle
from tests.contract import GRID, assert_same, check, uniform
from tests.dynamic.ranked import Ranked, grown
from tests.test_contract import LP_CASES, VI, each

pytestmark = pytest.mark.usefixtures("small_segments")

EXACT_CASES = [case for case in LP_CASES if case[3]["p"] in (1, 2, np.inf)]
PARAMS = {"mahalanobis": {"VI": VI}, "seuclidean": {"V": [1, 2, 0.5]}}


@each(EXACT_CASES)
def test_ties_and_scattered_points(case):
    algorithm, dtype, columns, options, kinds = case
    points = np.vstack([np.resize(GRID, (200, columns)) / 4, uniform(200, columns)]).astype(dtype)
    index, queries = grown(points, algorithm=algorithm, **options), points[188:212]
    check(Ranked(index), queries, oracle.minkowski(points, queries, **options), kinds)
    assert [part.live is None for part in index._segments.parts] == [False] * 3


def test_several_ids_left_out_of_each_query():
    matrix = oracle.minkowski(GRID[:200], GRID[:12])
    seen = [row.argsort()[:number] for number, row in enumerate(matrix)]
    for row, ranks in zip(matrix, seen, strict=True):
        row[ranks] = np.nan
    check(Ranked(grown(GRID[:200])), GRID[:12], matrix, exclude=seen)


@pytest.mark.parametrize("size", [0, 1, 2, 90])
def test_a_self_query(size):
    points = GRID[:size]
    check(Ranked(grown(points)), None, oracle.minkowski(points, points))


@pytest.mark.parametrize(("size", "queries"), [(0, 3), (1, 3), (40, 0), (0, 0)])
def test_few_points_or_queries(size, queries):
    points, queries = uniform(size, 3), uniform(queries, 3, seed=1)
    check(Ranked(grown(points)), queries, oracle.minkowski(points, queries))


def assert_as_index(points, queries, **options):
    index, fresh = Ranked(grown(points, **options)), Index(points, **options)
    for k in 4, len(points) + 1:
        assert_same(index.nearest(queries, k), fresh.nearest(queries, k))
    radius = fresh.nearest(queries, 9).distances[:, -1]
    radius = radius if options.get("metric") == "inner_product" else abs(radius)
    assert_same(index.within(queries, radius), fresh.within(queries, radius))


@pytest.mark.parametrize("metric", sorted(METRICS.keys() - {"precomputed"}))
def test_every_metric(metric):
    points = GRID[:80, : 2 if metric == "haversine" else 3] / 2
    options = {"metric": metric, "metric_params": PARAMS.get(metric), "algorithm": "plain"}
    assert_as_index(points, points[:9], **options)


@pytest.mark.parametrize("metric", ["cosine", "inner_product"])
def test_a_scan_of_vectors_of_very_different_lengths(metric):
    points = ((uniform(400, 20) - 0.5) * 100 ** uniform(400, 1, seed=2)).astype("f4")
    assert_as_index(points, uniform(12, 20, seed=1) - 0.5, metric=metric, algorithm="scan")


def test_a_function_with_negative_and_infinite_distances():
    def odd(query, point):
        return np.inf if point[0] == 3 else query[1] - point[1]

    assert_as_index(GRID[:60], GRID[:4], metric=odd)


def test_segments_of_different_types_and_magnitudes():
    index = grown(small := uniform(64, 2).astype("f4"))
    index.add(extreme := np.array([[1e200, 0.1], [1e-200, 0]]))
    points, queries = np.vstack([small, extreme]), [[0, 0], [0.3, 0.1]]
    assert_same(Ranked(index).nearest(queries, 66), Index(points).nearest(queries, 66))
