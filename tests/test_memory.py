"""The limits of memory and cores."""

import duckdb
import joblib
import numpy as np
import psutil
import pytest

from knear import KDTree, memory, threads
from tests.contract import uniform
from tests.processes import run_python


@pytest.mark.parametrize("seed", range(5))
def test_a_few_huge_balls_among_small_ones_are_noticed(seed):
    size = 10_000_000
    counts = np.ones(size, np.int32)
    memory.check_balls(size, size, counts.take)
    copies = int((2 * memory.limit(np.inf) / 16) ** 0.5)  # of one point, such as a default position
    counts[np.random.default_rng(seed).choice(size, copies, replace=False)] = copies
    with pytest.raises(ValueError, match="radius is too large"):
        memory.check_balls(size, size, counts.take)


@pytest.mark.parametrize(
    "call",
    [
        lambda tree: tree.query_ball_point(tree.data, 2),
        lambda tree: tree.query_ball_tree(tree, 2),
        lambda tree: tree.query_pairs(2),
        lambda tree: tree.sparse_distance_matrix(tree, 2),
        lambda tree: tree.sparse_distance_matrix(tree, 2, output_type="dict"),
    ],
)
def test_python_objects_count_for_what_they_take(monkeypatch, call):
    tree = KDTree(uniform(100, 2))
    monkeypatch.setattr(memory, "limit", lambda wanted: 25_000 * 16)
    assert tree.sparse_distance_matrix(tree, 2, output_type="coo_matrix").nnz == 10_000
    with pytest.raises(ValueError, match="is too large"):
        call(tree)


@pytest.fixture
def asked_afresh():
    memory._real_limit.cache_clear(), threads._cores.cache_clear()
    yield
    memory._real_limit.cache_clear(), threads._cores.cache_clear()


def test_the_limit_is_at_most_the_machines_memory():
    assert 2**28 < memory.limit(np.inf) <= 1.001 * psutil.virtual_memory().total


@pytest.mark.parametrize(("allowed", "total"), [("1.65GiB", 2), ("410MiB", 0.5)])
def test_a_containers_memory_is_heeded(monkeypatch, asked_afresh, allowed, total):
    connection = duckdb.connect(config={"memory_limit": allowed})
    monkeypatch.setattr(duckdb, "connect", lambda config: connection)
    with pytest.raises(ValueError, match=f"k is too large: .* {total:.1f} GiB"):
        memory.check_room("k", 1.05 * total * 2**30 / 16)
    memory.check_room("k", 0.95 * total * 2**30 / 16)


def test_a_containers_cores_are_heeded(monkeypatch, asked_afresh):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 37)
    assert [threads.thread_count(workers) for workers in (None, -1, 50)] == [37, 37, 50]


def test_small_work_asks_for_neither_limit():
    program = """
    index = knear.Index(uniform(500, 3))
    index.nearest(k=5), index.within(radius=0.1), index.pairs(0.1)
    print({"duckdb", "joblib"} & set(sys.modules))
    """
    assert run_python(program) == "set()"
