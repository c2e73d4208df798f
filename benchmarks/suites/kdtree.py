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

POINTS, QUERIES = uniform(200_000, 3), uniform(50_000, 3, seed=1)
RADIUS = 0.03  # about 20 points in a ball
RADII = np.linspace(0.005, 0.05, 10)
WEIGHTS = uniform(len(POINTS), 1).ravel(), uniform(len(QUERIES), 1).ravel()

THREADED = {
    "query, k = 1": lambda tree, **more: tree.query(QUERIES, **more),
    "query, k = 10": lambda tree, **more: tree.query(QUERIES, 10, **more),
    "query_ball_point, lists": lambda tree, **more: tree.query_ball_point(QUERIES, RADIUS, **more),
    "query_ball_point, lengths": lambda tree, **more: tree.query_ball_point(
        QUERIES, RADIUS, return_length=True, **more
    ),
}
UNTHREADED = {
    "query, 2,000 single calls": lambda tree, _: [tree.query(x) for x in QUERIES[:2000]],
    "query_ball_point, 2,000 single calls": lambda tree, _: [
        tree.query_ball_point(x, RADIUS, return_sorted=True) for x in QUERIES[:2000]
    ],
    "query_ball_tree": lambda tree, other: other.query_ball_tree(tree, RADIUS),
    "query_pairs, ndarray": lambda tree, _: tree.query_pairs(RADIUS, output_type="ndarray"),
    "query_pairs, set": lambda tree, _: tree.query_pairs(RADIUS / 2),
    "count_neighbors, 1 radius": lambda tree, other: tree.count_neighbors(other, RADIUS),
    "count_neighbors, 10 radii": lambda tree, other: tree.count_neighbors(other, RADII),
    "count_neighbors, weighted": lambda tree, other: tree.count_neighbors(other, RADII, 2, WEIGHTS),
    **{
        f"sparse_distance_matrix, {kind}": lambda tree, other, kind=kind, radius=radius: (
            other.sparse_distance_matrix(tree, radius, output_type=kind)
        )
        for kind, radius in [
            ("ndarray", RADIUS),
            ("coo_matrix", RADIUS),
            ("dok_matrix", RADIUS / 2),
        ]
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
        ours, theirs = (np.sort(pairs @ [len(POINTS), 1]) for pairs in (ours, theirs))
        return np.array_equal(ours, theirs)
    return np.allclose(ours, theirs, rtol=1e-10, atol=0)


def agree_quickly(ours, theirs):
    return ours == theirs if isinstance(ours, list) else agree(ours, theirs)


@patch.dict(os.environ, OMP_NUM_THREADS="1")
def run(options: Options) -> None:
    builders = {
        "knear": knear.KDTree,
        "SciPy": spatial.KDTree,
        "SciPy cKDTree, unbalanced": partial(spatial.cKDTree, balanced_tree=False),
    }
    trees = {name: (build(POINTS), build(QUERIES)) for name, build in builders.items()}
    table = Table("KDTree: 200k points and 50k queries, uniform in 3-D")
    if options.wants("build"):
        table.add("build", race({name: partial(b, POINTS) for name, b in builders.items()}))
    rows = {
        with_threads(label, threads): lambda tree, _, call=call, threads=threads: call(
            tree, workers=threads
        )
        for label, call in THREADED.items()
        for threads in options.threads
    }
    for label, call in (rows | UNTHREADED).items():
        if options.wants(label):
            calls = {name: partial(call, *pair) for name, pair in trees.items()}
            assert agree(calls["knear"](), calls["SciPy"]()), label
            table.add(label, race(calls, seconds=0.5))
    table.close()
