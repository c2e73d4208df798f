"""Each method of KDTree beside SciPy's.

SciPy builds and joins trees on one thread, so on those rows knear is held to one as well.
"""

import os
from functools import partial
from unittest.mock import patch

import numpy as np
from scipy import spatial

import knear
from benchmarks.race import Options, Table, race, with_threads
from benchmarks.workloads import uniform
from knear.search.compile_policy import compile_at_once

SIZES = (200_000, 50_000), (10_000, 10_000), (100, 100)  # points and queries
SINGLE_CALLS = 2000


def threaded_calls(queries, radius):
    return {
        "query, k = 1": lambda tree, **more: tree.query(queries, **more),
        "query, k = 10": lambda tree, **more: tree.query(queries, 10, **more),
        "query_ball_point, lists": lambda tree, **more: tree.query_ball_point(
            queries, radius, **more
        ),
        "query_ball_point, lengths": lambda tree, **more: tree.query_ball_point(
            queries, radius, return_length=True, **more
        ),
    }


def other_calls(points, queries, radius):
    few, many = (np.linspace(radius / 6, radius * 5 / 3, count) for count in (10, 100))
    weights, some = (points[:, 0].copy(), queries[:, 0].copy()), queries[:SINGLE_CALLS]
    matrices = {"ndarray": radius, "coo_matrix": radius, "dok_matrix": radius / 2}
    return {
        "query, one a call": lambda tree, _: [tree.query(x) for x in some],
        "query_ball_point, one a call": lambda tree, _: [
            tree.query_ball_point(x, radius, return_sorted=True) for x in some
        ],
        "query_ball_tree": lambda tree, other: other.query_ball_tree(tree, radius),
        "query_pairs, ndarray": lambda tree, _: tree.query_pairs(radius, output_type="ndarray"),
        "query_pairs, set": lambda tree, _: tree.query_pairs(radius / 2),
        "count_neighbors, 1 radius": lambda tree, other: tree.count_neighbors(other, radius),
        "count_neighbors, 10 radii": lambda tree, other: tree.count_neighbors(other, few),
        "count_neighbors, 100 radii": lambda tree, other: tree.count_neighbors(other, many),
        "count_neighbors, weighted": lambda tree, other: tree.count_neighbors(
            other, few, 2, weights
        ),
        **{
            f"sparse_distance_matrix, {kind}": lambda tree, other, kind=kind: (
                other.sparse_distance_matrix(tree, matrices[kind], output_type=kind)
            )
            for kind in matrices
        },
    }


def agree(ours, theirs):
    """Pairs may come in any order."""
    if isinstance(ours, set):
        return ours == theirs
    if isinstance(ours, tuple | list) or getattr(ours, "dtype", None) == np.dtype(object):
        return len(ours) == len(theirs) and all(map(agree_quickly, ours, theirs))
    if hasattr(ours, "tocsr"):
        return ours.nnz == theirs.nnz and abs(ours.tocsr() - theirs.tocsr()).max() < 1e-15
    if np.ndim(ours) and ours.dtype.names:
        ours, theirs = (np.column_stack([found["i"], found["j"]]) for found in (ours, theirs))
    if np.shape(ours)[1:] == (2,):
        ours, theirs = (np.sort(pairs @ [2**32, 1]) for pairs in (ours, theirs))
        return np.array_equal(ours, theirs)
    return np.allclose(ours, theirs, rtol=1e-10, atol=0)


def agree_quickly(ours, theirs):
    return ours == theirs if isinstance(ours, list) else agree(ours, theirs)


@patch.dict(os.environ, OMP_NUM_THREADS="1")
def run(options: Options) -> None:
    compile_at_once()  # as in a process that has been at work for a few seconds
    for n, m in SIZES:
        table = Table(f"KDTree: {n:,} points and {m:,} queries, uniform in 3-D")
        measure(table, uniform(n, 3), uniform(m, 3, seed=1), options)
        table.close()


def measure(table: Table, points, queries, options: Options) -> None:
    builders = {
        "knear": knear.KDTree,
        "SciPy": spatial.KDTree,
        "SciPy cKDTree, unbalanced": partial(spatial.cKDTree, balanced_tree=False),
    }
    trees = {name: (build(points), build(queries)) for name, build in builders.items()}
    if options.wants("build"):
        table.add("build", race({name: partial(b, points) for name, b in builders.items()}))
    radius = (5.4 / len(points)) ** (1 / 3)  # about 20 points in a ball
    rows = {
        with_threads(label, threads): lambda tree, _, call=call, threads=threads: call(
            tree, workers=threads
        )
        for label, call in threaded_calls(queries, radius).items()
        for threads in options.threads
    }
    for label, call in (rows | other_calls(points, queries, radius)).items():
        if options.wants(label):
            calls = {name: partial(call, *pair) for name, pair in trees.items()}
            assert agree(calls["knear"](), calls["SciPy"]()), label
            table.add(label, race(calls, seconds=0.5))
