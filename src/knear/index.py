"""The exact index: it checks input, and hands each search to its `Searcher`."""

from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy
from math import inf
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from knear import archive, checks, frames, memory, snapshot
from knear.arrays import Ids, Points
from knear.labels import Labels
from knear.search.groups import Groups
from knear.search.protocol import Engine, Nearest, Request, Within
from knear.search.searcher import searcher_class
from knear.settings import DEVICES, Settings, checked


class Index:
    """Exact nearest-neighbour and radius search over a private copy of `points`.

    A point's id is its row number, and neighbours come in order of (distance, id).

    Parameters
    ----------
    points : array-like, data frame or SciPy sparse array of shape (n, d)
        The points to search. If they are a frame, then queries and options that have labels are
        matched to its columns by name.
    metric : str or callable, default="minkowski"
        "minkowski" and its named cases, "cosine", "haversine" (latitude and longitude in radians),
        "mahalanobis", "inner_product" (whose distance is minus the dot product), SciPy's other
        names, "nan_euclidean", "precomputed", or a function of two rows.
    p : float, default=2
        The order of the Minkowski distance, from 1 to infinity.
    feature_weights : array-like of shape (d,), default=None
        w in (Σ w·|difference|^p)^(1/p), one for each column.
    boxsize : float or array-like of shape (d,), default=None
        The period of every column, or of each. 0 or infinity leaves a column open.
    algorithm : {"auto", "tree", "scan", "plain", "pairwise"}, default="auto"
        These differ in speed, never in answer. "plain" uses NumPy only. "pairwise" measures every
        pair, and so also takes 0 < p < 1 and any haversine angles.
    device : {"cpu", "cuda"}, default="cpu"
        With "cuda" it searches on a GPU, and arrays that are there get tensors for answers.
    workers : int, default=None
        The number of threads. None or -1 is as many as the process may use.
    metric_params : dict, default=None
        The metric's own arguments, such as "VI" for "mahalanobis".
    groups : array-like of n labels, default=None
        Each point's group: a number, text, a date, or a tuple or table row of those. A query then
        hears only from the points of its own group.

    Attributes
    ----------
    size, dimensions : int
        n and d.

    Examples
    --------
    >>> index = Index([[2, 3], [5, 4], [9, 6], [4, 7], [8, 1], [7, 2]])
    >>> index.nearest([[2, 4.5]])
    Nearest(distances=array([[1.5]]), indices=array([[0]]))
    >>> grouped = Index([[0], [1], [5]], groups=["a", "b", "a"])
    >>> grouped.nearest([[1], [4]], groups=["a", "b"]).indices.tolist()
    [[0], [1]]
    """

    _labels: Labels | None = None

    def __init__(
        self,
        points: ArrayLike,
        metric: str | Callable[..., float] = "minkowski",
        p: float = 2,
        feature_weights: ArrayLike | None = None,
        boxsize: ArrayLike | None = None,
        algorithm: str = "auto",
        device: str = "cpu",
        workers: int | None = None,
        metric_params: Mapping[str, object] | None = None,
        *,
        groups: object = None,
    ) -> None:
        given = metric, p, feature_weights, boxsize, metric_params, algorithm, device, workers
        self._names, kind = frames.names_of(points), searcher_class(points, device)
        try:
            table = kind.table(points)
            settings = checked(Settings._make(given), table, self._names)
            grouped = None
            if groups is not None:
                self._labels, numbers = Labels.of_points(groups, table.shape[0])
                grouped = Groups(numbers, len(self._labels))
            self._searcher = kind.build(table, settings, groups=grouped)
            self._workers = settings.workers
        except ValueError as error:
            raise frames.with_name(error, self._names) from None

    @property
    def size(self) -> int:
        """The number of points."""
        return self._searcher.store.size

    @property
    def dimensions(self) -> int:
        """The number of columns."""
        return self._searcher.store.dimensions

    @property
    def points(self) -> Points:
        """The stored points in id order: read-only, or a copy if they came as a tensor."""
        return self._searcher.store.read_only()

    def nearest(
        self,
        queries: ArrayLike | None = None,
        k: int = 1,
        *,
        max_distance: ArrayLike = inf,
        mask: ArrayLike | None = None,
        exclude: ArrayLike | Sequence[Collection[int]] | None = None,
        groups: object = None,
    ) -> Nearest:
        """Find each query's k nearest points.

        Parameters
        ----------
        queries : array-like of shape (m, d) or (d,), default=None
            Without it, each stored point is a query and leaves itself out.
        k : int, default=1
            How many neighbours to find for each query.
        max_distance : float or array-like of shape (m,), default=inf
            Points farther than this are no neighbours.
        mask : array-like of n booleans, default=None
            True where a point may answer.
        exclude : array-like of m ids or of m lists of ids, default=None
            The points to leave out for each query. -1 or n leaves nothing out.
        groups : label or array-like of m labels, default=None
            Each query's group, if the index has groups. Only the points of that group answer it.

        Returns
        -------
        distances, indices : arrays of shape (m, k)
            Nearest first. A missing neighbour is (inf, n).

        Examples
        --------
        >>> Index([[0], [1], [3]]).nearest(k=2).indices.tolist()
        [[1, 2], [0, 2], [1, 0]]
        """
        k = k if type(k) is int and k > 0 else checks.positive_integer(k, "k")
        engine, request = self._search(queries, max_distance, "max_distance", mask, exclude, groups)
        return engine.nearest(request, k)

    def within(
        self,
        queries: ArrayLike | None = None,
        radius: ArrayLike | None = None,
        *,
        sort: bool = True,
        mask: ArrayLike | None = None,
        exclude: ArrayLike | Sequence[Collection[int]] | None = None,
        groups: object = None,
    ) -> Within:
        """Find the points at most `radius` from each query.

        Parameters
        ----------
        queries : array-like of shape (m, d) or (d,), default=None
            Without it, each stored point is a query and leaves itself out.
        radius : float or array-like of shape (m,)
            The largest distance of a neighbour.
        sort : bool, default=True
            Whether each query's points come nearest first, and not by id.
        mask : array-like of n booleans, default=None
            True where a point may answer.
        exclude : array-like of m ids or of m lists of ids, default=None
            The points to leave out for each query. -1 or n leaves nothing out.
        groups : label or array-like of m labels, default=None
            Each query's group, if the index has groups. Only the points of that group answer it.

        Returns
        -------
        offsets, indices, distances : arrays
            Flat as in a CSR matrix: query i's points are at `offsets[i]:offsets[i + 1]`.

        Examples
        --------
        >>> Index([[0], [1], [3]]).within([[2], [9]], radius=1)
        Within(offsets=array([0, 2, 2]), indices=array([1, 2]), distances=array([1., 1.]))
        """
        engine, request = self._search(queries, radius, "radius", mask, exclude, groups)
        return engine.within(self._fitting(request), bool(sort))

    def ids_within(self, query: ArrayLike, radius: float, *, groups: object = None) -> list[int]:
        """List the points at most `radius` from one query.

        Parameters
        ----------
        query : array-like of shape (d,)
            One point.
        radius : float
            The largest distance of a neighbour.
        groups : label, default=None
            The query's group, if the index has groups.

        Returns
        -------
        list of int
            Their ids, ascending.

        Examples
        --------
        >>> Index([[0], [1], [3]]).ids_within([2], radius=1)
        [1, 2]
        """
        _, request = self._search(query, radius, "radius", None, None, groups)
        if request.queries.shape[0] != 1:
            raise ValueError(f"query must be one point, not {request.queries.shape[0]} of them")
        ids: list[int] = self._searcher.within(request, False).indices.tolist()
        return ids

    def count(
        self,
        queries: ArrayLike | None = None,
        radius: ArrayLike | None = None,
        *,
        mask: ArrayLike | None = None,
        exclude: ArrayLike | Sequence[Collection[int]] | None = None,
        groups: object = None,
    ) -> Ids:
        """Count the points that `within` would find, without listing them.

        Parameters
        ----------
        queries : array-like of shape (m, d) or (d,), default=None
            Without it, each stored point is a query and leaves itself out.
        radius : float or array-like of shape (m,)
            The largest distance of a neighbour.
        mask : array-like of n booleans, default=None
            True where a point may answer.
        exclude : array-like of m ids or of m lists of ids, default=None
            The points to leave out for each query. -1 or n leaves nothing out.
        groups : label or array-like of m labels, default=None
            Each query's group, if the index has groups. Only the points of that group answer it.

        Returns
        -------
        array of shape (m,)
            The number of each query's neighbours.

        Examples
        --------
        >>> Index([[0], [1], [3]]).count(radius=2)
        array([1, 2, 1])
        """
        engine, request = self._search(queries, radius, "radius", mask, exclude, groups)
        return engine.count(request)

    def pairs(self, radius: float) -> Ids:
        """Find every pair of stored points at most `radius` apart, and in one group.

        Parameters
        ----------
        radius : float
            The largest distance. Where that depends on its direction, it is measured from i to j.

        Returns
        -------
        array of shape (pairs, 2)
            Ascending rows (i, j) with i < j.

        Examples
        --------
        >>> Index([[0], [1], [3]]).pairs(radius=2).tolist()
        [[0, 1], [1, 2]]
        """
        if np.ndim(radius):
            raise ValueError(f"radius must be one number, not of shape {np.shape(radius)}")
        _, request = self._search(None, radius, "radius", None, None, None)
        return self._searcher.pairs(self._fitting(request._replace(exclude=None)))

    def take(self, ids: ArrayLike | slice) -> Points:
        """Copy some points, without gathering the others from the tree.

        Parameters
        ----------
        ids : int, slice, or array-like of ids or of n booleans
            Which points.

        Returns
        -------
        array with a row for each
            As `points[ids]`.

        Examples
        --------
        >>> Index([[0], [1], [3]]).take([2, 0]).tolist()
        [[3.0], [0.0]]
        """
        rows = np.arange(*ids.indices(self.size)) if isinstance(ids, slice) else np.atleast_1d(ids)
        return self._searcher.store.as_given(rows if rows.size else rows.astype(np.int64))

    def with_p(self, p: float) -> Self:
        """Search the same points under another Minkowski p, with no rebuild.

        Parameters
        ----------
        p : float
            The order of the distance, from 1 to infinity.

        Returns
        -------
        Index
            One that shares this one's points and tree.

        Examples
        --------
        >>> Index([[3, 4]]).with_p(1).nearest([0, 0]).distances
        array([[7.]])
        """
        old, other = self._searcher.metric.settings, copy(self)
        if old.metric != "minkowski":
            raise ValueError(f"p applies to Lp distances only, not to metric {old.metric!r}")
        new = checked(old._replace(p=p, workers=self._workers), np.empty((0, self.dimensions)))
        if new.p != old.p:
            other._searcher = self._searcher.with_settings(new)
        return other

    def with_workers(self, workers: int | None) -> Self:
        """Search the same index on another number of threads.

        Parameters
        ----------
        workers : int or None
            The number of threads. None or -1 is as many as the process may use.

        Returns
        -------
        Index
            One that shares all else with this one.

        Examples
        --------
        >>> Index([[0], [1]]).with_workers(1).nearest([3]).indices
        array([[1]])
        """
        other = copy(self)
        other._workers = checks.workers(workers)
        return other

    def with_device(self, device: str) -> Self:
        """Search the same points on the processor or on a GPU.

        Parameters
        ----------
        device : {"cpu", "cuda"}
            Where to search.

        Returns
        -------
        Index
            One that is built again there, if that is a move.

        Examples
        --------
        >>> Index([[0], [1]]).with_device("cpu").nearest([3]).indices
        array([[1]])
        """
        checks.choice(device, "device", DEVICES)
        settings, other = self._searcher.metric.settings, copy(self)
        if device != settings.device:
            kind = searcher_class(points := self._searcher.store.points(), device)
            moved = settings._replace(device=device, workers=self._workers)
            other._searcher = kind.build(
                kind.table(points), moved, False, self._searcher.store.groups
            )
        return other

    def save(self, path: archive.FilePath) -> None:
        """Write the index to one file.

        Parameters
        ----------
        path : str or path-like
            An existing file is replaced whole or not at all.

        Examples
        --------
        >>> Index([[0], [1]]).save("points.knear")  # doctest: +SKIP
        """
        if callable(self._searcher.metric.settings.metric):
            raise ValueError("metric is a callable, which a file of plain arrays cannot hold")
        saved = snapshot.to_archive(self._searcher, self._names, self._labels)
        if self._labels is not None:
            saved = saved._replace(header={**saved.header, "labels": self._labels.as_json()})
        archive.save(path, saved)

    @classmethod
    def load(cls, path: archive.FilePath, workers: int | None = None) -> Self:
        """Map a saved index into memory.

        Parameters
        ----------
        path : str or path-like
            A file that `save` wrote. A damaged, foreign or newer one raises ValueError.
        workers : int, default=None
            The number of threads. None or -1 is as many as the process may use.

        Returns
        -------
        Index
            The saved index, on the processor.

        Examples
        --------
        >>> index = Index.load("points.knear")  # doctest: +SKIP
        """
        workers, index = checks.workers(workers), cls.__new__(cls)
        saved = archive.load(path, snapshot.KIND, snapshot.VERSION)
        with archive.refusing_damage(path):
            index.__setstate__((saved, "cpu", workers))
        return index

    def __getstate__(self) -> tuple[Any, ...]:
        saved = snapshot.to_archive(self._searcher, self._names, self._labels)
        return tuple(saved), self._searcher.metric.settings.device, self._workers

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        saved, device, self._workers = archive.Archive(*state[0]), *state[1:]
        self._labels = snapshot.labels_of(saved)
        self._searcher, self._names = snapshot.from_archive(
            saved, device, self._workers, self._labels
        )

    def __copy__(self) -> Self:
        other = type(self).__new__(type(self))
        vars(other).update(vars(self))
        return other

    def __len__(self) -> int:
        return self.size

    def __repr__(self) -> str:
        settings = self._searcher.metric.settings
        metric = f"p={settings.p:g}" if settings.metric == "minkowski" else repr(settings.metric)
        return f"<knear.Index of {self.size:,} points in {self.dimensions} dimensions, {metric}>"

    def _fitting(self, request: Request) -> Request:
        """The same request, unless its balls would not fit in memory."""

        def count(ids: Ids) -> Ids:
            return checks.as_array(self._searcher.count(request.take(ids)), "counts")  # from a GPU

        memory.check_balls(request.queries.shape[0], self.size, count)
        return request

    def _search(
        self,
        queries: object,
        radius: object,
        name: str,
        mask: object,
        exclude: object,
        groups: object,
    ) -> tuple[Engine, Request]:
        """A caller's arguments as a request, and what answers it."""
        searcher, own, numbers = self._searcher, None, None
        if queries is None:
            if exclude is not None:
                raise ValueError("exclude needs queries: without them each point excludes itself")
            if groups is not None:
                raise ValueError("groups needs queries: without them each point has its own group")
            own = np.arange(self.size)
            numbers = searcher.store.groups.numbers if searcher.store.groups else None
        try:
            ordered = frames.by_name(queries, self._names, "queries") if self._names else queries
            rows, in_range, device = (
                searcher.checked(ordered) if own is None else searcher.own_queries()
            )
        except ValueError as error:
            raise frames.with_name(error, self._names or frames.names_of(queries)) from None
        count, signed = rows.shape[0], searcher.metric.is_signed
        radii = inf if radius is inf else checks.nonnegative(radius, name, count, "query", signed)
        eligible = None if mask is None else checks.mask(mask, self.size)
        if groups is not None:
            if self._labels is None:
                raise ValueError("groups needs an index that was built with groups")
            numbers = self._labels.of_queries(groups, count)
        elif numbers is None and self._labels is not None:
            raise ValueError("groups is required, since the index was built with groups")
        request = Request(rows, radii, eligible, own, self._workers, in_range, device, numbers)
        if exclude is None:
            return searcher, request
        if several := checks.several_excluded(exclude, count, self.size):
            return searcher.excluding(*several), request
        return searcher, request._replace(exclude=checks.exclude(exclude, count, self.size))


def settings_of(index: Index) -> Settings:
    """Its options, complete with any that it estimated from its points."""
    return index._searcher.metric.settings._replace(workers=index._workers)
