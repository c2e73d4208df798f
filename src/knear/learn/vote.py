"""The one vote: neighbours and a weighting give a mean, or a tally of classes.

Totals grow in the order of the neighbours, so the vote at each k of a sweep has the same bits as
a vote taken at that k alone.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Flags, Floats, Ids
from knear.learn.neighbors import Neighbors, Targets, changes, totals
from knear.learn.weights import Weights, as_weighting

_ROUNDING = 2.0**-44  # weighted votes this close, for their size, are tied


class Tally(NamedTuple):
    """Each query's votes by class."""

    votes: Floats  # (columns, queries), with a column for each class that a query meets
    top: Floats  # each query's largest vote
    is_top: Flags  # which cells tie for it
    priority: NDArray[np.unsignedinteger]  # the highest wins a tie; it also encodes the class
    classes: int

    def winners(self) -> Ids:
        """Each query's class."""
        best: Ids = (self.priority * self.is_top).max(axis=0).astype(np.int64)
        return -best % self.classes

    def confidence(self) -> Floats:
        """The winner's share of the vote."""
        return np.asarray(self._shares().max(axis=0))

    def probabilities(self) -> Floats:
        """Each class's share of the vote: (queries, classes)."""
        table = np.zeros((len(self.top), self.classes))
        self.fill(table, np.arange(len(table)))
        return table

    def fill(self, table: Floats, rows: Ids) -> None:
        """Writes `probabilities` to these rows of a table of zeros."""
        shares = self._shares()
        columns, queries = np.divmod(cells := np.flatnonzero(shares != 0), len(rows))
        priority = np.broadcast_to(self.priority, shares.shape)[columns, queries]
        table[rows.take(queries), -priority.astype(np.int64) % self.classes] = shares.take(cells)

    def _shares(self) -> Floats:
        votes = np.where(self.is_top, self.top, self.votes)
        return np.divide(votes, over_classes(votes), out=votes)


def over_classes(votes: Floats) -> Floats:
    """Each query's total, class by class: `sum` would round a lone query unlike one in a batch."""
    return np.asarray(reduce(np.add, votes))


class Vote:
    """Each neighbour counts for its mass, times its weight, times its part of a divided tie.

    `means` and `tallies` give a result for each of the ascending `ks`; `mean` and `tally` serve the
    usual case of one k, which by default is the one that was searched for. Values and codes are
    given for each of `self.neighbors`.

    >>> from knear.learn import Regressor
    >>> model = Regressor([[1.0], [2.0], [-2.0]], [10, 20, 40], ties="share")
    >>> [(rows, neighbors)] = model.search([[0.0]], k=2).blocks
    >>> vote = Vote(neighbors, "uniform")
    >>> vote.shares(), vote.mean()
    (array([0.5 , 0.25, 0.25]), array([20.]))
    """

    def __init__(
        self, neighbors: Neighbors, weights: Weights = "uniform", ks: Sequence[int] = ()
    ) -> None:
        self.neighbors = neighbors = neighbors.nearest(ks[-1]) if ks else neighbors
        self._ks = tuple(ks or ([neighbors.k] if neighbors.k else []))
        self._weighting = as_weighting(weights)
        self._weights = self._weighting.weigh(neighbors)

    def shares(self, factors: Floats | None = None) -> Floats:
        """Each neighbour's share of its query's vote, with its mass multiplied by `factors`."""
        parts = _product(self._parts(), self.neighbors.mass, factors)
        assert parts is not None
        return parts / totals(self.neighbors.owners, parts).repeat(self.neighbors.sizes)

    def mean(self, values: Floats | None = None) -> Floats:
        """Each query's weighted mean of one value for each neighbour, or else of their targets."""
        return next(self.means(values))

    def means(self, values: Floats | None = None) -> Iterator[Floats]:
        neighbors = self.neighbors
        if values is None and neighbors.entries.targets.ndim == 2:
            return map(self._mean_of_rows, self._ks or [0])
        weights = self._relative_weights()
        mass = _product(weights, neighbors.mass)
        if values is None:
            sums = _product(weights, neighbors.entries.targets.take(neighbors.ids))
        else:
            sums = _product(mass, values)
        above = self._totals(neighbors.owners, sums)
        below: Iterable[int | Ids | Floats] = self._totals(neighbors.owners, mass)
        if mass is None and not neighbors.share_ties:
            below = self._ks or [neighbors.sizes]
        return map(np.ravel, map(np.divide, above, below))

    def tally(
        self, classes: int, codes: Targets | None = None, class_weights: Floats | None = None
    ) -> Tally:
        """The vote among classes 0 to `classes` - 1. `codes` default to the neighbours' targets.

        A tie goes to the smallest class, or under shared ties first to the one with the nearest
        member.
        """
        return next(self.tallies(classes, codes, class_weights))

    def tallies(
        self, classes: int, codes: Targets | None = None, class_weights: Floats | None = None
    ) -> Iterator[Tally]:
        """`tally` at each k. Each overwrites the last."""
        neighbors = self.neighbors
        codes = np.asarray(neighbors.targets if codes is None else codes, np.int64)
        mass = _product(neighbors.mass, None if class_weights is None else class_weights[codes])
        columns, width = _columns(neighbors, codes, classes, max(1, len(self._ks)))
        cells = columns * neighbors.queries + neighbors.owners
        priority = _priority(neighbors, codes, classes, cells, width)
        # A plain vote is compared bit for bit, as scikit-learn compares it.
        near = 1 if mass is None and not neighbors.share_ties else 1 - _ROUNDING
        for votes in self._totals(cells, _product(self._weights, mass), width):
            top = votes.max(axis=0)
            if not top.min(initial=1) > 0:
                raise ValueError("weights gave no class a positive vote for some query")
            yield Tally(votes, top, votes >= top * near, priority, classes)

    def _totals(self, cells: Ids, amounts: Floats | None, width: int = 1) -> Iterator[Floats]:
        """At each k, the (width, queries) sums of the neighbours' `amounts` in their `cells`."""
        full, divided = (np.zeros((width, self.neighbors.queries)) for _ in range(2))

        def add(table: Floats, some: slice | Ids) -> None:
            np.add.at(table.ravel(), cells[some], 1.0 if amounts is None else amounts[some])

        for added, tied, factors in self.neighbors.steps(self._ks):
            add(full, added)
            if tied is None or factors is None:
                yield full
            else:
                rows, places, goes_on = factors
                divided *= goes_on
                add(divided, tied)
                yield full * rows + divided * places

    def _relative_weights(self) -> Floats | None:
        """The nearest weighs exactly 1, which makes the mean of one value that value."""
        if self._weights is None:
            return None
        nearest = self._weights.take(self.neighbors.offsets[:-1])
        return self._weights / np.where(nearest > 0, nearest, 1).repeat(self.neighbors.sizes)

    def _parts(self) -> Floats:
        """What a unit of mass at each neighbour counts for, at the largest k."""
        neighbors, weights = self.neighbors, self._relative_weights()
        parts = np.ones(len(neighbors.ids))
        [(_, tied, factors)] = neighbors.steps(self._ks[-1:])
        if tied is not None and factors is not None:
            parts = factors[0].repeat(neighbors.sizes)
            parts[tied] = factors[1].take(neighbors.owners.take(tied))
        return parts if weights is None else parts * weights

    def _mean_of_rows(self, k: int) -> Floats:
        """The means of all outputs at once, by a product that gathers no copy of the targets."""
        from scipy.sparse import csr_array

        vote = Vote(self.neighbors, self._weighting, [k]) if len(self._ks) > 1 else self
        neighbors, parts = vote.neighbors, vote._parts()
        sums = neighbors.entries.targets
        matrix = csr_array(
            (parts, neighbors.ids, neighbors.offsets), (neighbors.queries, len(sums))
        )
        means: Floats = matrix @ sums
        means /= totals(neighbors.owners, _product(parts, neighbors.mass))[:, None]
        return means


def _product(*factors: Targets | None) -> Floats | None:
    """None stands for ones."""
    given = [np.asarray(each, np.float64) for each in factors if each is not None]
    return reduce(np.multiply, given) if given else None


def _columns(neighbors: Neighbors, codes: Ids, classes: int, votes: int) -> tuple[Ids, int]:
    """Each neighbour's column in a tally, and the number of columns."""
    if (classes - 8) * neighbors.queries * votes <= 32 * len(codes) + 4096:
        return codes, classes
    # A column for every class would cost more than sorting out those that each query meets.
    keys = neighbors.owners * classes + codes
    order, columns = keys.argsort(kind="stable"), np.empty_like(keys)
    numbers = changes(keys.take(order)).cumsum()
    columns[order] = numbers - numbers.take(neighbors.offsets[:-1]).repeat(neighbors.sizes)
    width = int(columns.max()) + 1
    return (columns, width) if width < classes else (codes, classes)


def _priority(
    neighbors: Neighbors, codes: Ids, classes: int, cells: Ids, width: int
) -> NDArray[np.unsignedinteger]:
    """For each cell of a tally, a multiple of `classes` less its class."""
    if width == classes and not neighbors.share_ties:
        return np.arange(classes, 0, -1).astype(np.min_scalar_type(classes))[:, None]
    each = classes - codes
    if neighbors.share_ties:
        farther = changes(neighbors.distances).cumsum()
        each += (farther[-1] - farther) * classes
    table = np.zeros((width, neighbors.queries), np.min_scalar_type(each.max(initial=0)))
    np.maximum.at(table.ravel(), cells, each.astype(table.dtype))
    return table
