"""Radius search, and the memory that it takes beyond its result."""

import itertools
import tracemalloc

import numpy as np

from benchmarks import contest, rivals
from benchmarks.race import Options, Table, with_threads
from benchmarks.workloads import uniform


def run(options: Options) -> None:
    table = Table("Radius search, uniform 3-D, 200k points")
    points, peaks = uniform(200_000, 3), []
    for (hits, m), threads in itertools.product(((20, 100_000), (500, 10_000)), options.threads):
        if not options.wants(label := with_threads(f"{m // 1000}k queries, {hits} hits", threads)):
            continue
        queries, radius = uniform(m, 3, 1), (hits / len(points) * 3 / 4 / np.pi) ** (1 / 3)
        builders = {"knear": rivals.build_knear, **rivals.builders()}
        searches = {who: build(points, threads) for who, build in builders.items()}
        table.add(label, contest.within(searches, queries, radius))
        tracemalloc.start()
        result = sum(array.nbytes for array in searches["knear"].within(queries, radius))
        peaks.append(tracemalloc.get_traced_memory()[1] / result)
        tracemalloc.stop()
    table.close()
    if peaks:
        print(f"Peak memory is at most {max(peaks):.2f} times the result.")
