"""The outcome of a vote."""

from typing import NamedTuple

import numpy as np

from knear.arrays import Floats, Ids
from knear.learn.flat import Codes, row_starts


class Tally(NamedTuple):
    """Each query's votes. Of equal votes, the earlier column wins."""

    votes: Floats  # (queries, columns)
    classes: int
    labels: Codes | None = None  # each cell's class; None if column c is class c

    def winners(self) -> Codes:
        if self.labels is None:
            columns: Ids = self.votes.argmax(axis=1)
            return columns
        return self.labels.take(self._top_cells())

    def confidence(self) -> Floats:
        """The winner's share of the vote."""
        return self.votes.take(self._top_cells()) / self._sums()

    def probabilities(self) -> Floats:
        """Each class's share of the vote: (queries, classes)."""
        table = np.zeros((len(self.votes), self.classes))
        self.fill(table, slice(0, len(table)))
        return table

    def fill(self, table: Floats, rows: slice | Ids) -> None:
        """Writes `probabilities` to these rows of a table of zeros."""
        shares = self.votes / self._sums()[:, None]
        if self.labels is None:
            table[rows] = shares
        else:
            cells = np.flatnonzero(shares != 0)
            queries = np.r_[rows].take(cells // shares.shape[1])
            table[queries, self.labels.take(cells)] = shares.take(cells)

    def _top_cells(self) -> Ids:
        cells: Ids = self.votes.argmax(axis=1) + row_starts(*self.votes.shape)
        return cells

    def _sums(self) -> Floats:
        # Left to right, so that the unused columns of a block cannot change the rounding.
        return self.votes.cumsum(axis=1)[:, -1]
