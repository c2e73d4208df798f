"""The exact index: checks input and hands it to an engine."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import cached_property
from math import inf
from typing import Any, Self

import numpy as np

from knear import archive, checks, frames, memory, snapshot, spaces
from knear.arrays import Ids
from knear.engines.auto import AutoEngine
from knear.engines.pairs import close_pairs
from knear.search.protocol import Engine, Nearest, Request, Within
from knear.settings import DEVICES, Settings, by_names, checked

_new_tuple = tuple.__new__  # half the cost of a named tuple's constructor, on the one-query path


class Index:
    """Exact nearest-neighbour and radius search over a private copy of `points`.

    A point's id is its row number, and neighbours come in order of (distance, id).

    Parameters
    ----------
    points : (n, d) array, or a SciPy sparse array
    metric : "minkowski" and its named cases, "cosine", "haversine" (latitude and longitude in
        radians), "mahalanobis", SciPy's other names, "nan_euclidean", "precomputed", or a
        function of two rows.
    p : the order of the Minkowski distance, from 1 to infinity.
    feature_weights : w in (Σ w·|difference|^p)^(1/p), one per column.
    boxsize : the period of every column, or of each; 0 or infinity leaves a column open.
    algorithm : "auto", "tree", "scan" or "plain" (NumPy only) differ in speed, never in answer.
        "pairwise" measures every pair, and so also takes 0 < p < 1 and any haversine angles.
    device : "cpu", or "cuda" for a GPU, where arrays on the card get tensors for answers.
    workers : the number of threads; None or -1 for as many as the process may use.
    metric_params : the metric's own arguments, such as "VI" for "mahalanobis".

    >>> index = Index([[2, 3], [5, 4], [9, 6], [4, 7], [8, 1], [7, 2]])
    >>> index.nearest([[2, 4.5]])
    Nearest(distances=array([[1.5]]), indices=array([[0]]))
    """

    def __init__(
        self,
        points: Any,
        metric: str | Callable[..., float] = "minkowski",
        p: float = 2,
        feature_weights: Any = None,
        boxsize: Any = None,
        algorithm: str = "auto",
        device: str = "cpu",
        workers: int | None = None,
        metric_params: Mapping[str, Any] | None = None,
    ) -> None:
        params: Any = metric_params
        given = Settings(metric, p, feature_weights, boxsize, params, algorithm, device, workers)
        names = frames.names_of(points)
        try:
            points = spaces.checked_points(points, device)
            settings = checked(by_names(given, names) if names else given, points)
            self._become(spaces.build(points, settings), settings, points.shape, names)
        except ValueError as error:
            raise frames.with_name(error, names) from None

    def nearest(
        self,
        queries: Any = None,
        k: int = 1,
        *,
        max_distance: Any = inf,
        mask: Any = None,
        exclude: Any = None,
    ) -> Nearest:
        """The (m, k) distances and ids of each query's nearest points, padded with (inf, n).

        `queries` has shape (m, d), or (d,) for m = 1. Without it, each stored point is a query
        and leaves itself out. `max_distance` is inclusive: one number, or one per query. `mask`
        has one boolean per point, True where it may answer. `exclude` has one id per query.

        >>> Index([[0], [1], [3]]).nearest(k=2).indices.tolist()
        [[1, 2], [0, 2], [1, 0]]
        """
        if type(k) is not int or k < 1:
            k = checks.positive_integer(k, "k")
        if type(queries) is np.ndarray and max_distance is inf and mask is None and exclude is None:
            engine, queries = self._space.route(queries)
            request = _new_tuple(Request, (queries, inf, None, None, self._settings.workers))
        else:
            engine, request = self._request(queries, max_distance, "max_distance", mask, exclude)
        if (neighbours := (request[0].shape[0] or 1) * k) > memory.NEIGHBOURS:
            raise memory.too_large("k", neighbours)
        return engine.nearest(request, k)

    def within(
        self,
        queries: Any = None,
        radius: Any = None,
        *,
        sort: bool = True,
        mask: Any = None,
        exclude: Any = None,
    ) -> Within:
        """The points at most `radius` from each query, flat as in a CSR matrix.

        Query i's are at `offsets[i]:offsets[i + 1]`, nearest first, or by id if `sort` is false.
        The other arguments are those of `nearest`.

        >>> Index([[0], [1], [3]]).within([[2], [9]], radius=1)
        Within(offsets=array([0, 2, 2]), indices=array([1, 2]), distances=array([1., 1.]))
        """
        engine, request = self._request(queries, radius, "radius", mask, exclude)
        if request[0].shape[0] * self.size > memory.NEIGHBOURS:
            self._check_balls(engine, request)
        return engine.within(request, bool(sort))

    def ids_within(self, query: Any, radius: float) -> list[int]:
        """The ascending ids that `within` finds for one query. In a loop, this is quicker.

        >>> Index([[0], [1], [3]]).ids_within([2], radius=1)
        [1, 2]
        """
        engine, request = self._request(query, radius, "radius", None, None)
        if request.queries.shape[0] != 1:
            raise ValueError(f"query must be one point, not {request.queries.shape[0]} of them")
        ids = engine.ids_within(request) if type(engine) is AutoEngine else None
        return engine.within(request, False).indices.tolist() if ids is None else ids

    def count(
        self, queries: Any = None, radius: Any = None, *, mask: Any = None, exclude: Any = None
    ) -> Ids:
        """How many points `within` would find for each query, without listing them.

        >>> Index([[0], [1], [3]]).count(radius=2)
        array([1, 2, 1])
        """
        engine, request = self._request(queries, radius, "radius", mask, exclude)
        return engine.count(request)

    def pairs(self, radius: float) -> Ids:
        """Every pair of stored points at most `radius` apart, as ascending rows (i, j) with i < j.

        Where a distance depends on its direction, it is measured from i to j.

        >>> Index([[0], [1], [3]]).pairs(radius=2).tolist()
        [[0, 1], [1, 2]]
        """
        if self._settings.device != "cpu":
            return self.with_device("cpu").pairs(radius)
        if type(radius) is not float and np.ndim(radius):
            raise ValueError(f"radius must be one number, not of shape {np.shape(radius)}")
        engine, request = self._request(self._space.engine.points(), radius, "radius", None, None)
        if self.size * self.size > memory.NEIGHBOURS:
            self._check_balls(engine, request)
        return close_pairs(engine, request)

    def with_p(self, p: float) -> Self:
        """The same points under another Minkowski p, with no rebuild.

        >>> Index([[3, 4]]).with_p(1).nearest([0, 0]).distances
        array([[7.]])
        """
        settings = self._settings.with_p(p)
        if settings is self._settings:
            return self
        return self._alike(self._space.with_p(settings), settings)

    def with_workers(self, workers: int | None) -> Self:
        """The same index, searching on another number of threads."""
        return self._alike(self._space, Settings(*self._settings[:-1], checks.workers(workers)))

    def with_device(self, device: str) -> Self:
        """The same index on "cpu" or "cuda", built again there if that is a move."""
        checks.choice(device, "device", DEVICES)
        if device == self._settings.device:
            return self
        points = spaces.checked_points(self._space.engine.points(), device)
        settings = self._settings._replace(device=device)
        return self._alike(spaces.build(points, settings), settings)

    @property
    def points(self) -> Any:
        """The stored points in id order: read-only, or a copy if on a GPU."""
        points = self._all_points
        return (
            points.view()
            if isinstance(points, np.ndarray)
            else points
            if checks.is_sparse(points)
            else deepcopy(points)
        )

    @cached_property
    def _all_points(self) -> Any:
        points = self._space.engine.points()
        if checks.is_sparse(points):
            points = points.copy()
            points.data.flags.writeable = False
        elif isinstance(points, np.ndarray):
            points = points.view()
            points.flags.writeable = False
        return points

    def take(self, ids: Any) -> Any:
        """A copy of `points[ids]`, without gathering the other points from the tree.

        >>> Index([[0], [1], [3]]).take([2, 0]).tolist()
        [[3.0], [0.0]]
        """
        ids = np.arange(*ids.indices(self.size)) if isinstance(ids, slice) else np.atleast_1d(ids)
        return self._space.engine.points(ids if ids.size else ids.astype(np.int64))

    def save(self, path: archive.FilePath) -> None:
        """Write the index to one file. An existing file is replaced whole or not at all."""
        if callable(self._settings.metric):
            raise ValueError("metric is a callable, which a file of plain arrays cannot hold")
        archive.save(path, self._snapshot())

    @classmethod
    def load(cls, path: archive.FilePath, workers: int | None = None) -> Self:
        """Map a saved index into memory. A damaged, foreign or newer file raises ValueError."""
        workers, index = checks.workers(workers), cls.__new__(cls)
        saved = archive.load(path, snapshot.KIND, snapshot.VERSION)
        with archive.refusing_damage(path):
            index._become(*snapshot.restored(saved, "cpu", workers))
        return index

    def __getstate__(self) -> tuple[Any, ...]:
        return tuple(self._snapshot()), self._settings.device, self._settings.workers

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._become(*snapshot.restored(archive.Archive(*state[0]), *state[1:]))

    def __len__(self) -> int:
        return self.size

    def __repr__(self) -> str:
        settings = self._settings
        metric = f"p={settings.p:g}" if settings.metric == "minkowski" else repr(settings.metric)
        return f"<knear.Index of {self.size:,} points in {self.dimensions} dimensions, {metric}>"

    def _become(
        self,
        space: spaces.Space,
        settings: Settings,
        shape: tuple[int, int],
        names: frames.Names | None,
    ) -> None:
        self._space, self._settings, self._names = space, settings, names
        self.size, self.dimensions = shape

    def _alike(self, space: spaces.Space, settings: Settings) -> Self:
        other = type(self).__new__(type(self))
        other._become(space, settings, (self.size, self.dimensions), self._names)
        return other

    def _snapshot(self) -> archive.Archive:
        return snapshot.taken(
            self._space, self._settings, (self.size, self.dimensions), self._names
        )

    def _check_balls(self, engine: Engine, request: Request) -> None:
        def count(ids: Ids) -> Ids:
            return checks.as_array(engine.count(request.take(ids)), "counts")  # maybe from a GPU

        memory.check_balls(request.queries.shape[0], self.size, count)

    def _request(
        self, queries: Any, radius: Any, name: str, mask: Any, exclude: Any
    ) -> tuple[Engine, Request]:
        if queries is None:
            if exclude is not None:
                raise ValueError("exclude needs queries: without them each point excludes itself")
            engine, queries = self._space.route(self._space.engine.points())
            exclude = np.arange(self.size)
        else:
            try:
                engine, queries = self._space.route(frames.by_name(queries, self._names, "queries"))
            except ValueError as error:
                raise frames.with_name(error, self._names or frames.names_of(queries)) from None
            if exclude is not None:
                exclude = checks.exclude(exclude, queries.shape[0], self.size)
        if type(radius) is not float or not radius > 0.0:
            radius = checks.nonnegative(radius, name, queries.shape[0], "query")
        if mask is not None:
            mask = checks.mask(mask, self.size)
        return engine, _new_tuple(Request, (queries, radius, mask, exclude, self._settings.workers))
