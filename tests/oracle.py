"""What every search must return, in the plainest NumPy. It imports nothing from knear."""

import numpy as np

TINY = np.finfo(float).tiny


def minkowski(points, queries, p=2, feature_weights=None, boxsize=None):
    """The (queries, points) matrix, folded from left to right in float64."""
    points, queries = np.asarray(points, float), np.asarray(queries, float)
    columns = points.shape[1]
    weights = np.broadcast_to(1.0 if feature_weights is None else feature_weights, columns)
    sizes = []
    for x, q, side in zip(points.T, queries.T, np.broadcast_to(boxsize or 0, columns), strict=True):
        if side:
            size = abs(x % side % side - q[:, None] % side % side)
            sizes.append(np.minimum(size, side - size))
        else:
            sizes.append(abs(x - q[:, None]))
    if p == np.inf:
        return np.max([size * weight for size, weight in zip(sizes, weights, strict=True)], axis=0)
    with np.errstate(all="ignore"):
        folds = sum(size**p * weight for size, weight in zip(sizes, weights, strict=True))
        if p == 1:
            return folds
        scaled = [size * weight ** (1 / p) for size, weight in zip(sizes, weights, strict=True)]
        largest = np.max(scaled, axis=0)
        divided = largest * sum(np.nan_to_num(size / largest) ** p for size in scaled) ** (1 / p)
        in_range = np.isfinite(folds) & (folds >= TINY * max(1, *weights))
        return np.where(in_range, folds ** (1 / p), divided)


def cosine(points, queries):
    points, queries = np.asarray(points, np.longdouble), np.asarray(queries, np.longdouble)
    lengths = np.outer(np.sqrt((queries**2).sum(axis=1)), np.sqrt((points**2).sum(axis=1)))
    return (1 - queries @ points.T / np.where(lengths > 0, lengths, 1)).astype(float)


def inner_product(points, queries):
    points, queries = np.asarray(points, float), np.asarray(queries, float)
    rows = [[0 - (point * query).sum() for point in points] for query in queries]
    return np.reshape(rows, (len(queries), len(points)))


def haversine(points, queries):
    """By the arctangent formula, which shares no step with the haversine."""
    (lat, lon), (lat0, lon0) = np.asarray(points, float).T, np.asarray(queries, float).T[..., None]
    east = np.cos(lat) * np.sin(lon - lon0)
    north = np.cos(lat0) * np.sin(lat) - np.sin(lat0) * np.cos(lat) * np.cos(lon - lon0)
    up = np.sin(lat0) * np.sin(lat) + np.cos(lat0) * np.cos(lat) * np.cos(lon - lon0)
    return np.arctan2(np.hypot(east, north), up)


def mahalanobis(points, queries, VI):
    steps = np.asarray(points, float) - np.asarray(queries, float)[:, None]
    return np.sqrt(np.einsum("qpi,ij,qpj->qp", steps, VI, steps))


def ranked(matrix, radius=np.inf, mask=None, exclude=None):
    """Each query's eligible ids, by (distance, id)."""
    eligible = matrix <= np.reshape(radius, (-1, 1))
    if mask is not None:
        eligible &= mask
    for row, ids in enumerate(() if exclude is None else exclude):
        eligible[row] &= ~np.isin(np.arange(matrix.shape[1]), ids)
    orders = np.argsort(matrix, axis=1, kind="stable")
    return [order[allowed[order]] for order, allowed in zip(orders, eligible, strict=True)]


def nearest(matrix, k, max_distance=np.inf, **filters):
    distances = np.full((len(matrix), k), np.inf)
    indices = np.full((len(matrix), k), matrix.shape[1])
    for row, ids in enumerate(ranked(matrix, max_distance, **filters)):
        distances[row, : len(ids)], indices[row, : len(ids)] = matrix[row, ids[:k]], ids[:k]
    return distances, indices


def within(matrix, radius, sort=True, **filters):
    lists = [ids if sort else np.sort(ids) for ids in ranked(matrix, radius, **filters)]
    lengths = np.array([0, *map(len, lists)])
    indices = np.concatenate([np.empty(0, int), *lists])
    return lengths.cumsum(), indices, matrix[np.arange(len(lists)).repeat(lengths[1:]), indices]


def count(matrix, radius, **filters):
    return np.diff(within(matrix, radius, **filters)[0])
