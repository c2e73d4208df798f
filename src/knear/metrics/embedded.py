"""Distances that rise and fall with the Euclidean distance in other coordinates."""

import numpy as np
from numpy.linalg import matrix_rank

from knear import checks
from knear.arrays import Floats, Points
from knear.magnitudes import Extent, clipped
from knear.metrics.base import Metric, Settings, sample_for
from knear.metrics.inner_product import LONGEST_COMPILED, dot
from knear.metrics.lp import Lp, norm_for
from knear.slicing import CELLS_IN_CACHE, batches

EUCLIDEAN = Lp(norm_for(2))
EPSILON = 2.0**-52
NEARLY_PARALLEL = 2.0**-10  # a cosine distance below this has lost three digits to 1 - cosine
FAR = 1e100  # squares of coordinates up to this size stay finite


class Cosine(Metric, names={"cosine": ()}):
    """1 - cos(angle), which is half the squared chord between unit vectors.

    A zero vector stays at the origin, where its chords (1 or 0) are below the √2 that its
    distance of 1 stands for.
    """

    embedding, sparse_form = EUCLIDEAN, "cosine"

    def __init__(self, settings: Settings, points: Points) -> None:
        self.settings = settings
        if points.shape[1] <= LONGEST_COMPILED:
            self.dot_form, self.can_prefilter = "cosine", True

    def prepare(self, rows: Points) -> Floats:
        units = np.empty(rows.shape)
        for some in batches(len(rows), CELLS_IN_CACHE // max(1, rows.shape[1])):
            given, part = rows[some], units[some]
            # Dividing by the largest entry avoids overflow, and makes exact multiples identical.
            sizes = np.abs(given, order="F" if rows.shape[1] < 16 else "K")  # quick for short rows
            largest = sizes.max(axis=1, keepdims=True, initial=0)
            np.divide(given, np.where(largest > 0, largest, 1), dtype=np.float64, out=part)
            part /= np.sqrt(np.maximum(dot(part, part), 1))[:, None]
        return units

    def measure(self, points: Points, queries: Points) -> Floats:
        units, others = np.broadcast_arrays(points, queries)
        distances = np.minimum(1 - dot(units, others), 2)
        close = distances < NEARLY_PARALLEL
        chords = units[close] - others[close]
        distances[close] = dot(chords, chords) / 2
        return np.asarray(distances)

    def proxy_radius(self, distances: Floats, queries: Points) -> Floats:
        # The dot product errs by at most (d + 4) ε, and is used only above NEARLY_PARALLEL.
        error = 4 * (queries.shape[-1] + 4) * EPSILON / NEARLY_PARALLEL
        return np.asarray(np.sqrt(2 * np.minimum(distances, 2)) * (1 + error) + 1 / FAR)


class SquaredEuclidean(Metric, names={"sqeuclidean": ("w",)}):
    """The Euclidean distance without its root."""

    def __init__(self, settings: Settings, points: Points) -> None:
        self.settings, weights = settings, settings.params.get("w")
        self.embedding = Lp(EUCLIDEAN.norm, weights)
        heaviest = 1.0 if weights is None else weights.max(initial=1)
        self._limit = np.sqrt(1e300 / heaviest / max(1, points.shape[1]))  # keeps sums finite
        self._blur = np.sqrt(1e-290 * heaviest)  # below this, they may underflow

    def embed(self, rows: Points) -> Points:
        return clipped(rows, self._limit)

    def measure(self, points: Points, queries: Points) -> Floats:
        steps, weights = (
            np.subtract(points, queries, dtype=np.float64),
            self.settings.params.get("w"),
        )
        total = np.zeros(steps.shape[:-1])
        with np.errstate(all="ignore"):
            # Weighed first, a square leaves the range only if the result must.
            steps *= steps if weights is None else steps * weights
            for column in range(steps.shape[-1]):
                total += steps[..., column]
        return total

    def proxy_radius(self, distances: Floats, queries: Points) -> Floats:
        rounding = 4 * (queries.shape[-1] + 4) * EPSILON
        return np.asarray(np.maximum(np.sqrt(distances), self._blur) * (1 + rounding))


class Haversine(Metric, names={"haversine": ()}):
    """The angle between (latitude, longitude) rows in radians, whose chord is 2 sin(angle / 2)."""

    embedding, embeds_tightly, keeps_prepared = EUCLIDEAN, True, True
    limits = (float(np.float32(np.pi / 2)), 4 * np.pi)  # float32 rounds a pole upward

    def checked(self, rows: Points, name: str) -> tuple[Points, Extent]:
        if (columns := rows.shape[1]) != 2:
            raise ValueError(f"points must have 2 columns, latitude and longitude, not {columns}")
        extent, is_limited = checks.finite(rows, name), self.settings.algorithm != "pairwise"
        for angles, kind, limit in zip(rows.T, ("latitude", "longitude"), self.limits, strict=True):
            if is_limited and abs(angles).max(initial=0) > limit:
                row = np.argmax(abs(angles) > limit)
                raise ValueError(
                    f"{name} row {row} has {kind} {angles[row]:g}, which can only be degrees: "
                    "haversine takes (latitude, longitude) in radians, so apply np.radians"
                )
        return rows, extent

    def prepare(self, rows: Points) -> Floats:
        """With a third column: the radius of the ring of latitude.

        It comes twice, since NumPy gathers rows of 32 bytes far faster than rows of 24.
        """
        ring = np.cos(rows[:, 0], dtype=np.float64)
        return np.column_stack([rows, ring, ring])

    def embed(self, rows: Points) -> Floats:
        latitude, longitude, ring, _ = rows.T
        return np.stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)], -1)

    def measure(self, points: Points, queries: Points) -> Floats:
        north, east = (np.sin((points[..., at] - queries[..., at]) * 0.5) for at in (0, 1))
        squared = north * north + points[..., 2] * queries[..., 2] * (east * east)
        return np.asarray(2 * np.arcsin(np.sqrt(np.clip(squared, 0, 1))))

    def proxy_radius(self, distances: Floats, queries: Points) -> Floats:
        # Within `limits`, each of some twenty roundings moves a chord by at most 4π ε.
        return np.asarray(2 * np.sin(np.minimum(distances, np.pi) / 2) + 512 * EPSILON)


class Mahalanobis(Metric, names={"mahalanobis": ("V", "VI")}):
    """√(δᵀ VI δ) for the difference δ. A Cholesky factor of VI makes it Euclidean.

    It has no `embedding` unless VI is positive definite by a margin that outweighs rounding.
    """

    @classmethod
    def completed(cls, given: Settings, points: Points) -> Settings:
        settings = super().completed(given, points)
        key = "V" if given.params.get("VI") is None else "VI"
        values, name = given.params.get(key), f"metric_params[{key!r}]"
        if values is None:
            values = np.atleast_2d(np.cov(sample_for("VI", points), rowvar=False))
            name = "the covariance of the points"
        matrix = checks.coordinates(values, name).astype(np.float64)
        if matrix.shape != (square := (points.shape[1],) * 2):
            raise ValueError(f"{name} must have shape {square}, not {matrix.shape}")
        if key == "V":
            spread = np.sqrt(abs(matrix.diagonal()))
            if not spread.all() or matrix_rank(matrix / spread / spread[:, None]) < len(matrix):
                raise ValueError(
                    f"{name} is singular; pass a pseudo-inverse as metric_params['VI']"
                )
        return settings._replace(params={"VI": np.linalg.inv(matrix) if key == "V" else matrix})

    def __init__(self, settings: Settings, points: Points) -> None:
        self.settings, precision = settings, settings.params["VI"]
        checks.finite(points, "points")
        self._precision = (precision + precision.T) / 2
        self._rounding = 4 * (len(precision) + 4) * EPSILON
        # Work with a unit diagonal, so that the columns' units do not count as ill-conditioning.
        with np.errstate(all="ignore"):
            scales = np.sqrt(self._precision.diagonal())
            balanced = self._precision / scales / scales[:, None]
            self._centre = np.median(points, axis=0).astype(np.float64) if len(points) else 0
            self._span = _span(abs((points - self._centre) * scales).max(axis=1, initial=0))
            self._scales = scales / self._span
        is_finite = np.isfinite(balanced).all() and np.isfinite([*self._scales, self._span]).all()
        least = np.linalg.eigvalsh(balanced).min(initial=1) if is_finite else 0
        # A negative form is mere rounding under a semi-definite matrix, and else no distance (NaN).
        spectrum = np.linalg.eigvalsh(self._precision)
        is_indefinite = spectrum.min(initial=0) < -1e-8 * spectrum.max(initial=0)
        self._least_form = -np.inf if is_indefinite else 0.0
        if least > 16 * len(precision) * self._rounding:
            self.embedding, self._factor = EUCLIDEAN, np.linalg.cholesky(balanced)
            # The form and the factor each err by rounding × (Σ |δ|)² ≤ rounding × d / least × form.
            self._stretch = 1 + 2 * self._rounding * len(precision) / least

    def embed(self, rows: Points) -> Floats:
        return np.asarray(np.clip(self._centred(rows), -FAR, FAR) @ self._factor)

    def measure(self, points: Points, queries: Points) -> Floats:
        steps = np.subtract(points, queries, dtype=np.float64, order="C")
        _, exponent = np.frexp(abs(steps).max(axis=-1, initial=0))
        steps = np.ldexp(steps, -exponent[..., None])  # exact, and keeps the squares in range
        # Column by column, because a matrix product's rounding depends on the batch.
        image = np.zeros_like(steps)
        for column, row in enumerate(self._precision):
            image += steps[..., column, None] * row
        with np.errstate(invalid="ignore"):
            root = np.sqrt(np.maximum(dot(steps, image), self._least_form))
        return np.asarray(np.ldexp(root, exponent))

    def proxy_radius(self, distances: Floats, queries: Points) -> Floats:
        offset = abs(self._centred(queries)).sum(axis=-1)
        slack = np.where(offset < FAR, self._rounding * offset + 1 / FAR, np.inf)
        with np.errstate(over="ignore"):
            return np.asarray(distances / self._span * self._stretch + slack)

    def _centred(self, rows: Points) -> Floats:
        with np.errstate(over="ignore"):
            return np.asarray(np.subtract(rows, self._centre, dtype=np.float64) * self._scales)


def _span(sizes: Floats) -> float:
    """A unit in which rows of these sizes are typically 1, and none is clipped."""
    typical = np.median(sizes) if len(sizes) else 0
    return float(max(typical or sizes.max(initial=0), 10 * sizes.max(initial=0) / FAR)) or 1.0
