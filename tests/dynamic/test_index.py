import copy
import pickle
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from knear import DynamicIndex
from tests.contract import uniform


def sizes(index):
    return [part.size for part in index._segments.parts]


@pytest.fixture
def index():
    index = DynamicIndex(2)
    index.add([[0, 0], [1, 0], [3, 0]], ids=[30, 10, 20])
    return index


@pytest.mark.parametrize(
    ("call", "arguments", "message"),
    [
        ("add", ([[5, 5], [6, 6]], [1, 10]), "10, which is already in"),
        ("add", ([[5, 5], [6, 6]], [99, 99]), "99 more than once"),
        ("add", ([[5, 5], [6, 6]], [99]), r"one id per point \(2\), not 1"),
        ("add", ([[5, 5]], [-1]), "marks a missing neighbour"),
        ("add", ([[5, 5]], [1.0]), "integers, not float64"),
        ("add", ([[5, 5]], [2**63]), "too large for int64"),
        ("add", ([[5, 5]], [[1]]), "one id or a list"),
        ("add", ([[5, 5], [6, np.inf]],), "row 1 holds infinity in column 1"),
        ("add", ([[5, 5, 5]],), r"shape \(rows, 2\), not \(1, 3\)"),
        ("add", (csr_array([[5, 5]]),), "sparse"),
        ("remove", ([10, 11],), "11, which is not in"),
        ("remove", ([10, 10],), "10 more than once"),
        ("remove", ([True, False, True],), "integers, not bool"),
        ("take", ([10, 11],), "11, which is not in"),
        ("nearest", ([0, 0], 0), "k must be"),
        ("nearest", ([0, 0], 10**15), "k is too large"),
        ("within", ([0, 0],), "radius is required"),
        ("count", ([0, 0, 0], 1), "queries must have shape"),
    ],
)
def test_a_refusal_changes_nothing(index, call, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(index, call)(*arguments)
    assert index.nearest([0, 0], 4).indices.tolist() == [[30, 10, 20, -1]]
    assert index.add([9, 9]).tolist() == [31]


def test_a_point_whose_distances_could_overflow_is_refused():
    index = DynamicIndex(1, p=1, feature_weights=[1e200])
    with pytest.raises(ValueError, match="could overflow"):
        index.add([[1], [1e200]])
    assert len(index) == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dimensions": 0}, "dimensions must be"),
        ({"metric": "precomputed"}, "cannot grow"),
        ({"metric": "mahalanobis"}, r"metric_params\['VI'\] is required"),
        ({"metric": "seuclidean"}, r"metric_params\['V'\] is required"),
        ({"metric": "haversine"}, "2 columns"),
        ({"metric": "nan_euclidean", "metric_params": {"missing_values": 0.1}}, "would round"),
    ],
)
def test_unsuitable_options_are_refused_at_once(options, message):
    with pytest.raises(ValueError, match=message):
        DynamicIndex(**{"dimensions": 3} | options)


def test_excluded_ids_that_are_not_there_are_ignored(index):
    queries = [[0, 0], [0, 0]]
    assert index.nearest(queries, exclude=[30, 2**62]).indices.tolist() == [[10], [30]]
    assert index.nearest(queries, exclude=[{30, 10, -7}, []]).indices.tolist() == [[20], [30]]
    with pytest.raises(ValueError, match="one integer id per query"):
        index.nearest(queries, exclude=[30])


def test_only_the_caller_gives_an_id_again(index):
    index.remove(30)
    assert (30 in index, 10 in index) == (False, True)
    assert index.add([7, 7]).tolist() == [31]
    index.add([8, 8], 30)
    assert index.take(30).tolist() == [[8, 8]]


def test_the_ends_of_int64():
    index = DynamicIndex(1)
    index.add([[0], [0]], [2**63 - 2, -(2**63)])
    assert index.add([0]).tolist() == [2**63 - 1]
    index = pickle.loads(pickle.dumps(index))
    assert index.nearest([0], 4).indices.tolist() == [[-(2**63), 2**63 - 2, 2**63 - 1, -1]]
    with pytest.raises(ValueError, match="ids is required"):
        index.add([0])


def test_the_index_shares_no_array_with_the_caller():
    index, points, ids = DynamicIndex(1), np.array([[1.0], [2.0]]), np.array([5, 6])
    for array in index.add(points, ids), points, ids, index.ids, index.take(5):
        array[:] = 0
    assert [part.tolist() for part in index.nearest([0], 2)] == [[[1, 2]], [[5, 6]]]


def test_a_copy_changes_apart(index):
    copy.copy(index).remove(10)
    assert index.ids.tolist() == [10, 20, 30]


def test_frames_are_matched_by_name():
    index = DynamicIndex(2)
    index.add(pd.DataFrame({"x": [1], "y": [2]}))
    index = pickle.loads(pickle.dumps(index))
    index.add(pd.DataFrame({"y": [4], "x": [3]}))
    assert index.take([0, 1]).tolist() == [[1, 2], [3, 4]]
    assert index.nearest(pd.Series({"y": 4, "x": 3})).distances.item() == 0
    with pytest.raises(ValueError, match="lacks column 'y'"):
        index.add(pd.DataFrame({"x": [1], "z": [2]}))
    with pytest.raises(ValueError, match="NaN in column 'y'"):
        index.add(pd.DataFrame({"y": [np.nan], "x": [3]}))


def test_labelled_weights_name_the_columns():
    index = DynamicIndex(2, p=1, feature_weights=pd.Series({"y": 10, "x": 1}))
    index.add(pd.DataFrame({"x": [1], "y": [2]}))
    assert index.nearest([0, 0]).distances.item() == 21


def test_segments_stay_few_and_searches_merge_them(small_segments, monkeypatch):
    index = DynamicIndex(2, algorithm="plain")
    for point in uniform(127, 2):
        index.add(point)
    assert sizes(index) == [64, 32, 16, 8, 4, 2, 1]
    monkeypatch.undo()
    index.nearest(uniform(50, 2))
    assert sizes(index) == [127]


def test_a_search_begins_where_the_last_found_its_neighbours(small_segments):
    measured = []

    def gap(query, point):
        measured.append(point[0])
        return abs(query[0] - point[0])

    index = DynamicIndex(1, gap)
    index.add([[0], [1], [2], [3]])
    index.add([[9]])
    for query, nearest, first in (8, 4, 0), (8, 4, 9), (1, 1, 9), (1, 1, 0):
        measured.clear()
        assert (index.nearest([query]).indices.item(), measured[0]) == (nearest, first)


def test_removed_points_give_their_memory_back():
    index, points, held = DynamicIndex(8, algorithm="plain"), uniform(1000, 8), []
    tracemalloc.start()
    try:
        for step in range(100):
            ids = index.add(points)
            index.remove(ids - 10_000 if step >= 10 else [])
            held.append(tracemalloc.get_traced_memory()[0])
        index.remove(index.ids[100:])
        left = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert max(held) < 1.5 * held[9]
    assert left < 0.1 * held[9]


def test_other_threads_see_each_change_whole():
    """Two writers add and remove batches of ten, whose coordinate is the batch's number."""
    index = DynamicIndex(1, algorithm="plain")
    index.add(np.zeros((5000, 1)))

    def write(numbers):
        batches = []
        for number in numbers:
            batches.append(index.add(np.full((10, 1), number)))
            if number % 3 == 0:
                index.remove(batches.pop(0))
        return np.concatenate(batches)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(2) as pool:
            writers = [pool.submit(write, range(first, 400, 2)) for first in (1, 2)]
            while not all(writer.done() for writer in writers):
                _, counts = np.unique(index.within([400], 399).distances, return_counts=True)
                assert (counts == 10).all()
    finally:
        sys.setswitchinterval(interval)
    kept = np.concatenate([np.arange(5000), *(writer.result() for writer in writers)])
    assert index.ids.tolist() == sorted(kept)
