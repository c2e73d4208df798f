"""Build and query on Dask, each row one change away from 1M uniform 3-D points and 100k queries.

Two one-thread workers hold the points and the queries at the start, and the answers at the end.
The rivals send one SciPy or scikit-learn model to every worker, or merge one from each chunk.
"""

import time
from dataclasses import replace
from functools import partial
from operator import itemgetter

import dask
import dask.array as da
import numpy as np
from scipy.spatial import cKDTree

from benchmarks.clusters import cluster, finish, first_rows
from benchmarks.race import Options, Table, race
from benchmarks.suites.wide import FORMS, Work, far_away, heavy_tails, integer_grid, line
from benchmarks.workloads import clustered
from knear import distributed
from knear.search.compile_policy import compile_at_once

BASE = Work(n=10**6, m=10**5)
WIDE = replace(BASE, n=20_000, m=2000)
TINY = replace(BASE, n=100, m=1000)
WORKERS = 2
CLOSE_SECONDS = 0.15  # a rival this near to the heat's best reaches the final too


def rows():
    """Each row's label, work and contenders."""
    changes = {f"{n:,} points": replace(BASE, n=n) for n in (100, 10**4, 10**6, 10**7)}
    changes |= {"100 points, batch of 1,000": TINY}
    changes |= {f"batch of {m:,}": replace(BASE, m=m) for m in (1, 100, 10**6)}
    changes |= {"k = 1": replace(BASE, k=1), "k = 1,000": replace(BASE, k=1000, m=5000)}
    changes |= {"1-D": replace(BASE, d=1)} | {f"{d:,}-D": replace(WIDE, d=d) for d in (20, 1000)}
    for make in clustered, line, heavy_tails, integer_grid, far_away:
        changes[make.__name__.replace("_", " ")] = replace(BASE, make=make)
    changes |= {name: replace(BASE, form=FORMS[name]) for name in ("float32", "int64")}
    changes |= {f"p = {p}": replace(BASE, p=p) for p in (1, 3, np.inf)}
    yield from ((label, work, searches) for label, work in changes.items())
    yield "8 shards", BASE, partial(searches, shards=8)
    yield "8 shards, 100-D", replace(WIDE, d=100, n=10**5), partial(searches, shards=8)
    for size, work in ("", BASE), (", 100 points, batch of 1,000", TINY):
        yield f"classifier{size}", work, partial(predictions, "KNeighborsClassifier", np.int64)
        yield f"regressor{size}", work, partial(predictions, "KNeighborsRegressor", np.float64)


def run(options: Options) -> None:
    table = Table("Dask: build and query")
    with cluster(WORKERS) as client:
        client.run(compile_at_once)  # as on workers that have run for a few seconds
        for label, work, contenders in rows():
            if options.wants(label):
                points = spread(client, work.form(work.make(work.n, work.d)))
                queries = spread(client, work.form(work.make(work.m, work.d, 1)))
                table.add(label, measure(contenders(work, points, queries)))
    table.close()


def spread(client, array):
    """A chunk for each worker, which leaves the rivals the least to merge."""
    parts = np.array_split(array, min(WORKERS, len(array)))
    chunks = [
        da.from_delayed(client.scatter(part, [worker], hash=False), part.shape, part.dtype)
        for part, worker in zip(parts, client.nthreads(), strict=False)
    ]
    return finish(da.concatenate(chunks))[0]


def measure(contenders) -> dict[str, float]:
    """A heat checks the rivals' distances or predictions, and sends the fastest to the final."""
    calls = {name: partial(answered, lazy) for name, lazy in contenders.items()}
    ours, heat = first_rows(calls["knear"]())[0], {}
    for name in calls.keys() - {"knear"}:
        start, answer = time.perf_counter(), calls[name]()
        heat[name] = time.perf_counter() - start
        np.testing.assert_allclose(first_rows(answer)[0], ours, 1e-6, err_msg=name)
    finalists = [name for name in heat if heat[name] < min(heat.values()) + CLOSE_SECONDS]
    return race({name: calls[name] for name in ["knear", *finalists]})


def answered(lazy):
    return finish(*lazy())


def searches(work: Work, points, queries, shards=None):
    """Shards stand for points that fit no worker, and so rule out a single model."""
    library, model = ("SciPy", Tree) if work.d <= 10 else ("scikit-learn", Scan)
    build, index = partial(model, k=work.k, p=work.p), partial(distributed.Index, shards=shards)
    contenders = {"knear": lambda: index(points, p=work.p).nearest(queries, work.k)}
    if not shards:
        contenders[f"{library}, one model"] = partial(one_model, build, points, queries, work.k)
    if work.m < work.n:  # else asking each query several times outweighs a parallel build
        (chunks,) = finish(points.rechunk((work.n // (shards or WORKERS), -1), method="tasks"))
        contenders[f"{library} per chunk"] = partial(per_chunk, build, chunks, queries, work.k)
    return contenders


class Tree:
    def __init__(self, points, k, p):
        self.tree, self.k, self.p = cKDTree(points, balanced_tree=False), k, p

    def __call__(self, queries):
        return [a.reshape(-1, self.k) for a in self.tree.query(queries, self.k, p=self.p)]

    def __sizeof__(self):
        return 2 * self.tree.data.nbytes


class Scan:
    def __init__(self, points, k, p):
        from sklearn.neighbors import NearestNeighbors

        self.model = NearestNeighbors(n_neighbors=k, p=p, algorithm="brute").fit(points)
        self.bytes = points.nbytes

    def __call__(self, queries):
        return self.model.kneighbors(queries)

    def __sizeof__(self):
        return self.bytes


def ask(queries, model):
    return model(queries)


def both(pairs, k):
    """Distances and ids, from an array whose chunks are really pairs of them."""
    return [
        pairs.map_blocks(itemgetter(i), chunks=(pairs.chunks[0], k), meta=np.empty((0, 0), dtype))
        for i, dtype in enumerate((np.float64, np.int64))
    ]


def one_model(build, points, queries, k):
    return both(queries.map_blocks(ask, dask.delayed(build)(points), meta=queries._meta), k)


def per_chunk(build, points, queries, k):
    models = map(dask.delayed(build), points.to_delayed().ravel())
    answers = [queries.map_blocks(ask, model, meta=queries._meta) for model in models]
    starts = np.cumsum([0, *points.chunks[0][:-1]])
    return both(da.map_blocks(partial(best_of, starts), *answers, meta=queries._meta), k)


def best_of(starts, *answers):
    distances = np.hstack([found for found, _ in answers])
    ids = np.hstack([ids + start for (_, ids), start in zip(answers, starts, strict=True)])
    order = distances.argsort(axis=1)[:, : distances.shape[1] // len(answers)]
    return np.take_along_axis(distances, order, 1), np.take_along_axis(ids, order, 1)


def predictions(estimator: str, dtype, work: Work, points, queries):
    from sklearn import neighbors

    (targets,) = finish((5 * points[:, 0] * points[:, 1]).astype(dtype))
    ours, theirs = getattr(distributed, estimator), getattr(neighbors, estimator)

    def one_estimator():
        model = dask.delayed(theirs(work.k)).fit(points, targets)
        return [queries.map_blocks(ask, model.predict, drop_axis=1, meta=targets._meta)]

    return {
        "knear": lambda: [ours(work.k).fit(points, targets).predict(queries)],
        "scikit-learn, one model": one_estimator,
    }
