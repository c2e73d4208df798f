"""`algorithm="auto"` beside knear's own two engines. A ratio of 1 is a perfect choice."""

import itertools
from functools import partial

import numpy as np

import knear
from benchmarks.race import Options, Table, race
from benchmarks.workloads import clustered, uniform

ALGORITHMS = {"knear": "auto", "knear's tree": "tree", "knear's scan": "scan"}


def run(options: Options) -> None:
    table = Table("Choice of engine, 2k queries, k = 10, 1 thread")
    dimensions = 2, 4, 6, 8, 10, 12, 16, 32, 64, 128
    for make, n, d in itertools.product((uniform, clustered), (10_000, 100_000), dimensions):
        if not options.wants(label := f"{make.__name__} {n // 1000}k, {d}-D"):
            continue
        points, queries = make(n, d), make(2000, d, 1)
        calls = {
            name: partial(knear.Index(points, algorithm=algorithm, workers=1).nearest, queries, 10)
            for name, algorithm in ALGORITHMS.items()
        }
        if make is uniform and n * d > 1e6 and d > 16:
            del calls["knear's tree"]  # it reads every leaf, for tens of times as long
        answers = [call() for call in calls.values()]
        assert all(np.array_equal(answer, answers[0]) for answer in answers), label
        table.add(label, race(calls, seconds=0.2))
    table.close()
