"""Build and search within groups, against the same job without them."""

import itertools
from functools import partial

import numpy as np

import knear
from benchmarks.race import Options, Table, race, with_threads
from benchmarks.workloads import uniform

SHAPES = (3, 1_000_000, 300_000), (16, 200_000, 10_000), (128, 200_000, 2_000)


def labels(size, count, is_skewed, seed):
    """Skewed groups follow Zipf's law."""
    shares = 1 / np.arange(1, count + 1) if is_skewed else np.ones(count)
    return np.random.default_rng(seed).choice(count, size, p=shares / shares.sum())


def job(points, queries, threads, groups=None, asked=None):
    return knear.Index(points, workers=threads, groups=groups).nearest(queries, 10, groups=asked)


def run(options: Options) -> None:
    table = Table("Build and search within groups, k = 10")
    for columns, size, m in SHAPES:
        points, queries = uniform(size, columns), uniform(m, columns, 1)
        rows = itertools.product((2, 30, 1000, 100_000), ("even", "skewed"), options.threads)
        for count, spread, threads in rows:
            label = f"{columns}-D {size // 1000}k × {m // 1000}k, {count:,} {spread} groups"
            if not options.wants(label := with_threads(label, threads)):
                continue
            groups, asked = (labels(n, count, spread == "skewed", n) for n in (size, m))
            whole = partial(job, points, queries, threads)
            ids = whole(groups, asked).indices
            assert (np.append(groups, -1)[ids] == np.where(ids < size, asked[:, None], -1)).all()
            calls = {"knear": partial(whole, groups, asked), "knear without groups": whole}
            table.add(label, race(calls, seconds=0.2))
    table.close()
