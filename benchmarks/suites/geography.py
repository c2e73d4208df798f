"""Haversine searches beside scikit-learn's ball tree."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from sklearn.neighbors import BallTree

import knear
from benchmarks.race import Options, Table, race, with_threads
from benchmarks.workloads import clustered, globe

EARTH_KM = 6371.0
SEARCHES = {
    "k = 1": (lambda index, x: index.nearest(x, 1), lambda tree, x: tree.query(x, 1)),
    "k = 10": (
        lambda index, x: index.nearest(x, 10),
        lambda tree, x: tree.query(x, 10),
    ),
    "within 25 km": (
        lambda index, x: index.within(x, 25 / EARTH_KM)[::-1],
        lambda tree, x: tree.query_radius(x, 25 / EARTH_KM, True, sort_results=True)[::-1],
    ),
}


def places(options):
    yield "generated towns", (clustered(150_000, 2) - 0.5) * [120, 330]
    if data := options.real("cities"):
        yield "cities", data["X"]


def in_parts(search, tree, queries, threads):
    """As scikit-learn's estimators share out queries under `n_jobs`."""
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(partial(search, tree), np.array_split(queries, threads)))


def run(options: Options) -> None:
    table = Table("Haversine: 10k queries, over the globe or beside the points")
    for name, degrees in places(options):
        points = np.radians(degrees)
        index, tree = knear.Index(points, "haversine"), BallTree(points, metric="haversine")
        beside = np.random.default_rng(0).permutation(points)[:10_000] + 1e-4
        for where, queries in ("globe", np.radians(globe(10_000))), ("beside", beside):
            for kind, (ours, theirs) in SEARCHES.items():
                for threads in options.threads:
                    label = with_threads(f"{name} × {where}, {kind}", threads)
                    if not options.wants(label):
                        continue
                    search = partial(ours, index.with_workers(threads), queries)
                    expected = np.concatenate(theirs(tree, queries[:500])[0])
                    found = search()[0].ravel()[: len(expected)]
                    np.testing.assert_allclose(found, expected, rtol=1e-9, err_msg=label)
                    rival = partial(in_parts, theirs, tree, queries, threads)
                    table.add(label, race({"knear": search, "scikit-learn": rival}, seconds=0.5))
    table.close()
