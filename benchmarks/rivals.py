"""Every contender behind one interface: `build(points, threads, p)` returns its searches."""

import os
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

import knear


@dataclass(frozen=True)
class Searches:
    nearest: Callable[[np.ndarray, int], Any]
    distances: Callable[[Any], np.ndarray]  # from `nearest`'s result; not timed
    within: Callable[[np.ndarray, float], Any] | None = None  # ids, in any order
    hits: Callable[[Any], int] = lambda lists: sum(map(len, lists))  # from `within`'s; not timed


def first(result):
    return result[0]


def root_of(position, p):
    return lambda result: result[position] ** (1 / p)


def build_knear(points, threads, p=2, **options):
    index = knear.Index(points, p=p, workers=threads, **options)
    within = partial(index.within, sort=False)
    return Searches(index.nearest, first, within, lambda found: len(found.indices))


def build_scipy(points, threads, p=2, **options):
    from scipy.spatial import cKDTree

    tree = cKDTree(points, **options)
    within = partial(tree.query_ball_point, p=p, workers=threads, return_sorted=False)
    return Searches(partial(tree.query, p=p, workers=threads), first, within)


def build_sklearn(points, threads, p=2, package="sklearn", algorithm="kd_tree"):
    neighbors = __import__(f"{package}.neighbors").neighbors
    model = neighbors.NearestNeighbors(algorithm=algorithm, p=p, n_jobs=threads).fit(points)
    return Searches(model.kneighbors, first, partial(model.radius_neighbors, return_distance=False))


def build_pykdtree(points, threads, p=2):
    from pykdtree.kdtree import KDTree

    return Searches(KDTree(points).query, first)  # OpenMP: see `thread_limit`


def build_napf(points, threads, p=2):
    from napf import KDT

    tree = KDT(points, metric=p, nthread=threads)
    return Searches(
        tree.knn_search,
        root_of(0, p),
        lambda queries, radius: tree.radius_search(queries, radius**p, False)[0],
    )


def build_flannrust(points, threads, p=2):
    from flannrust import KDTree

    tree = KDTree(points, metric=f"l{p}", threads=threads)
    return Searches(
        partial(tree.query, workers=threads),
        root_of(0, p),
        lambda queries, radius: tree.query_radius(queries, radius**p, False, workers=threads)[0],
    )


def build_faiss(points, threads, p=2, blas_threshold=None):
    import faiss

    metric = {1: faiss.METRIC_L1, 2: faiss.METRIC_L2, np.inf: faiss.METRIC_Linf}[p]
    index = faiss.IndexFlat(points.shape[1], metric)
    index.add(points)
    nearest = partial(faiss_search, index, blas_threshold=blas_threshold)
    return Searches(nearest, root_of(0, 2) if p == 2 else first)


def faiss_search(index, queries, k, blas_threshold=None):
    import faiss

    usual = faiss.cvar.distance_compute_blas_threshold
    faiss.cvar.distance_compute_blas_threshold = blas_threshold or usual
    try:
        return index.search(queries, k)
    finally:
        faiss.cvar.distance_compute_blas_threshold = usual


def converting(build, points, threads, p):
    """Some rivals take only C-ordered floats. Their users convert, so that counts in their time."""

    def floats(rows):
        rows = np.ascontiguousarray(rows)
        return rows if rows.dtype.kind == "f" else rows.astype(np.float64)

    searches = build(floats(points), threads, p)
    return replace(searches, nearest=lambda queries, k: searches.nearest(floats(queries), k))


@dataclass(frozen=True)
class Rival:
    name: str
    package: str
    kind: str  # "tree" or "scan"
    build: Callable[..., Searches]
    norms: tuple[float, ...] | None = None  # None: any p
    max_dimensions: float = np.inf


RIVALS = [
    Rival("SciPy", "scipy", "tree", build_scipy),
    Rival("SciPy unbalanced", "scipy", "tree", partial(build_scipy, balanced_tree=False)),
    Rival("scikit-learn", "sklearn", "tree", build_sklearn),
    Rival("pykdtree", "pykdtree", "tree", build_pykdtree, (2,), 127),
    Rival("napf", "napf", "tree", build_napf, (1, 2)),
    Rival("flannrust", "flannrust", "tree", build_flannrust, (1, 2)),
    Rival("scikit-learn brute", "sklearn", "scan", partial(build_sklearn, algorithm="brute")),
    Rival(
        "intelex",
        "sklearnex",
        "scan",
        partial(build_sklearn, package="sklearnex", algorithm="brute"),
    ),
    Rival("faiss", "faiss", "scan", build_faiss, (1, 2, np.inf)),
    Rival("faiss BLAS", "faiss", "scan", partial(build_faiss, blas_threshold=20), (2,)),
]


def builders(kinds=("tree",), p=2, dimensions=1):
    """The installed rivals that can do this work."""
    return {
        rival.name: rival.build
        for rival in RIVALS
        if rival.kind in kinds
        and (rival.norms is None or p in rival.norms)
        and dimensions <= rival.max_dimensions
        and find_spec(rival.package)
    }


@cache
def load_libraries():
    """scikit-learn searches once before faiss is loaded, or it would lose its threads.

    At its first search it notes every BLAS, to hold each to one thread whenever it searches.
    faiss's BLAS does that through OpenMP, which scikit-learn's own threads share.
    """
    build_sklearn(np.eye(20), 1, algorithm="brute").nearest(np.eye(20), 1)
    for package in "pykdtree.kdtree", "faiss":
        __import__(package)


@contextmanager
def thread_limit(threads):
    """Holds OpenMP, BLAS and knear's default to `threads`. It reaches loaded libraries only."""
    load_libraries()
    with threadpool_limits(threads), patch.dict(os.environ, OMP_NUM_THREADS=str(threads)):
        yield
