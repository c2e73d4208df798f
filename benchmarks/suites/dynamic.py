"""An index that changes, beside flannrust's dynamic tree and faiss's flat index."""

import itertools
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks import rivals
from benchmarks.race import Options, Table, with_threads
from benchmarks.workloads import gaussian, uniform
from knear import DynamicIndex
from knear.search import compile_policy

K, BATCH, WINDOW, LONE_CALLS = 5, 2000, 200_000, 5000


class Changing(NamedTuple):
    add: Callable[[np.ndarray], object]
    nearest: Callable[[np.ndarray, int], tuple]  # distances to the power below, and ids
    remove: Callable[[np.ndarray], object] | None = None
    power: int = 2


def start_knear(dimensions, threads):
    index = DynamicIndex(dimensions, workers=threads)
    return Changing(index.add, index.nearest, index.remove, power=1)


def start_flannrust(dimensions, threads):
    from flannrust import DynamicKDTree

    tree = DynamicKDTree(dimensions, "float64", leaf_size=32)  # quicker here than its default

    def remove(ids):
        for one in ids.tolist():
            tree.remove_point(one)

    return Changing(tree.add_points, partial(tree.query, workers=threads), remove)


def start_faiss(dimensions, threads):
    import faiss

    index = faiss.IndexFlatL2(dimensions)
    return Changing(index.add, partial(rivals.faiss_search, index, blas_threshold=20))


def stream(index, points, batch, asked, window=None):
    """Query the first `asked` points of each batch, and then add it. Returns the k-th distances."""
    kth = []
    for start in range(0, len(points), batch):
        if start >= K:
            kth.append(index.nearest(points[start : start + asked], K)[0][:, -1].copy())
        index.add(points[start : start + batch])
        if window and start >= window:
            index.remove(np.arange(batch) + (start - window))
    return np.concatenate(kth) ** (1 / index.power)


def contest(indexes, work):
    """Each index's time for one pass, which changes it. Their answers must agree closely."""
    times, answers = {}, {}
    for name, index in indexes.items():
        began = time.perf_counter()
        answers[name] = work(index)
        times[name] = time.perf_counter() - began
        np.testing.assert_allclose(answers[name], answers["knear"], 1e-4, err_msg=name)
    return times


def batch_rows():
    """Each as label, rival, a maker of the points, and the other arguments of `stream`."""
    low, tree = partial(uniform, 1_000_000, 3), ("flannrust", start_flannrust)
    yield "1M 3-D in batches of 2,000, each queried first", tree, low, BATCH, BATCH
    yield "1M 3-D in batches of 2,000, a tenth queried first", tree, low, BATCH, BATCH // 10
    yield "1M 3-D through a window of 200k", tree, low, BATCH, BATCH, WINDOW

    def walk():
        return gaussian(1_000_000, 3).cumsum(axis=0)

    yield "1M 3-D along a random walk, each batch queried first", tree, walk, BATCH, BATCH

    def wide(count):
        return gaussian(count, 384).astype(np.float32)

    flat = "faiss", start_faiss
    yield (
        "40k 384-D in batches of 1,000, each queried first",
        flat,
        partial(wide, 40_000),
        1000,
        1000,
    )
    yield "100k 384-D in batches of 1,000, 100 queried first", flat, partial(wide, 10**5), 1000, 100


def in_batches(options):
    table = Table("Adding and searching in batches, k = 5")
    for (name, (rival, start), make, *shape), threads in itertools.product(
        batch_rows(), options.threads
    ):
        if not options.wants(label := with_threads(name, threads)):
            continue
        points, starts = make(), {"knear": start_knear, rival: start}
        with rivals.thread_limit(threads):
            stream(start_knear(points.shape[1], threads), points[: len(points) // 4], *shape)
            indexes = {who: each(points.shape[1], threads) for who, each in starts.items()}
            table.add(label, contest(indexes, lambda at, a=(points, *shape): stream(at, *a)))
    table.close()


def one_at_a_time():
    table = Table("One add and one query at a time, uniform 3-D, k = 5")
    stream(start_knear(3, 1), uniform(LONE_CALLS, 3), 1, 1)  # compiles
    for size in 1000, 10_000, 100_000, 1_000_000:
        indexes = {"knear": start_knear(3, 1), "flannrust": start_flannrust(3, 1)}
        for index in indexes.values():
            stream(index, uniform(size, 3), 500, 1)
        times = contest(indexes, lambda index: stream(index, uniform(LONE_CALLS, 3, 1), 1, 1))
        table.add(
            f"after {size:,} points", {who: seconds / LONE_CALLS for who, seconds in times.items()}
        )
    table.close()


def window_memory():
    print("\n### Memory in a window of 200k 3-D points\n")
    print("| Points seen | Held | Peak |\n|--:|--:|--:|")
    stream(start_knear(3, None), uniform(WINDOW, 3), BATCH, BATCH)  # imports and compiles
    index, random = DynamicIndex(3), np.random.default_rng(0)
    tracemalloc.start()
    for seen in range(BATCH, 1_200_001, BATCH):
        index.nearest(points := random.random((BATCH, 3)), K)
        ids = index.add(points)
        index.remove(ids - WINDOW if seen > WINDOW else [])
        if seen % 400_000 == 0:
            held, peak = np.divide(tracemalloc.get_traced_memory(), 1e6)
            print(f"| {seen:,} | {held:.1f} MB | {peak:.1f} MB |", flush=True)
            tracemalloc.reset_peak()
    tracemalloc.stop()


def run(options: Options) -> None:
    compile_policy.compile_at_once()  # so that each warm-up leaves nothing to compile
    in_batches(options)
    if options.wants("one at a time"):
        one_at_a_time()
    if options.wants("memory in a window"):
        window_memory()
