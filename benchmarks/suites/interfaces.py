"""The drop-in classes beside the ones that they replace, from tiny jobs to large ones."""

import itertools
from functools import partial

import numpy as np
from scipy import spatial
from sklearn import neighbors

import knear
from benchmarks import rivals
from benchmarks.race import Options, Table, race, with_threads
from benchmarks.workloads import clustered
from knear.search.compile_policy import compile_at_once

SHAPES = [  # points, queries, dimensions
    (100, 1, 3),
    (100, 100, 3),
    (10_000, 100, 3),
    (10_000, 100_000, 3),
    (1_000_000, 100, 3),
    (1_000_000, 100_000, 3),
    (100, 100, 50),
    (10_000, 1, 50),
    (10_000, 100, 50),
    (50_000, 2000, 50),
]


def tree(library, points, queries, threads):
    return library.KDTree(points).query(queries, 5, workers=threads)[0]


def regressor(library, points, queries, threads):
    return library.KNeighborsRegressor(n_jobs=threads).fit(points, points[:, 0]).predict(queries)


def run(options: Options) -> None:
    compile_at_once()  # as in a process that has been at work for a few seconds
    for job, title, rival, library in [
        (tree, "KDTree", "SciPy", spatial),
        (regressor, "KNeighborsRegressor", "scikit-learn", neighbors),
    ]:
        table = Table(f"{title}: build and search together, clustered points, k = 5")
        for (n, m, d), threads in itertools.product(SHAPES, options.threads):
            if options.wants(label := with_threads(f"{n:,} × {m:,}, {d}-D", threads)):
                data = clustered(n, d), clustered(m, d, 1), threads
                calls = {"knear": partial(job, knear, *data), rival: partial(job, library, *data)}
                with rivals.thread_limit(threads):
                    np.testing.assert_allclose(*(call() for call in calls.values()))
                    table.add(label, race(calls, seconds=0.3))
        table.close()
