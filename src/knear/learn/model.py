"""What classifiers and regressors share: search, vote, and collect the results."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from knear import checks
from knear.arrays import Floats, Ids, Points
from knear.learn.leave_out import LeftOut, Omission
from knear.learn.neighbors import Targets
from knear.learn.samples import Samples, as_rows
from knear.learn.search import NeighborSearch, Radius, SearchResult, require_k
from knear.learn.unique import unique_rows
from knear.learn.vote import Vote
from knear.learn.weights import Weights, as_weighting

_REPEATING = 0.9  # unique points to a row, at most
_MANY_QUERIES = 100

QueriesLike = ArrayLike | LeftOut | SearchResult | None


class Model(Samples, ABC):
    """What `Classifier` and `Regressor` share.

    Wherever a method takes `queries`, they are points, or `LeftOut(...)` for the model's own rows,
    or None for `LeftOut()`, or the result of a `search` at no smaller a k. Targets of shape
    (rows, outputs) give results a last axis of outputs.
    """

    _no_answer: float
    _compact_type: np.dtype[np.number]  # the smallest that holds any prediction
    class_weights: Floats | None = None  # (outputs, classes)

    def search(
        self, queries: QueriesLike, k: int | Radius, weightings: Iterable[Weights] = ()
    ) -> SearchResult:
        """The neighbours of `queries`: the k nearest with any shared ties, or those in a radius.

        It also finds the next row if one of `weightings` will need it.
        """
        if isinstance(queries, SearchResult):
            return queries
        given = as_queries(queries)
        if not isinstance(k, Radius):
            require_k(k, self.largest_k_for(given))
        omission = Omission(self, given) if isinstance(given, LeftOut) else None
        points = omission.points if omission else cast(Points, given)
        extra = any(as_weighting(each).needs_next for each in weightings)
        return SearchResult(
            points.shape[0], NeighborSearch(self, points, omission).blocks(k, extra)
        )

    def largest_k_for(self, queries: Points | LeftOut) -> int:
        """How many rows every one of the `queries` can hear from."""
        if isinstance(queries, LeftOut):
            return queries.fewest_kept(self.size, self.single_rows.counts)
        return self.largest_k

    def votes(
        self, queries: QueriesLike, k: int | Radius = 5, weights: Weights = "uniform"
    ) -> tuple[int, Iterator[tuple[Ids, Vote]]]:
        """The number of queries, and their votes a block at a time, each with its queries' rows."""
        count, blocks = self.search(queries, k, [weights])
        ks = [] if isinstance(k, Radius) else [int(k)]
        return count, ((rows, Vote(neighbors, weights, ks)) for rows, neighbors in blocks)

    def predict(
        self, queries: QueriesLike, k: int | Radius = 5, weights: Weights = "uniform"
    ) -> Targets:
        """Each query's class or value: -1 or NaN if it has no neighbour within a `Radius`."""
        is_lone = type(queries) is np.ndarray and queries.shape == (1, self.index.dimensions)
        if is_lone and self._is_simple and weights == "uniform" and type(k) is int:
            require_k(k, self.size)  # a `Vote` takes several times as long as this search
            ids: Ids = self.index.nearest(cast("Points", queries), k)[1][0]
            return self._of_equal_neighbors(self.targets.take(ids))
        queries, copies = self.distinct(queries)
        count, votes = self.votes(queries, k, weights)
        answer = np.full((count, *self.targets.shape[1:]), self._no_answer)
        for rows, vote in votes:
            answer[rows] = next(self._predictions(vote))
        return answer[copies]

    def sweep(
        self, queries: QueriesLike, ks: Iterable[int], weightings: Sequence[Weights]
    ) -> Targets:
        """`predict` for every setting, from one search: (ks, weightings, queries)."""
        ks = list(ks)
        for k in ks:
            require_k(k, self.largest_k)
        ascending = sorted(set(map(int, ks)))
        count, blocks = self.search(queries, ascending[-1], weightings)
        shape = len(ascending), len(weightings), count, *self.targets.shape[1:]
        answer = np.empty(shape, self._compact_type)
        for rows, neighbors in blocks:
            for column, weighting in enumerate(map(as_weighting, weightings)):
                together = [[k] for k in ascending] if weighting.depends_on_k else [ascending]
                votes = (Vote(neighbors, weighting, some) for some in together)
                for row, each in enumerate(chain.from_iterable(map(self._predictions, votes))):
                    answer[row, column][rows] = each
        return answer if ascending == ks else answer[np.searchsorted(ascending, ks)]

    @cached_property
    def _is_simple(self) -> bool:
        """One output, one vote for each of k rows, and no distance that could be unknown."""
        is_plain = self.ties == "first" and self.entries.mass is None and self.class_weights is None
        return is_plain and self.targets.ndim == 1 and self.settings.metric == "minkowski"

    def distinct(self, queries: QueriesLike) -> tuple[QueriesLike, Ids | slice]:
        """The queries worth asking, and each row's place among them. They repeat if the rows do."""
        repeats = self.index.size < _REPEATING * self.size and self.settings.metric == "minkowski"
        if repeats and not isinstance(queries, SearchResult):
            queries = as_queries(queries)
            if isinstance(queries, np.ndarray) and len(queries) >= _MANY_QUERIES:
                checks.finite(queries, "queries")  # while an error can still name the caller's row
                firsts, copies = unique_rows(queries)
                return queries.take(firsts, axis=0), copies
        return queries, slice(None)

    @abstractmethod
    def _of_equal_neighbors(self, targets: Targets) -> Targets:
        """One query's prediction from its neighbours' targets, to the bit as a `Vote` gives it."""

    @abstractmethod
    def _predictions(self, vote: Vote) -> Iterator[Targets]:
        """Those of all outputs, at each of the vote's values of k."""


def as_queries(queries: ArrayLike | LeftOut | None) -> Points | LeftOut:
    """Points or `LeftOut`, which None stands for."""
    if queries is None:
        return LeftOut()
    return queries if isinstance(queries, LeftOut) else as_rows(queries, "queries")
