"""The exact index over a Dask array."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask import is_dask_collection
from distributed import futures_of
from numpy.typing import ArrayLike

from knear import checks, memory
from knear.distributed import inputs
from knear.distributed.build import Builder
from knear.distributed.capacity import Capacity
from knear.distributed.graph import Graph, Ref, inline
from knear.distributed.rounds import Rounds
from knear.distributed.shard import Queries, bytes_per_point, bytes_per_target
from knear.search.protocol import Nearest
from knear.search.searcher import Searcher
from knear.settings import Settings, checked


class LazyAnswers(NamedTuple):
    """Each block's lazy answer, and the lengths of the chunks that the queries came in."""

    blocks: Any
    lengths: tuple[int, ...]

    def array(self, part: Callable[[Any], Any], dtype: Any, *shape: int) -> Any:
        """What `part` makes of each answer: an array of `shape` for each query."""
        array = self.blocks.map_blocks(
            part,
            chunks=(self.blocks.chunks[0], *shape),
            new_axis=list(range(1, 1 + len(shape))),
            meta=np.empty((0,) * (1 + len(shape)), dtype),
        )
        return inputs.rechunk_rows(array, self.lengths)


class Index:
    """`knear.Index` for points or queries that outgrow one machine, with the same answers.

    It is built at once and stays on the workers of the current `distributed.Client`, or in this
    process if there is none. Its answers are lazy Dask arrays, in the chunks of the queries.

    Parameters
    ----------
    points : Dask array, data frame or array-like of shape (n, d)
        A point's id is its row in the whole array.
    metric, p, feature_weights, boxsize, algorithm, metric_params
        As for `knear.Index`, but for the metric "precomputed".
    shards : int, optional
        Into how many parts to cut the points. By default it suits them and the workers.
    targets : Dask array or array-like, optional
        A row for each point, which the estimators store beside it.

    Examples
    --------
    >>> import dask.array as da
    >>> index = Index(da.arange(10, chunks=4)[:, None], shards=3)
    >>> index.nearest([[4.5], [-1]], k=3).indices.compute().tolist()
    [[4, 5, 3], [0, 1, 2]]
    """

    def __init__(
        self,
        points: ArrayLike,
        metric: str | Callable[..., float] = "minkowski",
        p: float = 2,
        feature_weights: ArrayLike | None = None,
        boxsize: ArrayLike | None = None,
        algorithm: str = "auto",
        *,
        metric_params: Mapping[str, Any] | None = None,
        shards: int | None = None,
        targets: ArrayLike | None = None,
    ) -> None:
        self._points = rows = inputs.lazy(points, "points")
        # Any number of rows will do: their limit applies to each shard.
        checks.check_shape((1, rows.shape[1]) if rows.ndim == 2 else rows.shape, "points")
        self.size, self.dimensions = map(int, rows.shape)
        if metric == "precomputed":
            raise ValueError("metric 'precomputed' needs no index: each row holds its own answer")
        options = metric, p, feature_weights, boxsize, metric_params, algorithm
        # Dask gives each core a task, so a task keeps to one thread.
        given = Settings._make([*options, "cpu", 1])
        self._settings = checked(given, no_points := np.empty((0, self.dimensions)))
        Searcher.build(no_points, self._settings)  # refuses a metric that does not suit them
        if targets is not None:
            targets = inputs.align(targets, rows, "targets", "point")
        self._target_bytes = bytes_per_target(targets)
        capacity, row_bytes = Capacity.current(), bytes_per_point(rows, targets)
        if shards is None:
            shards = capacity.shards(self.size, row_bytes)
        self.shards = checks.positive_integer(shards, "shards")
        checks.check_shape((self.size // self.shards, self.dimensions), "each shard")
        builder = Builder(rows, targets, self._settings)
        self._shards, self._boxes = builder.shards(self.shards, capacity.rows_per_task(row_bytes))

    def nearest(
        self,
        queries: ArrayLike | None = None,
        k: int = 1,
        *,
        max_distance: ArrayLike = math.inf,
        exclude: ArrayLike | None = None,
    ) -> Nearest:
        """Find each query's nearest points.

        Parameters
        ----------
        queries : Dask array, data frame or array-like of shape (m, d), optional
            Without them, each point is a query and leaves itself out.
        k : int, default=1
            How many neighbours to find.
        max_distance : float or array of shape (m,), default=inf
            Only points at most this far away are found.
        exclude : Dask array or array-like of shape (m,), optional
            For each query, the id of a point to leave out.

        Returns
        -------
        distances, indices : Dask arrays of shape (m, k)
            Nearest first, and padded with (inf, n). Compute both in one call, or the search runs
            twice.

        Examples
        --------
        >>> import dask
        >>> dask.compute(*Index([[0], [1], [3]], shards=2).nearest())[1].tolist()
        [[1], [0], [1]]
        """
        answers = self._search(queries, k, max_distance, exclude)
        return Nearest(
            answers.array(attrgetter("distances"), np.float64, int(k)),
            answers.array(attrgetter("ids"), np.int64, int(k)),
        )

    def count(
        self,
        queries: ArrayLike | None = None,
        radius: ArrayLike | None = None,
        *,
        exclude: ArrayLike | None = None,
    ) -> da.Array:
        """Count the points within a radius of each query.

        Parameters
        ----------
        queries : Dask array, data frame or array-like of shape (m, d), optional
            Without them, each point is a query and leaves itself out.
        radius : float or array of shape (m,)
            A point at exactly this distance counts.
        exclude : Dask array or array-like of shape (m,), optional
            For each query, the id of a point to leave out.

        Returns
        -------
        Dask array of shape (m,)
            The counts.

        Examples
        --------
        >>> Index([[0], [1], [3]], shards=2).count(radius=2).compute()
        array([1, 2, 1])
        """
        answers = self._answers(Rounds.count, 16, queries, radius, "radius", exclude)
        return answers.array(attrgetter("counts"), np.int64)

    def _search(
        self, queries: Any, k: int, max_distance: Any = math.inf, exclude: Any = None
    ) -> LazyAnswers:
        """`nearest` as one `PartialNearest` for each block, with the neighbours' targets."""
        k = checks.positive_integer(k, "k")
        memory.check_room("k", k)
        ask, size = partial(Rounds.nearest, k=k), 16 + self._target_bytes
        return self._answers(ask, k * size, queries, max_distance, "max_distance", exclude)

    def __getstate__(self) -> dict[str, Any]:
        if futures_of([self._shards, self._points]):
            raise TypeError(
                "this index lives on the workers of a cluster, which a pickle cannot hold: "
                "keep the data and the parameters, and build or fit again"
            )
        return vars(self)

    def __len__(self) -> int:
        return self.size

    def __repr__(self) -> str:
        return (
            f"<knear.distributed.Index of {self.size:,} points in {self.dimensions} dimensions, "
            f"shards={self.shards}>"
        )

    def _answers(
        self,
        ask: Callable[[Rounds, Ref], Ref],
        answer_bytes: int,
        queries: Any,
        radius: Any,
        name: str,
        exclude: Any,
    ) -> LazyAnswers:
        if queries is None:
            if exclude is not None:
                raise ValueError("exclude needs queries: without them each point excludes itself")
            queries, exclude = self._points, da.arange(self.size, chunks=self._points.chunks[:1])
        queries = self._checked(queries)
        blocks = self._in_blocks(queries, answer_bytes)
        graph = Graph()

        def per_block(values: Any, name: str) -> list[Ref]:
            return graph.chunks(inputs.align(values, blocks, name, "query"))

        count = blocks.numblocks[0]
        if is_dask_collection(radius) or np.ndim(radius):
            radii = per_block(radius, name)
        else:
            radii = [checks.nonnegative(radius, name, 1, "query")] * count
        excluded = [None] * count if exclude is None else per_block(exclude, "exclude")
        rounds = Rounds(graph, graph.chunks(self._shards), self._boxes)
        read = partial(_read, settings=self._settings, total=self.size, name=name)
        parts = zip(graph.chunks(blocks), inputs.starts(blocks), radii, excluded, strict=True)
        answers = [ask(rounds, inline(read, *part)) for part in parts]
        return LazyAnswers(graph.array(answers, blocks.chunks[0]), queries.chunks[0])

    def _checked(self, queries: Any) -> Any:
        if not is_dask_collection(queries):
            queries = checks.query_table(queries, self.dimensions)
        queries = inputs.lazy(queries, "queries")
        if queries.shape[1:] != (self.dimensions,):
            raise checks.wrong_width(queries.shape, self.dimensions)
        return queries

    def _in_blocks(self, queries: Any, answer_bytes: int) -> Any:
        if self.shards == 1 and not self._target_bytes:  # nothing is held but the answer itself
            return queries
        row_bytes = answer_bytes + 8 * self.dimensions + 24  # and a place, a radius and an id
        lengths = Capacity.current().blocks(queries.chunks[0], row_bytes, self.shards)
        return inputs.rechunk_rows(queries, lengths)


def _read(
    chunk: Any, start: int, radius: Any, exclude: Any, settings: Settings, total: int, name: str
) -> Queries:
    with inputs.global_row_numbers(start):
        points = Searcher.build(np.empty((0, chunk.shape[1])), settings).checked(chunk)[0]
    radius = checks.nonnegative(radius, name, len(points), "query")
    if exclude is not None:
        exclude = checks.exclude(exclude, len(points), total)
    return Queries(np.arange(len(points)), points, radius, exclude)
