import pickle
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import nan_euclidean_distances

from knear import Index
from knear.metrics.base import Metric
from knear.search import protocol
from tests import oracle
from tests.contract import GRID, assert_same, check, reported, uniform


def thinned(rows, seed):
    return rows * (uniform(*rows.shape, seed=seed) < 0.3)


POINTS, QUERIES = thinned(uniform(80, 12) - 0.3, 2), thinned(uniform(11, 12, seed=1) - 0.3, 3)
POINTS[5], POINTS[6], QUERIES[0], QUERIES[1] = 0, POINTS[7], 0, POINTS[7]


@pytest.mark.parametrize(
    "metric",
    ["braycurtis", "canberra", "correlation", "hamming", "jensenshannon", "sqeuclidean"],
)
def test_scipys_real_metrics(metric):
    points, queries = abs(POINTS), abs(QUERIES)
    check(Index(points, metric), queries, cdist(queries, points, metric))


@pytest.mark.parametrize(
    "metric", ["dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule"]
)
def test_scipys_boolean_metrics_take_nonzero_as_true(metric):
    check(Index(POINTS, metric), QUERIES, cdist(QUERIES != 0, POINTS != 0, metric))


@pytest.mark.parametrize("columns", [1, 64, 65, 300])
def test_jaccard_across_words_of_bits(columns):
    points = (uniform(40, columns) < np.linspace(0, 1, 40)[:, None]).T.copy().T
    check(Index(points, "jaccard"), None, cdist(points, points, "jaccard"))


def test_pairs_from_many_runs_of_balls(monkeypatch):
    monkeypatch.setattr(protocol, "_NEIGHBOURS_AT_ONCE", 50)
    expected = np.argwhere(np.triu(cdist(POINTS, POINTS, "canberra") <= 5, 1))
    assert_same([Index(POINTS, "canberra").pairs(5)], [expected])


@pytest.mark.parametrize("metric", ["canberra", "l1", "nan_euclidean"])
def test_long_rows_in_many_chunks_on_threads(monkeypatch, metric):
    monkeypatch.setattr(Metric, "cells_per_chunk", 3000)
    points, queries = (uniform(1100, 4) * 9).round() + 1e9, (uniform(60, 4, 1) * 9).round() + 1e9
    matrix = cdist(
        queries, points, {"l1": "cityblock", "canberra": metric}.get(metric, "euclidean")
    )
    index = Index(sparse.csr_array(points) if metric == "l1" else points, metric, workers=3)
    check(index, queries, matrix, ks=(5,))


def test_nan_euclidean():
    points, queries = (np.where(rows == 0, np.nan, rows) for rows in (POINTS, QUERIES))
    index = Index(points, "nan_euclidean")
    expected = nan_euclidean_distances(queries, points)
    check(index, queries, reported(index, queries, expected, atol=1e-7))
    marked = Index(POINTS, "nan_euclidean", metric_params={"missing_values": 0})
    assert_same(marked.nearest(QUERIES, 4), index.nearest(queries, 4))
    with pytest.raises(ValueError, match="queries row 0 holds infinity"):
        index.nearest(np.full(12, np.inf))


def test_a_callable_cannot_damage_the_points():
    def careless(query, point):
        point -= query
        return abs(point).max()

    check(Index(POINTS, careless), QUERIES, oracle.minkowski(POINTS, QUERIES, np.inf), ks=(3,))


@pytest.mark.parametrize("p", [1, 2, 3])
@pytest.mark.parametrize("weights", [None, np.arange(12.0)], ids=["even", "weighted"])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1, 1.7e9), (1e200, 0), (1e-200, 0)])
def test_sparse_rows_give_the_dense_answer(p, weights, scale, offset, monkeypatch):
    monkeypatch.setattr(Metric, "cells_per_chunk", 1200)
    points, queries = (rows * scale + np.eye(12)[3] * offset for rows in (POINTS, QUERIES[:5]))
    index = Index(sparse.coo_array(points), p=p, feature_weights=weights)
    matrix = oracle.minkowski(points, queries, p, weights)
    if p == 3:
        matrix = reported(index, queries, matrix)
    check(index, sparse.csc_matrix(queries), matrix, ks=(4,))


def test_sparse_cosine():
    index = Index(sparse.csr_array(POINTS), "cosine")
    matrix = reported(index, POINTS, oracle.cosine(POINTS, POINTS), atol=1e-15)
    assert matrix[6, 7] == 0
    check(index, None, matrix)


@pytest.mark.parametrize("size", [0, 1, 64, 150])
def test_sparse_cosine_among_full_and_scarce_columns(size):
    shares = np.resize([0.9, 0.8, 0.05, 0.6, 0.1, 0.02, 1], 20)
    points, queries = ((uniform(n, 20) - 0.3) * (uniform(n, 20, n) < shares) for n in (size, 120))
    queries[: size // 2] = points[: size // 2] * (1 + uniform(size // 2, 20) / 100)
    index = Index(sparse.csr_array(points), "cosine", workers=2)
    matrix = reported(index, queries, oracle.cosine(points, queries), atol=1e-15)
    check(index, queries, matrix, ks=(7,))
    check(index, queries[:0], matrix[:0], ks=(7,))


def test_sparse_and_dense_mix_freely():
    expected = Index(POINTS).nearest(QUERIES, 3)
    assert_same(Index(POINTS).nearest(sparse.csr_array(QUERIES), 3), expected)
    assert_same(Index(sparse.lil_array(POINTS)).nearest(QUERIES, 3), expected)


def test_a_callable_gets_sparse_rows():
    index = Index(sparse.csr_array(POINTS[:9]), lambda query, point: abs(query - point).max())
    assert_same(index.nearest(k=2), Index(POINTS[:9], p=np.inf).nearest(k=2))


def test_other_sparse_metrics_are_refused():
    with pytest.raises(ValueError, match="toarray"):
        Index(sparse.csr_array(POINTS), "canberra")


def test_precomputed_distances():
    among, across = oracle.minkowski(POINTS, POINTS), oracle.minkowski(POINTS, QUERIES)
    for index in Index(among, "precomputed"), Index(sparse.csr_array(among + 1), "precomputed"):
        check(index, across, across)
        with pytest.raises(ValueError, match="queries row 0 holds a negative distance"):
            index.nearest(-across)
    check(Index(among, "precomputed"), None, among)


def test_only_the_stored_cells_of_a_graph_are_neighbours():
    matrix = oracle.minkowski(POINTS, POINTS)
    stored = np.nonzero(matrix < 0.7)
    index = Index(sparse.coo_array((matrix[stored], stored), matrix.shape), "precomputed")
    check(index, None, np.where(matrix < 0.7, matrix, np.nan))


@pytest.mark.parametrize("repeats", [1, 2])
def test_a_graph_may_list_its_cells_in_any_order_and_repeats_add_up(repeats):
    matrix = oracle.minkowski(GRID[:90], GRID[:90])
    ids = np.argsort(matrix + uniform(90, 90) * (np.arange(90) % 2)[:, None])[:, :30]
    values = np.take_along_axis(matrix, ids, axis=1)
    cells = (np.tile(each, repeats).ravel() for each in (values / repeats, ids))
    graph = sparse.csr_array((*cells, np.arange(91) * 30 * repeats), matrix.shape)
    expected = np.full(matrix.shape, np.nan)
    np.put_along_axis(expected, ids, values, axis=1)
    before, index = graph.indices.copy(), Index(graph, "precomputed")
    check(index, graph, expected)
    check(index, None, expected)
    assert_same([graph.indices], [before])


@pytest.mark.parametrize("scale", [1e160, 1e-170])
def test_nan_euclidean_beyond_the_range_of_squares(scale):
    points = np.array([[3, 4], [1, np.nan], [np.nan, np.nan], [0, 0]]) * scale
    distances, ids = Index(points, "nan_euclidean").nearest([0, 0], 4)
    assert ids.tolist() == [[3, 1, 0, 4]]
    np.testing.assert_allclose(distances[0] / scale, [0, 2**0.5, 5, np.inf], rtol=1e-15)


def test_a_missing_value_marker_that_float32_rounds():
    points = np.float32([[1, -999.9], [2, 5], [9, -999.9]])
    index = Index(points, "nan_euclidean", metric_params={"missing_values": -999.9})
    expected = Index(np.where(points < 0, np.nan, points), "nan_euclidean").nearest(k=2)
    assert_same(index.nearest(k=2), expected)
    assert_same(pickle.loads(pickle.dumps(index)).nearest(k=2), expected)


@pytest.mark.parametrize("metric", ["manhattan", "cosine"])
def test_well_filled_sparse_rows_are_searched_in_bounded_memory(metric):
    points = thinned(uniform(3, 1000), 1).repeat(50, axis=0)
    index = Index(sparse.csr_array(points), metric)
    tracemalloc.start()
    found = index.nearest(k=60)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 64 << 20
    expected = Index(points, metric, algorithm="plain").nearest(k=60)
    np.testing.assert_array_equal(found.indices, expected.indices)
    np.testing.assert_allclose(found.distances, expected.distances, rtol=1e-12)
