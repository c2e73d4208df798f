"""The correlation distance: the cosine distance between rows less their means."""

from itertools import count, pairwise

import numpy as np

from knear.arrays import Floats, Points
from knear.magnitudes import magnitudes
from knear.metrics.base import Settings, ToAll
from knear.metrics.embedded import EPSILON, EUCLIDEAN
from knear.metrics.library import FromSciPy

_CELLS_PER_CALL = 50_000  # of `cdist`: they take about as long as the call itself
_SHORTEST, _LONGEST = 1e-140, 1e140  # centred rows, beyond which SciPy's sums may leave the range


class Correlation(FromSciPy, names={"correlation": ("w",)}):
    """Half the squared chord between the centred rows' unit vectors shortlists, and SciPy measures.

    The order of SciPy's sums depends on its compiler, so nothing else could give its bits.
    """

    def __init__(self, settings: Settings, points: Points) -> None:
        self.settings, (least, most) = settings, magnitudes(points)
        # Then a centred row is zero, or well between _SHORTEST and _LONGEST.
        if settings.params.get("w") is None and least > 1e-100 and most < 1e100:
            self.embedding = EUCLIDEAN

    def to_all(self, points: Points) -> ToAll:
        if self.settings.params.get("w") is not None:
            return super().to_all(points)
        centred = self.prepare(points)
        return lambda queries: _cosine_distances(self.prepare(queries), centred)

    def prepare(self, rows: Points) -> Floats:
        rows = np.ascontiguousarray(rows, np.float64)
        return np.asarray(rows - np.add.reduce(rows, axis=1, keepdims=True) / rows.shape[1])

    def measure(self, points: Points, queries: Points) -> Floats:
        """From each query to its own row or rows of points.

        `cdist` only measures all pairs. So it gets a few queries at a time with all their points.
        """
        shape, columns = points.shape[:-1], points.shape[-1]
        points, queries = points.reshape(-1, columns), queries.reshape(-1, columns)
        is_new = np.append(True, (queries[1:] != queries[:-1]).any(axis=1))[: len(queries)]
        rows = (is_new.cumsum() - 1).repeat(len(points) // max(1, len(queries)))
        queries, distances = queries[is_new], np.empty(len(points))
        per_query = max(1, len(points)) / max(1, len(queries))
        step = max(1, int((_CELLS_PER_CALL / (per_query * (columns + 8))) ** 0.5))
        starts = rows.searchsorted(np.arange(0, len(queries) + step, step)).tolist()
        for first, (start, stop) in zip(count(0, step), pairwise(starts)):
            every = _cosine_distances(queries[first : first + step], points[start:stop])
            distances[start:stop] = every[rows[start:stop] - first, np.arange(stop - start)]
        return distances.reshape(shape)

    def embed(self, rows: Points) -> Floats:
        """A constant row is nobody's neighbour. It goes far out along the diagonal."""
        lengths = _lengths(rows)
        is_sound = (lengths > _SHORTEST) & (lengths < _LONGEST)
        units = rows * (1 / np.where(is_sound, lengths, 1))[:, None]
        units[~is_sound] = 4 / np.sqrt(max(1, rows.shape[1]))
        return np.asarray(units)

    def proxy_radius(self, distances: Floats, queries: Points) -> Floats:
        # SciPy's cosine errs by at most (d + 4) ε in any order of summing, and so does a unit
        # vector, or relatively its distance from another.
        error, lengths = 4 * (queries.shape[-1] + 4) * EPSILON, _lengths(queries)
        radii = np.sqrt(2 * np.minimum(distances, 2) + error) * (1 + error) + error
        is_sound = (lengths > _SHORTEST) & (lengths < _LONGEST)
        return np.where(is_sound, radii, np.where(queries.any(axis=1), np.inf, 0))


def _lengths(rows: Points) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", rows, rows)))


def _cosine_distances(queries: Points, points: Points) -> Floats:
    from scipy.spatial.distance import cdist

    return np.asarray(cdist(queries, points, "cosine"))
