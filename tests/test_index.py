import copy
import pickle
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cityblock

from knear import Index, archive
from tests import oracle
from tests.contract import assert_same, uniform
from tests.processes import run_python

POINTS, QUERIES = uniform(100, 3), uniform(9, 3, seed=1)
SPARSE = sparse.csr_array(POINTS * (POINTS > 0.5))
VARIETIES = {
    "tree": (POINTS, {"algorithm": "tree"}),
    "scan": (POINTS, {"algorithm": "scan"}),
    "options": (POINTS, {"p": np.inf, "feature_weights": [1, 2, 3], "boxsize": [0.5, 0, 1]}),
    "float32": (POINTS.astype(np.float32), {}),
    "huge": (POINTS * 1e200, {}),
    "empty": (POINTS[:0], {}),
    "cosine": (POINTS, {"metric": "cosine"}),
    "mahalanobis": (POINTS, {"metric": "mahalanobis"}),
    "seuclidean": (POINTS, {"metric": "seuclidean"}),
    "canberra": (POINTS, {"metric": "canberra", "metric_params": {"w": [1, 2, 3]}}),
    "missing": (POINTS, {"metric": "nan_euclidean", "metric_params": {"squared": True}}),
    "fractional": (POINTS, {"p": 0.5, "algorithm": "pairwise"}),
    "sparse": (SPARSE, {"p": 1}),
}


def test_ids_within_takes_one_query_under_any_metric():
    index = Index([[1, 0], [0, 1], [2, 0]], "cosine")
    assert index.ids_within([5, 0], 0.5) == [0, 2]
    with pytest.raises(ValueError, match="one point, not 2"):
        index.ids_within([[5, 0], [0, 5]], 0.5)


@pytest.mark.parametrize("algorithm", ["tree", "plain"])
def test_take_copies_some_points(algorithm):
    points = np.random.default_rng(0).random((3000, 2))
    index = Index(points, algorithm=algorithm)
    for ids in [5, -1, 5], slice(9), points[:, 0] < 0.1:
        index.take(ids).fill(0)
        np.testing.assert_array_equal(index.take(ids), points[ids])
    with pytest.raises(IndexError, match="3000"):
        index.take([3000])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_one_point_at_a_time_allocates_nothing_in_proportion_to_the_rest(form):
    index = Index(form(points := uniform(50_000, 3)), algorithm="tree")
    index.points[[0]], index.take([0])
    tracemalloc.start()
    rows = index.points[[7]], index.take([7]), index.take(7), index.take(slice(7, 8))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(points)
    for row in rows:
        assert_same([sparse.csr_array(row).toarray()], [points[[7]]])
    assert index.take([]).shape == (0, 3)


def test_a_lone_query_counts_as_one_row():
    index = Index(POINTS)
    assert_same(index.nearest(QUERIES[0], 4, exclude=3), index.nearest(QUERIES[:1], 4, exclude=[3]))
    assert index.count([0, 0, 0], 9).tolist() == [100]
    assert index.nearest([], 4).indices.shape == (0, 4)


def test_description():
    index = Index(POINTS, "manhattan")
    assert (len(index), index.size, index.dimensions) == (100, 100, 3)
    assert repr(index) == "<knear.Index of 100 points in 3 dimensions, p=1>"
    with pytest.raises(ValueError, match="read-only"):
        index.points[0] = 0


def test_with_p_and_with_workers_leave_the_original_alone():
    index = Index(POINTS, feature_weights=[1, 2, 3])
    for p, other in (
        (1, index.with_p(1)),
        (np.inf, index.with_workers(1).with_p(np.inf)),
        (2, index),
    ):
        expected = oracle.nearest(oracle.minkowski(POINTS, QUERIES, p, [1, 2, 3]), 5)
        assert_same(other.nearest(QUERIES, 5), expected)


@pytest.mark.parametrize(
    ("options", "p", "weights"),
    [
        ({"metric": "l1", "p": 2}, 1, None),
        ({"metric": "euclidean", "p": 1}, 2, None),
        ({"metric": "chebyshev"}, np.inf, None),
        ({"metric_params": {"p": 1, "w": [1, 2, 3]}}, 1, [1, 2, 3]),
        ({"metric": "seuclidean", "metric_params": {"V": [1, 2, 4]}}, 2, [1, 0.5, 0.25]),
        ({"metric": "seuclidean"}, 2, 1 / POINTS.var(axis=0, ddof=1)),
    ],
)
def test_named_cases_of_minkowski(options, p, weights):
    expected = oracle.nearest(oracle.minkowski(POINTS, QUERIES, p, weights), 5)
    assert_same(Index(POINTS, **options).nearest(QUERIES, 5), expected)


@pytest.mark.parametrize("variety", VARIETIES)
def test_workers_change_no_answer(variety):
    index = Index(VARIETIES[variety][0], workers=1, **VARIETIES[variety][1])
    assert_same(index.with_workers(3).nearest(QUERIES, 3), index.nearest(QUERIES, 3))


@pytest.mark.parametrize("variety", ["tree", "options", "mahalanobis", "sparse"])
def test_files_of_format_1_still_open(variety):
    """Each was written by `Index(points, **options).save`. Once released, they never change."""
    points, options = VARIETIES[variety]
    loaded = Index.load(Path(__file__).parent / "saved" / f"{variety}-1.knear")
    found, expected = loaded.nearest(QUERIES, 3), Index(points, **options).nearest(QUERIES, 3)
    np.testing.assert_allclose(found, expected, rtol=1e-12)


@pytest.mark.parametrize("variety", VARIETIES)
def test_the_index_owns_its_data(variety):
    points, options = copy.deepcopy(VARIETIES[variety])
    index = Index(points, **options)
    points *= 0
    assert_same(
        index.nearest(QUERIES, 3), Index(VARIETIES[variety][0], **options).nearest(QUERIES, 3)
    )


@pytest.mark.parametrize("variety", VARIETIES)
def test_saved_and_pickled_indexes_answer_alike(variety, tmp_path):
    points, options = VARIETIES[variety]
    index = Index(points, **options)
    index.save(tmp_path / "index")
    loaded = Index.load(tmp_path / "index", workers=1)
    loaded.save(tmp_path / "index")
    for twin in loaded, Index.load(tmp_path / "index"), pickle.loads(pickle.dumps(loaded)):
        assert repr(twin) == repr(index)
        assert_same(twin.nearest(QUERIES, 3), index.nearest(QUERIES, 3))
        assert_same(twin.nearest(k=2), index.nearest(k=2))


def test_a_callable_pickles_but_is_never_saved(tmp_path):
    index = Index(POINTS, cityblock, metric_params={"w": [1, 2, 3]})
    assert_same(pickle.loads(pickle.dumps(index)).nearest(QUERIES), index.nearest(QUERIES))
    with pytest.raises(ValueError, match="callable"):
        index.save(tmp_path / "index")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("variety", ["tree", "scan", "options", "mahalanobis", "sparse"])
def test_a_well_sealed_file_with_wrong_parts_is_refused_or_safe(variety, tmp_path):
    points, options = VARIETIES[variety]
    Index(points, **options).save(path := tmp_path / "index")
    good = archive.load(path, "index", 1)
    must_refuse = [good._replace(header={**good.header, "shape": s}) for s in ([99, 3], [100, 2])]
    must_refuse += [good._replace(header={}), good._replace(arrays={})]
    may_refuse = [
        good._replace(arrays={**good.arrays, name: wrong})
        for name, array in good.arrays.items()
        for wrong in (np.atleast_1d(array)[:-1], np.ones_like(array, "u1"), array.T, array + 10**6)
    ]
    for number, bad in enumerate(must_refuse + may_refuse):
        archive.save(path, bad)
        try:
            ids = Index.load(path).nearest(QUERIES, 3).indices
        except ValueError:
            continue
        assert number >= len(must_refuse)
        assert ((ids >= 0) & (ids <= 100)).all()


def test_an_index_of_nothing_is_saved_too(tmp_path):
    Index(np.empty((0, 0))).save(tmp_path / "empty")
    assert len(Index.load(tmp_path / "empty")) == 0


def test_sparse_row_offsets_that_fall_are_refused(tmp_path):
    Index(sparse.csr_array(np.eye(2))).save(path := tmp_path / "sparse")
    saved = archive.load(path, "index", 1)
    arrays = {**saved.arrays, "space.indptr": np.int32([0, 10**8, 0])}
    archive.save(path, saved._replace(arrays=arrays))
    with pytest.raises(ValueError, match="damaged"):
        Index.load(path)


def test_sparse_rows_cost_their_cells_and_not_their_columns():
    program = """
    import resource
    from scipy import sparse
    rows = sparse.csr_array(([3e200, 4e200, 1.0], [5, 2**40, 7], [0, 2, 3, 3]), (3, 2**41))
    resource.setrlimit(resource.RLIMIT_AS, (2**33, 2**33))
    print(*(knear.Index(rows, metric).nearest(rows[[2]], 3).indices for metric in ("l2", "cosine")))
    """
    assert run_python(program) == "[[2 1 0]] [[0 1 2]]"


def test_one_saved_weight_is_not_repeated_for_every_column(tmp_path):
    Index(POINTS, feature_weights=2).save(path := tmp_path / "index")
    saved = archive.load(path, "index", 1)
    archive.save(path, saved._replace(arrays={**saved.arrays, "feature_weights": np.ones(1)}))
    with pytest.raises(ValueError, match="one entry per column"):
        Index.load(path)
