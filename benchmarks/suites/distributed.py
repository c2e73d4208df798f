"""`knear.distributed` on local clusters of one-thread workers, with uniform 3-D points."""

import time
from functools import partial

import dask
import dask.array as da
import numpy as np
from dask.callbacks import Callback
from scipy.spatial import cKDTree

import knear
from benchmarks.clusters import CHECKED_ROWS, cluster, finish, first_rows
from benchmarks.race import Options, duration, race
from knear.distributed import Index

K, SHARDS, POINTS = 10, 16, 5_000_000
MEMORY_LIMIT = 600_000_000


def uniform(rows, seed, chunk=250_000):
    return da.random.default_rng(seed).random((rows, 3), chunks=(chunk, 3))


def answered(index, queries):
    return finish(*index.nearest(queries, K))


def check(found, points, queries):
    """`first_rows`, against the best of a SciPy tree over each chunk of the points."""
    ((distances, ids),) = dask.compute(*everywhere(scipy_trees(points), queries[:CHECKED_ROWS]))
    np.testing.assert_array_equal(found[1], ids)
    np.testing.assert_allclose(found[0], distances, rtol=1e-12)


class ScipyShard:
    def __init__(self, points, start):
        self.tree, self.start = cKDTree(points, balanced_tree=False), start

    def query(self, queries):
        distances, ids = self.tree.query(queries, K)
        return distances, ids + self.start

    def __sizeof__(self):
        return 2 * self.tree.data.nbytes


def scipy_trees(points):
    starts = np.cumsum([0, *points.chunks[0][:-1]])
    return list(map(dask.delayed(ScipyShard), points.to_delayed().ravel(), starts))


def best_of(*answers):
    distances, ids = map(np.hstack, zip(*answers, strict=True))
    order = distances.argsort(axis=1)[:, :K]
    return np.take_along_axis(distances, order, 1), np.take_along_axis(ids, order, 1)


def everywhere(trees, queries):
    """Send every chunk of queries to every tree."""
    chunks = queries.to_delayed().ravel()
    return [dask.delayed(best_of)(*(tree.query(chunk) for tree in trees)) for chunk in chunks]


def beyond_memory():
    points, queries = uniform(2 * MEMORY_LIMIT // 24, 0), uniform(200_000, 1)
    # Fill the compile cache here, as compiling would take a fifth of so small a worker's memory.
    knear.Index(uniform(200_000, 2).compute()).nearest(k=K)
    with cluster(2, MEMORY_LIMIT) as client:
        workers, start = set(client.nthreads()), time.perf_counter()
        index = Index(points)
        built = time.perf_counter()
        answer = answered(index, queries)
        done = time.perf_counter()
        if set(client.nthreads()) != workers:
            raise AssertionError("a worker was killed")
        found = first_rows(answer)
    check(found, points, queries)
    return (
        f"{len(points):,} points ({points.nbytes / 1e9:.1f} GB) on two workers of "
        f"{MEMORY_LIMIT / 1e9:.1f} GB, none killed: {index.shards} shards built in "
        f"{duration(built - start)}, {len(queries):,} queries in {duration(done - built)}"
    )


def visits():
    points, queries, visitors = uniform(POINTS, 0), uniform(200_000, 1), []

    def count(key, result, *_):
        if key[0].startswith("split-shuffle"):  # each such task takes queries to one shard
            visitors.append(len(result.rows))

    answer = Index(points, shards=SHARDS).nearest(queries, K)
    with Callback(posttask=count):
        distances, ids = dask.compute(*answer, optimize_graph=False)
    expected = knear.Index(points.compute()).nearest(queries.compute(), K)
    np.testing.assert_array_equal(ids, expected.indices)
    np.testing.assert_array_equal(distances, expected.distances)
    return f"{sum(visitors) / len(queries):.3f} of {SHARDS} shards per query"


def scaling(shards):
    seconds = []
    for workers in 1, 2:
        with cluster(workers):
            points, (queries,) = uniform(POINTS, 0), finish(uniform(4_000_000, 1))
            index = Index(points, shards=shards)
            search = partial(answered, index, queries)
            found = first_rows(search())
            seconds.append(race({"knear": search}, rounds=3, seconds=6)["knear"])
        check(found, points, uniform(4_000_000, 1))
    one, two = seconds
    return f"4M queries: one worker {duration(one)}, two {duration(two)}, {one / two:.2f}x"


def against_scipy():
    with cluster(2):
        points, queries = finish(uniform(POINTS, 0, POINTS // SHARDS), uniform(200_000, 1, 50_000))
        index, trees = Index(points, shards=SHARDS), finish(*scipy_trees(points))
        check(first_rows(index.nearest(queries, K)), points, queries)
        contenders = {
            "knear": lambda: answered(index, queries),
            "SciPy": lambda: finish(*everywhere(trees, queries)),
        }
        ours, theirs = race(contenders, seconds=3).values()
    return f"200k queries: knear {duration(ours)}, SciPy {duration(theirs)}, {theirs / ours:.2f}x"


ROWS = {
    "twice a worker's memory": beyond_memory,
    "visits": visits,
    "scaling, one index": partial(scaling, 1),
    f"scaling, {SHARDS} shards": partial(scaling, SHARDS),
    "a SciPy tree per shard": against_scipy,
}


def run(options: Options) -> None:
    print(f"\n### Dask: k = {K}, {POINTS:,} points unless stated\n\n| Work | Result |\n|---|---|")
    for label, measure in ROWS.items():
        if options.wants(label):
            print(f"| {label} | {measure()} |", flush=True)
