"""Arrays on the device, its memory, and what a user sees when there is no device."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch

from knear import Index, memory
from knear.search.gpu import cuda, engine
from tests import oracle
from tests.contract import assert_same, uniform
from tests.gpu.watch import refuse_numpy

POINTS, QUERIES = uniform(14, 3), uniform(5, 3, seed=1)


class Foreign:
    """Another library's array on the device, which refuses NumPy as CuPy's does."""

    def __init__(self, values):
        tensor = on_device(values)
        self.shape = tuple(tensor.shape)
        self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__

    __array__ = refuse_numpy


def on_device(values):
    return torch.as_tensor(values).clone().to(cuda.current())


def fetched(answer):
    assert {array.device for array in answer} == {cuda.current()}
    return [array.numpy(force=True) for array in answer]


@pytest.mark.parametrize("array", [on_device, Foreign])
def test_arrays_on_the_device_stay_there(array, monkeypatch):
    with monkeypatch.context() as patch:
        for way_out in "numpy", "cpu", "tolist", "__array__":
            patch.setattr(torch.Tensor, way_out, None)
        index = Index(array(POINTS), device="cuda")
        found, own = index.nearest(array(QUERIES), 2), index.with_p(1).nearest(k=2)
    assert_same(fetched(found), oracle.nearest(oracle.minkowski(POINTS, QUERIES), 2))
    matrix = oracle.minkowski(POINTS, POINTS, 1)
    assert_same(fetched(own), oracle.nearest(matrix, 2, exclude=range(14)))


def test_filters_on_the_device_and_a_lone_query():
    filters = {"mask": np.arange(14) % 2 == 0, "exclude": [4], "max_distance": np.array([0.8])}
    moved = {name: Foreign(values) for name, values in filters.items()}
    found = Index(POINTS, device="cuda").nearest(Foreign(QUERIES[0]), 9, **moved)
    assert_same(fetched(found), Index(POINTS).nearest(QUERIES[0], 9, **filters))


@pytest.mark.parametrize(
    "options", [{}, {"metric": "cosine"}, {"metric": "seuclidean"}, {"boxsize": 0.5}]
)
def test_answers_follow_the_queries_wherever_they_are_worked_out(options):
    ours, expected = Index(on_device(POINTS), device="cuda", **options), Index(POINTS, **options)
    assert_same(ours.nearest(QUERIES), expected.nearest(QUERIES))
    assert_same(fetched(ours.nearest(on_device(QUERIES))), expected.nearest(QUERIES))
    assert_same(fetched(ours.within(on_device(QUERIES), 0.4)), expected.within(QUERIES, 0.4))
    assert_same(fetched([ours.count(radius=0.4)]), [expected.count(radius=0.4)])


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.bfloat16, torch.int64])
def test_other_types_and_strides(dtype):
    rows = on_device(POINTS.T * 9).floor().to(dtype).T[::2]
    expected = Index(rows.double().numpy(force=True)).nearest(k=2)
    assert_same(fetched(Index(rows, device="cuda").nearest(k=2)), expected)


def test_a_radius_search_on_the_device_is_sized_up_first(monkeypatch):
    index, expected = Index(on_device(POINTS), device="cuda"), Index(POINTS).within(QUERIES, 0.1)
    monkeypatch.setattr(memory, "limit", lambda wanted: 20 * 16)
    assert_same(fetched(index.within(on_device(QUERIES), 0.1)), expected)
    with pytest.raises(ValueError, match="radius is too large"):
        index.within(on_device(QUERIES), 9)


def test_a_reversed_array_of_another_library():
    assert cuda.borrowed(POINTS[::-1]).tolist() == POINTS[::-1].tolist()  # NumPy stands in for CuPy


def test_managed_memory_is_read_through_the_host(monkeypatch):
    points = Foreign(POINTS)
    points.__dlpack_device__ = lambda: (13, 0)
    found = Index(points, device="cuda").nearest(k=2)
    assert_same(found, Index(POINTS).nearest(k=2))
    monkeypatch.setattr(cuda, "INTERPRETED", False)
    assert not cuda.holds(points)


@pytest.mark.parametrize("options", [{}, {"metric": "cosine"}, {"boxsize": 1}])
def test_every_engine_is_built_on_the_device_that_held_the_points(options, monkeypatch):
    """Most machines have one device at most, so a stand-in plays the current one."""
    points, used = on_device(np.ones((90, 3))), []

    def recorded(store, *arguments, real=engine.DeviceStore.__init__, **options):
        real(store, *arguments, **options)
        used.append(store.device)

    monkeypatch.setattr(cuda, "current", lambda: torch.device("meta"))
    monkeypatch.setattr(engine.DeviceStore, "__init__", recorded)
    Index(points, device="cuda", **options).nearest(points[:20])
    assert used == [points.device] * (3 if "metric" in options else 1)  # copies get thinned


def test_host_arrays_may_be_read_only_or_reversed():
    queries = QUERIES[::-1][:1]
    queries.flags.writeable = False
    found = Index(POINTS[::-1], device="cuda").nearest(queries)
    assert_same(found, Index(POINTS[::-1]).nearest(queries))


@pytest.mark.parametrize(
    "rows",
    [
        np.array([[0, 0, 0], [1, np.nan, 1]]),
        np.array([[0, 0, -np.inf]], np.float32),
        np.array([[0, 0, 1e301]]),
        np.array([[0, 0, 2**53 + 1]]),
        np.ones((2, 3), complex),
        np.ones((2, 3, 1)),
        np.ones(4),
    ],
)
def test_faulty_rows_get_the_hosts_messages(rows):
    index = Index(POINTS, device="cuda")
    for call in index.nearest, lambda points: Index(points, device="cuda"):
        with pytest.raises(ValueError, match=r"^(points|queries) ") as on_host:
            call(rows)
        with pytest.raises(ValueError, match=r"^(points|queries) ") as ours:
            call(on_device(rows))
        assert str(ours.value) == str(on_host.value)


def test_extreme_rows_on_the_device_take_the_slow_path():
    found = Index(on_device(POINTS * 1e200), device="cuda").nearest(on_device(QUERIES * 1e200))
    assert_same(fetched(found), Index(POINTS * 1e200).nearest(QUERIES * 1e200))


@pytest.mark.parametrize("array", [np.copy, on_device])
def test_the_index_owns_its_points(array):
    points = array(POINTS)
    index = Index(points, algorithm="scan", device="cuda")
    points[:] = 0
    if array is on_device:
        index.points[:] = 0
    assert_same(index.nearest(QUERIES), Index(POINTS).nearest(QUERIES))


def test_an_index_moves_between_devices_files_and_processes(tmp_path, launches):
    index = Index(on_device(POINTS).requires_grad_(), p=1, device="cuda")
    expected = Index(POINTS, p=1).nearest(QUERIES)
    index.save(tmp_path / "index")
    loaded = Index.load(tmp_path / "index")
    for other, is_on_device in [
        (loaded, False),
        (index.with_device("cpu"), False),
        (loaded.with_device("cuda"), True),
        (pickle.loads(pickle.dumps(index)), True),
        (index.with_workers(1), True),
    ]:
        launches.clear()
        assert_same(other.nearest(QUERIES), expected)
        assert bool(launches) == is_on_device


@pytest.mark.parametrize("algorithm", ["tree", "scan"])
def test_a_batch_larger_than_free_memory_is_chunked(algorithm, monkeypatch, launches):
    monkeypatch.setattr(cuda, "working_bytes", lambda device: 400)
    options = {"max_distance": np.linspace(0.2, 1, 5), "exclude": np.arange(5)}
    found = Index(POINTS, algorithm=algorithm, device="cuda").nearest(POINTS[:5], 2, **options)
    assert_same(found, Index(POINTS).nearest(POINTS[:5], 2, **options))
    assert len(launches) >= 6


def test_points_too_large_for_the_device(monkeypatch):
    def refuse(*arguments):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(engine, "built_tree", refuse)
    with pytest.raises(MemoryError, match=r"too little free memory for 14 points.*device 'cpu'"):
        Index(POINTS, device="cuda")


@pytest.mark.parametrize(
    ("version", "message"), [(None, "needs a CUDA build of PyTorch"), ("13.0", "found no GPU")]
)
def test_no_gpu(version, message, monkeypatch):
    monkeypatch.setattr(cuda, "INTERPRETED", False)
    monkeypatch.setattr(torch.version, "cuda", version)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(ValueError, match=message):
        Index(POINTS, device="cuda")


def test_pytorch_is_loaded_only_for_the_device_and_named_if_missing():
    program = """
import sys, knear
knear.Index([[0], [1]]).nearest()
assert not {"torch", "triton"} & set(sys.modules)
sys.modules["torch"] = None
knear.Index([[0], [1]], device="cuda")
"""
    stderr = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    assert "pip install torch triton" in stderr.splitlines()[-1]
