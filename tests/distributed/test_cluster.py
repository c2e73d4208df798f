"""On worker processes, with the compiled engines."""

import os
import pickle
import re
import runpy
import threading
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pandas
import pytest
from distributed import Client, LocalCluster, futures_of
from numpy.testing import assert_array_equal

import knear
from knear.distributed import Index, build, estimators
from knear.distributed.capacity import Capacity

LOOPBACK = "127.0.0.1"
RANDOM = np.random.default_rng(0)
POINTS = np.vstack([RANDOM.integers(0, 9, (3000, 3)), RANDOM.random((3000, 3)) * 9])
QUERIES = POINTS[::7] + np.array([0.5, 0, 0])
LAZY_POINTS = da.from_array(POINTS, ((2500, 0, 2000, 1500), 3))
LAZY_QUERIES = da.from_array(QUERIES, ((300, 0, len(QUERIES) - 300), 3))
SINGLE = knear.Index(POINTS, algorithm="plain")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """Its workers start on an empty compile cache, and so compile the same kernels at once."""
    folder = tmp_path_factory.mktemp("cluster")
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit="2GB",
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
            local_directory=str(folder),
            env={"NUMBA_CACHE_DIR": str(folder / "cache"), "OMP_NUM_THREADS": "4"},
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def assert_same(lazy, expected):
    for computed, right in zip(dask.compute(*lazy), expected, strict=True):
        assert_array_equal(computed, right, strict=True)


@pytest.mark.parametrize("shards", [8, None])
def test_answers_equal_those_of_one_machine(client, shards):
    index = Index(LAZY_POINTS, algorithm="tree", shards=shards)
    assert index.shards == (shards or 1)
    assert_same(index.nearest(LAZY_QUERIES, 10), SINGLE.nearest(QUERIES, 10))
    assert_same(index.nearest(QUERIES[:20], 1000), SINGLE.nearest(QUERIES[:20], 1000))
    assert_same(index.nearest(k=4), SINGLE.nearest(k=4))
    assert_same([index.count(LAZY_QUERIES, 1.5)], [SINGLE.count(QUERIES, 1.5)])


@pytest.mark.parametrize("size", [100, len(POINTS)])
def test_few_points_on_the_workers_are_checked_without_waiting_for_them(client, size, monkeypatch):
    monkeypatch.setattr(build, "persist_checked", None)
    points = POINTS[:size].copy()
    index = Index(da.from_array(points, (60, 3)).persist())
    assert_same(index.nearest(LAZY_QUERIES, 3), knear.Index(points).nearest(QUERIES, 3))
    points[77, 1] = np.nan
    with pytest.raises(ValueError, match=r"^points row 77 holds NaN"):
        Index(da.from_array(points, (60, 3)).persist())


@pytest.mark.parametrize("kind", ["KNeighborsClassifier", "KNeighborsRegressor"])
def test_a_small_fit_waits_for_no_task(client, kind, monkeypatch):
    monkeypatch.setattr(build, "persist_checked", None)
    monkeypatch.setattr(estimators, "fetch", None)
    points, y = POINTS[:100], np.arange(100) % 3
    lazy = dask.persist(da.from_array(points, (60, 3)), da.from_array(y, 60))
    model = getattr(estimators, kind)().fit(*lazy)
    expected = getattr(knear, kind)().fit(points, y).predict(QUERIES)
    assert_same([model.predict(LAZY_QUERIES)], [expected])


@pytest.mark.parametrize("size", [100, len(POINTS)])
def test_what_lives_on_the_cluster_refuses_to_pickle(client, size):
    points = da.from_array(POINTS[:size]).persist()
    with pytest.raises(TypeError, match="a pickle cannot hold"):
        pickle.dumps(estimators.KNeighborsRegressor().fit(points, POINTS[:size, 0]))


def test_the_workers_set_the_capacity(client):
    assert Capacity.current() == Capacity(workers=2, memory=2 * 10**9, threads=1)


def test_shards_stay_on_the_workers_which_know_their_size(client):
    index = Index(da.random.default_rng(0).random((200_000, 3), chunks=(25_000, 3)), shards=4)
    sizes = client.nbytes([future.key for future in futures_of(index._shards)], summary=False)
    assert len(sizes) == 4
    assert 200_000 * 32 < sum(sizes.values()) < 200_000 * 48


def test_a_task_starts_no_threads(client):
    def search_threads():
        return [thread.name for thread in threading.enumerate() if "knear" in thread.name]

    points = da.random.default_rng(0).random((200_000, 3))
    assert Index(points).nearest(k=2).distances.min().compute() > 0
    assert list(client.run(search_threads).values()) == [[], []]


def test_nan_in_one_chunk(client):
    bad = POINTS.copy()
    bad[4321, 1] = np.nan
    with pytest.raises(ValueError, match=r"^points row 4321 holds NaN"):
        Index(da.from_array(bad, (1000, 3)), shards=3)
    with pytest.raises(ValueError, match=r"^queries row 4321 holds NaN"):
        Index(LAZY_POINTS, shards=3).nearest(da.from_array(bad, (1000, 3)), 2).indices.compute()


def test_the_parquet_example(client, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(Path(__file__).parents[2] / "examples/dask_parquet.py")["main"]()
    assert "Wrote predicted.parquet. 52." in capsys.readouterr().out  # π / 6
    known, new, predicted = (
        pandas.read_parquet(f"{name}.parquet") for name in ("known", "new", "predicted")
    )
    assert_array_equal(predicted[new.columns], new)
    model = knear.KNeighborsClassifier(10).fit(known[new.columns], known["inside"])
    assert_array_equal(predicted["inside"], model.predict(new))


def test_the_code_in_the_manual(client, capsys):
    page = (Path(__file__).parents[2] / "docs/scaling-out.md").read_text("utf-8")
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.S)), {})
    assert float(capsys.readouterr().out.split()[-1]) > 0.999  # the regressor's score


def test_a_worker_that_dies_during_a_search_changes_nothing(client, tmp_path):
    marker = tmp_path / "died"

    def manhattan_or_death(query, point):
        if query[0] == -1 and point[0] == POINTS[89, 0] + 0.125 and not marker.exists():
            marker.touch()
            os._exit(1)
        return abs(query - point).sum()

    # Only the last shard holds the fatal point.
    points, queries = POINTS[:90].copy(), np.vstack([QUERIES[:20], [-1, 0, 0]])
    points[89, 0] += 0.125
    index = Index(da.from_array(points, (20, 3)), manhattan_or_death, shards=4)
    tree = Index(LAZY_POINTS, algorithm="tree", shards=8)
    assert_same(
        [*index.nearest(queries, 5), *tree.nearest(LAZY_QUERIES, 10)],
        [*knear.Index(points, p=1).nearest(queries, 5), *SINGLE.nearest(QUERIES, 10)],
    )
    assert marker.exists()
