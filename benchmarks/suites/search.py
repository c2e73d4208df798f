"""Build and batch queries on the data that kd-trees are for."""

import itertools
from functools import partial

from benchmarks import contest, rivals, workloads
from benchmarks.race import Options, Table, race, with_threads


def run(options: Options) -> None:
    builds = {}
    table = Table("Batch queries")
    for name, *data in workloads.low_dimensional(options):
        for dtype, threads in itertools.product(("float64", "float32"), options.threads):
            label = with_threads(f"{name}, {dtype}", threads)
            points, queries = workloads.narrowed(*data, dtype)
            ks = [k for k in (1, 10, 100) if options.wants(f"{label}, k = {k}")]
            if not ks:
                continue
            builders = {"knear": rivals.build_knear, **rivals.builders()}
            with rivals.thread_limit(threads):
                searches = {who: build(points, threads) for who, build in builders.items()}
                for k in ks:
                    contest.check_against_plain(points, queries, searches["knear"], k)
                    table.add(f"{label}, k = {k}", contest.nearest(searches, queries, k))
                calls = {who: partial(build, points, threads) for who, build in builders.items()}
                calls["knear"] = partial(calls["knear"], algorithm="tree")  # or it might wait
                builds[label] = race(calls, seconds=0.2)
    table.close()
    table = Table("Build")
    for label, times in builds.items():
        table.add(label, times)
    table.close()
