"""Many shapes of work, each one change away from 100k uniform 3-D points, 10k queries, k = 10."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from benchmarks import contest, rivals
from benchmarks.race import Options, Table, race, with_threads
from benchmarks.workloads import clustered, gaussian, uniform
from knear.search import costs
from knear.search.compile_policy import compile_at_once


def plane(n, d, seed=0):
    return uniform(n, 2, seed) @ gaussian(2, d, 100)


def line(n, d, seed=0):
    return np.sort(uniform(n, 1, seed), axis=0) @ gaussian(1, d, 100)


def heavy_tails(n, d, seed=0):
    return np.random.default_rng(seed).standard_cauchy((n, d))


def integer_grid(n, d, seed=0):
    return np.random.default_rng(seed).integers(30, size=(n, d)).astype(float)


def one_hot(n, d, seed=0):
    """Four categorical columns, so that distances take five values."""
    return np.eye(d // 4)[np.random.default_rng(seed).integers(d // 4, size=(n, 4))].reshape(n, d)


def mostly_zeros(n, d, seed=0):
    return uniform(n, 1, seed) * np.eye(d)[np.random.default_rng(seed + 2).integers(d, size=n)]


def far_away(n, d, seed=0):
    return uniform(n, d, seed) + 100 * (seed > 0) * gaussian(n, d, seed)


def data_frame(array):
    import pandas as pd

    return pd.DataFrame(array)


AWKWARD_SHAPES = plane, line, heavy_tails, integer_grid, mostly_zeros, far_away
FORMS = {
    "float32": partial(np.asarray, dtype=np.float32),
    "int64": lambda array: (array * 1e6).astype(np.int64),
    "Fortran order": np.asfortranarray,
    "DataFrame": data_frame,
}


@dataclass(frozen=True)
class Work:
    n: int = 100_000
    m: int = 10_000
    d: int = 3
    k: int = 10
    p: float = 2
    make: object = uniform
    form: object = np.asarray


def variations():
    base = Work()
    yield from ((f"{n:,} points", replace(base, n=n)) for n in (100, 10**4, 10**6, 10**7))
    yield from ((f"batch of {m:,}", replace(base, m=m)) for m in (1, 100, 10**6))
    yield from ((f"k = {k:,}", replace(base, k=k)) for k in (1, 2, 30, 1000))
    yield from ((f"{d}-D", replace(base, d=d)) for d in (1, 2, 5, 10))
    yield from ((f"{d:,}-D", replace(base, n=20_000, m=1000, d=d)) for d in (20, 100, 1000))
    for make in clustered, *AWKWARD_SHAPES:
        name = make.__name__.replace("_", " ")
        yield name, replace(base, make=make)
        yield f"{name}, 12-D", replace(base, make=make, d=12, m=2000)
    high = replace(base, n=20_000, m=1000, d=100)
    yield from ((f"batch of {m}, 100-D", replace(high, m=m)) for m in (1, 100))
    yield "k = 1,000, 100-D", replace(high, k=1000)
    for make in clustered, heavy_tails, one_hot, far_away:
        yield f"{make.__name__.replace('_', ' ')}, 100-D", replace(high, make=make)
    yield from ((name, replace(base, form=form)) for name, form in FORMS.items())
    for p in 1, 1.5, 3, np.inf:
        yield f"p = {p}", replace(base, p=p)
        yield f"p = {p}, 20-D", replace(base, p=p, n=20_000, m=500, d=20)


def run(options: Options) -> None:
    compile_at_once()  # as in a process that has been at work for a few seconds
    table, builds = Table("Queries"), {}
    for name, work in variations():
        for threads in options.threads:
            if options.wants(label := with_threads(name, threads)):
                with rivals.thread_limit(threads):
                    times, builds[label] = measure(work, threads)
                table.add(label, times)
    table.close()
    table = Table("Build, beside the other trees")
    for label, times in builds.items():
        if times:
            table.add(label, times)
    table.close()


def measure(work: Work, threads: int):
    points = work.form(work.make(work.n, work.d))
    queries = work.form(work.make(work.m, work.d, 1))
    kinds = ("tree",) * (work.d <= 20) + ("scan",) * (work.d >= 10 or work.n <= 100)
    builders = rivals.builders(kinds, work.p, work.d)
    if work.n >= 10**7:
        builders = {who: builders[who] for who in builders if who != "scikit-learn"}  # minutes
    builders = {"knear": rivals.build_knear} | {
        who: partial(rivals.converting, build) for who, build in builders.items()
    }
    calls = {who: partial(build, points, threads, work.p) for who, build in builders.items()}
    searches = {who: call() for who, call in calls.items()}
    if work.n <= 10**6:
        contest.check_against_plain(points, queries, searches["knear"], work.k, work.p)
    times = contest.nearest(searches, queries, work.k, exact=kinds == ("tree",))
    # For these, knear builds only once the queries call for it. `interfaces` times whole jobs.
    is_deferred = work.d > costs.TREE_FIRST_DIMENSIONS or work.n <= costs.TREE_FIRST_POINTS
    if is_deferred or (work.m, work.k) not in ((Work.m, Work.k), (2000, Work.k)):
        return times, None
    trees = ["knear", *rivals.builders(("tree",), work.p).keys() & calls.keys()]
    return times, race({who: calls[who] for who in trees}, seconds=0.2)
