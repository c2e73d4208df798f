"""Compare an index with the oracle on every kind of query."""

import numpy as np

from tests import oracle

GRID = np.random.default_rng(0).integers(0, 4, (600, 3)).astype(float)
ALL_KINDS = ("first", "nearest", "within", "count")


def uniform(rows, columns, seed=0):
    return np.random.default_rng(seed).random((rows, columns))


def assert_same(found, expected):
    """Every array agrees to the bit, in shape and in type."""
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


def reported(index, queries, expected, rtol=1e-12, atol=0):
    """The index's own matrix of distances, once it is close to the `expected` one.

    Where libraries may round differently, selection must still be exact on this matrix.
    """
    distances, ids = index.nearest(queries, max(2, len(index)))
    matrix = np.full((len(expected), len(index) + 1), np.nan)
    np.put_along_axis(matrix, ids, distances, axis=1)
    np.testing.assert_allclose(matrix[:, :-1], expected, rtol=rtol, atol=atol)
    return matrix[:, :-1]


def check(index, queries, matrix, kinds=ALL_KINDS, ks=(2, 7, 40), seed=0, **asked):
    """`matrix` holds the distances from `queries` (or, if None, the points) to the points.

    It is NaN where a point may not answer, as it may not under the options `asked`.
    """
    rng = np.random.default_rng(seed)
    rows, size = matrix.shape
    radii = np.zeros(rows)
    if size:  # each radius is a distance that occurs, so the boundary always matters
        ranks = rng.integers(0, min(size, 50), rows)
        radii = np.nan_to_num(np.sort(matrix, axis=1)[np.arange(rows), ranks])
    own = {"exclude": np.arange(size)} if queries is None else {}
    filters = {"mask": rng.random(size) < 0.6}
    if queries is not None and size and "exclude" not in asked:
        filters["exclude"] = np.nan_to_num(matrix, nan=np.inf).argmin(axis=1)
    one_radius = float(np.median(radii)) if rows else 1.0
    for options, radius in ({}, np.inf), ({}, one_radius), (filters, np.inf), (filters, radii):
        for k in (1,) * ("first" in kinds) + ks * ("nearest" in kinds):
            found = index.nearest(queries, k, max_distance=radius, **options | asked)
            assert_same(found, oracle.nearest(matrix, k, radius, **options, **own))
        for sort in (True, False) * ("within" in kinds):
            found = index.within(queries, radius, sort=sort, **options | asked)
            assert_same(found, oracle.within(matrix, radius, sort, **options, **own))
        if "count" in kinds:
            found = index.count(queries, radius, **options | asked)
            assert_same([found], [oracle.count(matrix, radius, **options, **own)])
    if queries is None and "count" in kinds:
        for radius in 0.0, one_radius, np.inf:
            assert_same([index.pairs(radius)], [np.argwhere(np.triu(matrix <= radius, 1))])
