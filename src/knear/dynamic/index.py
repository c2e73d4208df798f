"""The index that changes: it checks input, and swaps in new `Segments` for each change."""

from collections.abc import Callable, Collection, Mapping, Sequence
from math import inf
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from knear import archive, checks, frames, memory
from knear.arrays import Ids, Points
from knear.dynamic import ids as id_checks
from knear.dynamic import saving
from knear.dynamic.engine import SegmentsEngine
from knear.dynamic.segments import Segments
from knear.search.protocol import Nearest, Request, Within
from knear.search.searcher import Searcher
from knear.settings import Settings, checked


class DynamicIndex:
    """Exact search over points that come and go, under ids that never change.

    Its answers are those of an `Index` of the live points in id order. Searches on other threads
    see each `add` or `remove` whole or not at all.

    Parameters
    ----------
    dimensions : int
        The number of columns.
    metric : str or callable, default="minkowski"
        Any that `Index` takes, but "precomputed". Nothing is estimated from the points, so
        "mahalanobis" and "seuclidean" need their `metric_params`.
    p : float, default=2
        The order of the Minkowski distance, from 1 to infinity.
    feature_weights : array-like of shape (d,), default=None
        w in (Σ w·|difference|^p)^(1/p), one for each column.
    boxsize : float or array-like of shape (d,), default=None
        The period of every column, or of each. 0 or infinity leaves a column open.
    algorithm : {"auto", "tree", "scan", "plain", "pairwise"}, default="auto"
        As for `Index`. These differ in speed, never in answer.
    workers : int, default=None
        The number of threads. None or -1 is as many as the process may use.
    metric_params : dict, default=None
        The metric's own arguments, such as "VI" for "mahalanobis".

    Attributes
    ----------
    size, dimensions : int
        The numbers of live points and of columns.

    Examples
    --------
    >>> index = DynamicIndex(2)
    >>> index.add([[2, 3], [5, 4], [9, 6]])
    array([0, 1, 2])
    >>> index.remove(0)
    >>> index.nearest([[2, 4]])
    Nearest(distances=array([[3.]]), indices=array([[1]]))
    """

    _segments: Segments  # replaced whole by each change
    _overhead: float  # the sum of `Segments.overhead_of` over all searches so far
    _newest_first = False  # the order of segments that the last search found best

    def __init__(
        self,
        dimensions: int,
        metric: str | Callable[..., float] = "minkowski",
        p: float = 2,
        feature_weights: ArrayLike | None = None,
        boxsize: ArrayLike | None = None,
        algorithm: str = "auto",
        workers: int | None = None,
        metric_params: Mapping[str, object] | None = None,
    ) -> None:
        dimensions = checks.positive_integer(dimensions, "dimensions")
        given = metric, p, feature_weights, boxsize, metric_params, algorithm, "cpu", workers
        params = metric_params.values() if isinstance(metric_params, Mapping) else ()
        names = _first_names(dimensions, feature_weights, boxsize, *params)
        settings = checked(Settings._make(given), np.empty((0, dimensions)), names)
        self._start(Segments(settings, dimensions, names))

    @property
    def size(self) -> int:
        """The number of live points."""
        return self._segments.size

    @property
    def dimensions(self) -> int:
        """The number of columns."""
        return self._segments.dimensions

    @property
    def ids(self) -> Ids:
        """The ids of the live points, ascending, in a new array."""
        return self._segments.ids()

    def add(self, points: ArrayLike, ids: ArrayLike | None = None) -> Ids:
        """Copy points into the index. If any point or id is refused, none is added.

        Parameters
        ----------
        points : array-like or data frame of shape (m, d) or (d,)
            The first frame names the columns. Later frames and queries are matched to it by name.
        ids : array-like of m integers, default=None
            Any int64 but -1, and none that is in the index. Without it, ids count up from 0, or
            from just above the largest that was ever added.

        Returns
        -------
        array of shape (m,)
            The id of each point.

        Examples
        --------
        >>> index = DynamicIndex(1)
        >>> index.add([[0], [1]], ids=[70, -5]), index.add([[3]])
        (array([70, -5]), array([71]))
        """
        with self._empty.store.lock():
            old = self._segments
            if old.names is None and (names := _first_names(old.dimensions, points)):
                old = old._replace(names=names)
            rows = self._checked_points(points, old)
            if old.size + len(rows) > checks.MAX_POINTS:
                raise ValueError(f"an index can hold at most {checks.MAX_POINTS:,} points")
            if ids is None:
                new = id_checks.counted(old.next_id, len(rows))
            elif (is_held := old.holds(new := id_checks.for_points(ids, len(rows)))).any():
                raise ValueError(f"ids holds {new[is_held][0]}, which is already in the index")
            self._segments = old.added(new, rows, self._overhead) if len(rows) else old
        return new

    def remove(self, ids: ArrayLike) -> None:
        """Remove points. If any id is repeated or unknown, none is removed.

        Parameters
        ----------
        ids : int or array-like of integers
            Which points. `add` may be given their ids again.

        Examples
        --------
        >>> index = DynamicIndex(1)
        >>> index.remove(index.add([[0], [1], [3]])[:2])
        >>> index.ids
        array([2])
        """
        with self._empty.store.lock():
            self._segments = self._segments.removed(id_checks.distinct(ids))

    def nearest(
        self,
        queries: ArrayLike | None = None,
        k: int = 1,
        *,
        max_distance: ArrayLike = inf,
        mask: ArrayLike | None = None,
        exclude: ArrayLike | Sequence[Collection[int]] | None = None,
    ) -> Nearest:
        """Find each query's k nearest points.

        Parameters
        ----------
        queries : array-like of shape (m, d) or (d,), default=None
            Without it, each live point is a query, in id order, and leaves itself out.
        k : int, default=1
            How many neighbours to find for each query.
        max_distance : float or array-like of shape (m,), default=inf
            Points farther than this are no neighbours.
        mask : array-like of n booleans, default=None
            For each of `ids`, whether that point may answer.
        exclude : array-like of m ids, or of m lists of ids, default=None
            The points to leave out for each query. An id that is not in the index is ignored.

        Returns
        -------
        distances, indices : arrays of shape (m, k)
            Nearest first, with the points' ids for indices. A missing neighbour is (inf, -1).

        Examples
        --------
        >>> index = DynamicIndex(1)
        >>> _ = index.add([[0], [2]], ids=[20, 10])
        >>> index.nearest([1], k=3).indices
        array([[10, 20, -1]])
        """
        k = checks.positive_integer(k, "k")
        engine, request = self._search(queries, max_distance, "max_distance", mask, exclude)
        memory.check_room("k", (len(request.queries) or 1) * k)
        found, self._newest_first = engine.nearest(request, k), engine.newest_first
        return found

    def within(
        self,
        queries: ArrayLike | None = None,
        radius: ArrayLike | None = None,
        *,
        sort: bool = True,
        mask: ArrayLike | None = None,
        exclude: ArrayLike | Sequence[Collection[int]] | None = None,
    ) -> Within:
        """Find the points at most `radius` from each query.

        Parameters
        ----------
        queries : array-like of shape (m, d) or (d,), default=None
            Without it, each live point is a query, in id order, and leaves itself out.
        radius : float or array-like of shape (m,)
            The largest distance of a neighbour.
        sort : bool, default=True
            Whether each query's points come nearest first, and not by id.
        mask : array-like of n booleans, default=None
            For each of `ids`, whether that point may answer.
        exclude : array-like of m ids, or of m lists of ids, default=None
            The points to leave out for each query. An id that is not in the index is ignored.

        Returns
        -------
        offsets, indices, distances : arrays
            Flat as in a CSR matrix: query i's ids are `indices[offsets[i]:offsets[i + 1]]`.

        Examples
        --------
        >>> index = DynamicIndex(1)
        >>> _ = index.add([[0], [1], [3]], ids=[5, 6, 7])
        >>> index.within([[2], [9]], radius=1)
        Within(offsets=array([0, 2, 2]), indices=array([6, 7]), distances=array([1., 1.]))
        """
        engine, request = self._search(queries, radius, "radius", mask, exclude)
        whole, size = SegmentsEngine(engine.segments), engine.segments.size
        memory.check_balls(len(request.queries), size, lambda at: whole.count(request.take(at)))
        return engine.within(request, bool(sort))

    def count(
        self,
        queries: ArrayLike | None = None,
        radius: ArrayLike | None = None,
        *,
        mask: ArrayLike | None = None,
        exclude: ArrayLike | Sequence[Collection[int]] | None = None,
    ) -> Ids:
        """Count the points that `within` would find, without listing them.

        Parameters
        ----------
        queries : array-like of shape (m, d) or (d,), default=None
            Without it, each live point is a query, in id order, and leaves itself out.
        radius : float or array-like of shape (m,)
            The largest distance of a neighbour.
        mask : array-like of n booleans, default=None
            For each of `ids`, whether that point may answer.
        exclude : array-like of m ids, or of m lists of ids, default=None
            The points to leave out for each query. An id that is not in the index is ignored.

        Returns
        -------
        array of shape (m,)
            The number of each query's neighbours.

        Examples
        --------
        >>> index = DynamicIndex(1)
        >>> _ = index.add([[0], [1], [3]])
        >>> index.count(radius=2)
        array([1, 2, 1])
        """
        engine, request = self._search(queries, radius, "radius", mask, exclude)
        return engine.count(request)

    def take(self, ids: ArrayLike) -> Points:
        """Copy some points.

        Parameters
        ----------
        ids : int or array-like of integers
            Which points. An id that is not in the index raises ValueError.

        Returns
        -------
        float64 array with a row for each id
            Periodic columns are wrapped into the box.

        Examples
        --------
        >>> index = DynamicIndex(1)
        >>> _ = index.add([[0], [1], [3]], ids=[5, 6, 7])
        >>> index.take([7, 5]).tolist()
        [[3.0], [0.0]]
        """
        wanted = checks.integers(ids, "ids")
        return self._segments.take(wanted.ravel()).reshape(*wanted.shape, self.dimensions)

    def save(self, path: archive.FilePath) -> None:
        """Write the live points and their ids to one file.

        Parameters
        ----------
        path : str or path-like
            An existing file is replaced whole or not at all.

        Examples
        --------
        >>> DynamicIndex(3).save("points.knear")  # doctest: +SKIP
        """
        if callable(self._segments.settings.metric):
            raise ValueError("metric is a callable, which a file of plain arrays cannot hold")
        archive.save(path, saving.to_archive(self._segments))

    @classmethod
    def load(cls, path: archive.FilePath, workers: int | None = None) -> Self:
        """Map a saved index into memory. Changing it does not change the file.

        Parameters
        ----------
        path : str or path-like
            A file that `save` wrote. A damaged, foreign or newer one raises ValueError.
        workers : int, default=None
            The number of threads. None or -1 is as many as the process may use.

        Returns
        -------
        DynamicIndex
            The saved index, whose ids count on from where they were.

        Examples
        --------
        >>> index = DynamicIndex.load("points.knear")  # doctest: +SKIP
        """
        workers, index = checks.workers(workers), cls.__new__(cls)
        saved = archive.load(path, saving.KIND, saving.VERSION)
        with archive.refusing_damage(path):
            index.__setstate__((saved, workers))
        return index

    def __getstate__(self) -> tuple[Any, ...]:
        return tuple(saving.to_archive(self._segments)), self._segments.settings.workers

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._start(saving.from_archive(archive.Archive(*state[0]), state[1]))

    def __len__(self) -> int:
        return self.size

    def __contains__(self, id: int) -> bool:
        return bool(self._segments.holds(checks.integers(id, "id")).item())

    def __repr__(self) -> str:
        settings = self._segments.settings
        metric = f"p={settings.p:g}" if settings.metric == "minkowski" else repr(settings.metric)
        shape = f"{self.size:,} points in {self.dimensions} dimensions"
        return f"<knear.DynamicIndex of {shape}, {metric}>"

    def _start(self, segments: Segments) -> None:
        _check_growable(segments.settings)
        # It checks points and queries under the metric, and its lock is held to make a change.
        self._empty = Searcher.build(np.empty((0, segments.dimensions)), segments.settings)
        self._segments, self._overhead = segments, 0.0

    def _checked_points(self, points: object, segments: Segments) -> Points:
        if checks.is_sparse(points):
            raise ValueError("points are sparse, which only Index takes: pass .toarray()")
        names, columns = segments.names, segments.dimensions
        try:
            rows = checks.floats(frames.by_name(points, names, "points"), "points")
            if rows.shape in ((columns,), (0,)):
                rows = rows.reshape(-1, columns)
            if rows.shape[1:] != (columns,):
                raise ValueError(f"points must have shape (rows, {columns}), not {rows.shape}")
            return self._empty.metric.checked(rows, "points")[0]
        except ValueError as error:
            raise frames.with_name(error, names) from None

    def _search(
        self, queries: object, radius: object, name: str, mask: object, exclude: object
    ) -> tuple[SegmentsEngine, Request]:
        """The engine has the segments of this moment, which are all that the search then reads."""
        segments = self._segments
        if queries is None:
            if exclude is not None:
                raise ValueError("exclude needs queries: without them each point excludes itself")
            whole = segments.whole()
            segments = segments._replace(parts=(whole,) if whole.size else ())
            exclude, queries = whole.contents()
        try:
            ordered = frames.by_name(queries, segments.names, "queries")
            rows, in_range, _ = self._empty.checked(ordered)
        except ValueError as error:
            raise frames.with_name(error, segments.names) from None
        count, signed = len(rows), self._empty.metric.is_signed
        several = None if exclude is None else checks.several_excluded(exclude, count, None)
        request = Request(
            rows,
            inf if radius is inf else checks.nonnegative(radius, name, count, "query", signed),
            None if mask is None else checks.mask(mask, segments.size),
            None if exclude is None or several else checks.exclude(exclude, count, None),
            workers=segments.settings.workers,
            in_range=in_range,
        )
        segments = self._merged_for(count, segments)
        return SegmentsEngine(segments, several, self._newest_first), request

    def _merged_for(self, queries: int, segments: Segments) -> Segments:
        """The same points, in fewer segments if that pays. It never waits for another thread."""
        self._overhead += segments.overhead_of(queries)  # a race here only puts a merge off
        count = segments.due(self._overhead)
        if count and (lock := self._empty.store.lock()).acquire(blocking=False):
            try:
                if self._segments is segments:
                    self._segments = segments = segments.merged(count)
            finally:
                lock.release()
        return segments


def _first_names(dimensions: int, *labelled: object) -> frames.Names | None:
    """The first labels that name every column. Pandas' default 0, 1, 2... name none."""
    for names in map(frames.names_of, labelled):
        if names and len(names) == dimensions and names != tuple(map(str, range(dimensions))):
            return names
    return None


def _check_growable(settings: Settings) -> None:
    if settings.metric == "precomputed":
        raise ValueError("metric 'precomputed' needs a column for each point, so it cannot grow")
    marker = settings.params.get("missing_values", np.nan)
    # Merging float32 points with float64 ones would turn a rounded marker into a coordinate.
    if settings.metric == "nan_euclidean" and abs(float(np.float32(marker)) - marker) > 0:
        raise ValueError(f"missing_values is {marker}, which float32 would round: use NaN")
