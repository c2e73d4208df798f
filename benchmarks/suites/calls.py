"""What one small call costs."""

from functools import partial

from benchmarks import rivals
from benchmarks.race import Options, Table, race
from benchmarks.workloads import uniform

CALLS = 2000


def one_by_one(search, queries, argument):
    for query in queries:
        search(query, argument)


def run(options: Options) -> None:
    table = Table("One query a call, uniform 3-D, 100k points")
    points, queries = uniform(100_000, 3), list(uniform(CALLS, 3, 1)[:, None])
    builders = {"knear": rivals.build_knear, **rivals.builders()}
    with rivals.thread_limit(1):
        searches = {who: build(points, 1) for who, build in builders.items()}
        searches["knear"].nearest(points, 1), searches["knear"].nearest(points, 10)  # compiles
        for k in 1, 10:
            for rival in "pykdtree", "SciPy", "flannrust":
                if rival in searches and options.wants(label := f"k = {k}, beside {rival}"):
                    pair = {
                        who: partial(one_by_one, searches[who].nearest, queries, k)
                        for who in ("knear", rival)
                    }
                    table.add(label, {who: time / CALLS for who, time in race(pair, 15).items()})
    table.close()
