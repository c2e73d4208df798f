"""Whole jobs that change everything at once, drawn at random, beside SciPy and scikit-learn."""

import random
from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors

import knear
from benchmarks import rivals
from benchmarks.race import Options, Table, race
from benchmarks.suites import wide
from benchmarks.workloads import clustered, uniform
from knear.search.compile_policy import compile_at_once

DRAWS = 400
CHOICES = {
    "n": (100, 1000, 10_000, 100_000, 1_000_000),
    "m": (1, 100, 10_000),
    "d": (1, 2, 3, 5, 8, 12, 20, 100, 1000),
    "k": (1, 10, 100, 1000),
    "p": (2, 2, 1, 3, np.inf),
    "make": (uniform, clustered, *wide.AWKWARD_SHAPES),
    "form": (np.asarray, np.asarray, *wide.FORMS.values()),
}


def drawn(seed: int) -> Iterator[wide.Work]:
    """Without the jobs that could keep a rival busy for more than a second or two."""
    choose = random.Random(seed).choice
    while True:
        work = wide.Work(**{name: choose(values) for name, values in CHOICES.items()})
        prunes = work.d <= 3 and work.make is not wide.far_away
        cells = work.m * min(work.n, 1000 if prunes else work.n) * (work.d + 10)
        is_quick = cells * {2: 1, 3: 50}.get(work.p, 5) <= 3e9 and work.m * work.k <= 1e6
        if is_quick and work.k <= work.n and work.n * work.d <= 1e7:
            yield work


def ours(points, queries, k, p):
    return knear.Index(points, p=p, workers=1).nearest(queries, k)[0]


def by_scipy(points, queries, k, p):
    return cKDTree(points, balanced_tree=False).query(queries, k, p=p)[0]


def by_sklearn(points, queries, k, p):
    return NearestNeighbors(p=p).fit(points).kneighbors(queries, k)[0]


def run(options: Options) -> None:
    compile_at_once()  # as in a process that has been at work for a few seconds
    table, forms = Table("Build and search, 1 thread"), {f: n for n, f in wide.FORMS.items()}
    for work in islice(drawn(seed=0), DRAWS):
        label = (
            f"{work.n:,} × {work.m:,}, {work.d:,}-D, k = {work.k:,}, p = {work.p}, "
            f"{work.make.__name__.replace('_', ' ')}, {forms.get(work.form, 'float64')}"
        )
        if options.wants(label):
            points = work.form(work.make(work.n, work.d))
            queries = work.form(work.make(work.m, work.d, 1))
            jobs = {"knear": ours, "SciPy": by_scipy, "scikit-learn": by_sklearn}
            expected = by_scipy(points, queries[:3], work.k, work.p).ravel()
            found = ours(points, queries, work.k, work.p)[:3].ravel()
            np.testing.assert_allclose(found, expected, rtol=1e-9, err_msg=label)
            if work.d > 20 and work.p == 2 and work.n * work.m * work.d > 1e8:
                del jobs["SciPy"]  # seconds, where scikit-learn multiplies matrices
            calls = {
                who: partial(job, points, queries, work.k, work.p) for who, job in jobs.items()
            }
            with rivals.thread_limit(1):
                table.add(label, race(calls, rounds=3, seconds=0.05))
    table.close()
