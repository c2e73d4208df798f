"""What a metric is, and what it may declare to the planner."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from knear import checks
from knear.arrays import Flags, Floats, Ids, Points
from knear.magnitudes import Extent
from knear.metrics.lp import Euclidean, Lp, norm_for

METRICS: dict[str, tuple[type["Metric"], tuple[str, ...]]] = {}  # class and parameters
ToAll = Callable[[Floats], Floats]  # from m queries to a new (m, n) array; NaN makes no neighbour


class Settings(NamedTuple):
    """The options of an index. `knear.settings.checked` reduces them to one spelling."""

    metric: str | Callable[..., float]  # every Lp distance is "minkowski"
    p: float
    weights: Floats | None
    boxsize: Floats | None  # infinite for an open column
    params: dict[str, Any]  # complete: nothing is left to estimate from a chunk of the data
    algorithm: str
    device: str
    workers: int | None

    @property
    def lp(self) -> Lp:
        return Lp(norm_for(self.p), self.weights, self.boxsize)


class LowerBounds(Protocol):
    """Distances to the points, with lower bounds that are quick but suffer cancellation."""

    def lower_bounds(self, queries: Floats) -> Floats:
        """On the reduced distances of all pairs."""

    def may_be_within(self, queries: Floats, limits: Floats) -> Flags:
        """The pairs whose bounds are within a column of `limits`."""
        return self.lower_bounds(queries) <= limits

    def reduced_limit(self, distances: Floats) -> Floats:
        """No pair within these distances has a larger bound."""

    def measure(self, queries: Floats, rows: Ids, ids: Ids) -> Floats:
        """From each query `rows[i]` to point `ids[i]`."""


class Metric:
    """A distance under given settings. With the defaults below, NumPy measures every pair."""

    columnwise: Lp | None = None  # a term for each column: kernels can measure it and bound a box
    can_prefilter = False  # a `dot_form` or a norm, so that rounded copies bound it
    runs_on_gpu = False
    is_costly = False  # each term takes tens of operations
    embedding: Lp | None = None  # between `embed`ded rows, this distance can shortlist for it
    embeds_tightly = False  # a `proxy_radius` takes in hardly any point outside the true radius
    keeps_prepared = False  # `prepare` costs too much to repeat for each point that is measured
    dot_form: Literal["negated", "cosine"] | None = None  # kernels measure it by a dot product
    is_in_cdist = False  # so `to_all` is compiled already, and the best for small work
    block_form: str | None = None  # of such a metric: its name in `kernels.blocks.FORMS`
    is_signed = False  # distances, and so radii, may be negative
    sparse_form: Literal["lp", "cosine", "graph", "rows"] | None = None
    safe_range = 0.0, np.inf  # the nonzero sizes of coordinate for which no sum leaves float64
    largest_coordinate = np.inf  # beyond which a distance itself could overflow
    suits_threads = False  # whether `to_all` releases the interpreter lock
    cells_per_chunk = 1 << 19  # of the distances that `to_all` is asked for at once

    def __init_subclass__(cls, names: Mapping[str, tuple[str, ...]] | None = None) -> None:
        """Enter the table under these names, each with the `metric_params` that it takes."""
        METRICS.update({name: (cls, parameters) for name, parameters in (names or {}).items()})

    def __init__(self, settings: Settings, points: Points) -> None:
        """`points` may guide the set-up. They are still the caller's, and not yet checked."""
        self.settings = settings

    @property
    def can_rotate(self) -> bool:
        """Whether its prefilter sees a Euclidean distance, which is the same along any axes."""
        is_euclidean = self.columnwise is not None and type(self.columnwise.norm) is Euclidean
        return self.can_prefilter and (is_euclidean or self.dot_form == "cosine")

    @classmethod
    def completed(cls, given: Settings, points: Points) -> Settings:
        """Check the metric's own options, and estimate from the points any that are left out."""
        if given.weights is not None or given.boxsize is not None:
            raise ValueError(
                f"feature_weights and boxsize need an Lp distance, not metric {given.metric!r}"
            )
        if not callable(given.metric) and (weights := given.params.get("w")) is not None:
            given.params["w"] = checks.per_column(weights, "metric_params['w']", points.shape[1])
        return given._replace(p=2.0)

    def checked(self, rows: Points, name: str) -> tuple[Points, Extent]:
        """Dense points or queries as they are to be searched, and their extent."""
        return rows, checks.finite(rows, name)

    def prepare(self, rows: Points) -> Points:
        """The form that `measure` and `embed` take. Rows that come out equal measure alike."""
        return rows

    def measure(self, points: Points, queries: Points) -> Floats:
        """The reported distances between prepared rows that broadcast against each other."""
        raise NotImplementedError

    def to_all(self, points: Points) -> ToAll:
        prepared, columns = self.prepare(points), points.shape[1]
        self.cells_per_chunk = (1 << 18) // max(8, columns)  # `measure` holds every difference
        return lambda queries: self.measure(prepared, self.prepare(queries)[:, None])

    def bounds_for(self, points: Points) -> LowerBounds | None:
        """Bounds that are quicker than `to_all`, and are used in its place."""
        return None

    def embed(self, rows: Points) -> Points:
        return rows

    def proxy_radius(self, distances: Floats, queries: Points) -> Floats:
        """For each query, a bound on the `embedding` distance of any point measured at `distances`
        or less. It includes the rounding of `embed`, of that distance and of `measure`."""
        raise NotImplementedError


def sample_for(key: str, points: Points) -> Floats:
    """The points, to estimate the entry `key` of `metric_params` from."""
    if checks.is_sparse(points) or len(points) < 2:
        raise ValueError(f"metric_params[{key!r}] is required: these points cannot estimate it")
    return checks.coordinates(points, "points").astype(np.float64)
