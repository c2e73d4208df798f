"""High dimensions, where a tree decays, beside the flat indexes."""

import itertools

import numpy as np

from benchmarks import contest, rivals
from benchmarks.race import Options, Table, with_threads
from benchmarks.workloads import gaussian


def with_outliers(points, queries):
    points = points.copy()
    points[:: len(points) // 5] += 1e6
    return points, queries


def with_huge_column(points, queries):
    scales = np.ones(points.shape[1])
    scales[0] = 1000
    return points * scales, queries * scales


def workloads(options: Options):
    """Each as label, points, queries, p, and whether the rivals' answers can be trusted."""
    shapes = (100_000, 32), (100_000, 128), (20_000, 768)
    bases = {f"{n // 1000}k × 1k, {d}-D": (gaussian(n, d), gaussian(1000, d, 1)) for n, d in shapes}
    if data := options.real("mnist5k"):
        rows = np.random.default_rng(0).permutation(data["X"]).astype(float)
        bases["mnist5k 4k × 1k"] = rows[:4000], rows[4000:]
    for label, base in bases.items():
        yield label, *base, 2, True
        yield f"{label}, far outliers", *with_outliers(*base), 2, False
        yield f"{label}, one huge column", *with_huge_column(*base), 2, False
    for p in 1, np.inf:
        yield f"50k × 500, 64-D, p = {p}", gaussian(50_000, 64), gaussian(500, 64, 1), p, True


def run(options: Options) -> None:
    table = Table("High dimensions, float32, k = 10")
    for (name, *data, p, trusted), threads in itertools.product(
        workloads(options), options.threads
    ):
        if not options.wants(label := with_threads(name, threads)):
            continue
        points, queries = (each.astype(np.float32) for each in data)
        builders = {"knear": rivals.build_knear, **rivals.builders(("scan",), p)}
        with rivals.thread_limit(threads):
            searches = {who: build(points, threads, p) for who, build in builders.items()}
            contest.check_against_plain(points, queries, searches["knear"], 10, p)
            table.add(label, contest.nearest(searches, queries, 10, trusted))
    table.close()
