"""Threads, other processes, Ctrl-C, and the compile cache."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import knear
from knear import threads
from tests.contract import assert_same, uniform
from tests.processes import run_python


def test_small_work_waits_for_no_compiler(tmp_path):
    program = """
    assert "numba" not in sys.modules and "scipy" not in sys.modules
    points, labels = uniform(150, 4), np.arange(150) % 3
    model = knear.KNeighborsClassifier(1).fit(points, labels)
    for p in 3, 2.5:
        assert knear.Index(points, p=p).nearest(points).indices.ravel().tolist() == [*range(150)]
    print(model.score(points, labels), "numba" in sys.modules)
    """
    assert run_python(program, NUMBA_CACHE_DIR=tmp_path) == "1.0 False"
    assert not any(tmp_path.iterdir())


def test_small_work_compiles_nothing_though_numba_is_loaded(tmp_path):
    program = """
    import knear.search.compiled
    print(knear.Index([[0], [1], [3]]).nearest(k=1).indices.ravel())
    """
    assert run_python(program, NUMBA_CACHE_DIR=tmp_path) == "[1 0 1]"
    assert not list(tmp_path.rglob("*.nbc"))


def test_repeated_small_work_moves_to_the_tree_with_the_same_bits():
    program = """
    index, queries = knear.Index(uniform(3000, 3)), uniform(3000, 3, 1)
    first, calls = index.nearest(queries, 5), 1
    assert "numba" not in sys.modules
    while not index._searcher.store.has_tree:
        calls += 1
        assert_same(index.nearest(queries, 5), first)
    print(calls)
    """
    assert int(run_python(program)) < 100


def test_with_nowhere_to_write(tmp_path):
    """A file stands where each cache folder would go, which stops even root."""
    copy = tmp_path / "knear"
    shutil.copytree(Path(knear.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    (blocked := copy / "kernels" / "__pycache__").touch()
    (copy / "kernels" / "tree" / "__pycache__").touch()
    folders = dict.fromkeys(["NUMBA_CACHE_DIR", "HOME", "XDG_CACHE_HOME"], blocked)
    program = """
    print(knear.Index([[0], [1], [3]], algorithm="tree").nearest([2.5]).indices, knear.__file__)
    """
    assert run_python(program, PYTHONPATH=tmp_path, **folders) == f"[[2]] {copy / '__init__.py'}"
    assert not list(tmp_path.rglob("*.nbc"))


@pytest.mark.parametrize(("algorithm", "columns"), [("tree", 3), ("scan", 20)])
def test_many_threads_share_one_index(algorithm, columns):
    points, queries = uniform(5000, columns), uniform(300, columns, 1)
    index = knear.Index(points, algorithm=algorithm, workers=3)
    expected = knear.Index(points, algorithm="plain").nearest(queries, 5)

    def ask(row):
        rows = slice(row, row + 1) if row % 10 else slice(None)
        assert_same(index.nearest(queries[rows], 5), [part[rows] for part in expected])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(ask, range(len(queries))))


@pytest.mark.parametrize("method", ["fork", "spawn"] if hasattr(os, "fork") else ["spawn"])
def test_a_child_process_searches_after_its_parent_did(method):
    program = f"""
    import multiprocessing
    index, queries = knear.Index(uniform(50_000, 3), algorithm="tree", workers=2), uniform(9000, 3)
    expected = index.nearest(queries, 5)
    with multiprocessing.get_context("{method}").Pool(1) as pool:
        assert_same(pool.apply(index.nearest, (queries, 5)), expected)
    print("same")
    """
    assert run_python(program) == "same"


@pytest.mark.parametrize("algorithm", ["tree", "scan"])
def test_ctrl_c_stops_a_query_that_would_take_minutes(algorithm):
    program = f"""
    import _thread, signal, threading, time
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    points = uniform(1_000_000, 24)
    index = knear.Index(points, algorithm="{algorithm}", workers=2)
    expected = index.nearest(points[:20], 5)
    threading.Timer(0.3, _thread.interrupt_main).start()
    start = time.process_time()
    try:
        index.nearest(points, 5)
    except KeyboardInterrupt:
        assert_same(index.nearest(points[:20], 5), expected)
        print(time.process_time() - start < 20)
    """
    assert run_python(program) == "True"


def test_an_error_in_one_thread_stops_the_others():
    def work(job):
        if job == "fails":
            raise ZeroDivisionError
        while True:
            yield

    with pytest.raises(ZeroDivisionError):
        threads.run(work, ["endless", "fails"], 2)


@pytest.mark.parametrize(
    ("cap", "workers", "expected"), [("1", None, 1), ("1,4", None, 1), ("1", 3, 3)]
)
def test_omp_num_threads_caps_the_default_only(monkeypatch, cap, workers, expected):
    monkeypatch.setenv("OMP_NUM_THREADS", cap)
    assert threads.thread_count(workers) == expected
