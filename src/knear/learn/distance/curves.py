"""Piecewise linear functions of single columns, flat beyond the training range."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Floats, Ids, Points
from knear.slicing import CELLS_IN_CACHE, batches


class Positions(NamedTuple):
    """Where values lie among their columns' knots, as (columns, rows) arrays."""

    knot: Ids  # the one at or below the value
    fraction: NDArray[np.float32]  # of the way to the next


@dataclass(frozen=True)
class Knots:
    """Each column's ascending knots, padded with NaN. The last place is for a missing value."""

    table: Floats

    @classmethod
    def of(cls, columns: Sequence[Floats]) -> Self:
        table = np.full((len(columns), max(map(len, columns)) + 1), np.nan)
        for row, knots in zip(table, columns, strict=True):
            row[: len(knots)] = knots
        return cls(table)

    def locate(self, values: Floats) -> Positions:
        places = np.array([np.interp(x, *own) for x, own in zip(values.T, self._own, strict=True)])
        places[np.isnan(values.T)] = self.table.shape[1] - 1
        knot = places.astype(np.int64)
        return Positions(knot, (places - knot).astype(np.float32))

    @cached_property
    def _own(self) -> list[tuple[Floats, Floats]]:
        present = [row[~np.isnan(row)] for row in self.table]
        return [(knots, np.arange(len(knots), dtype=np.float64)) for knots in present]


@dataclass(frozen=True)
class Curves:
    """Curve i reads column `columns[i]`, and is added into output `outputs[i]`.

    >>> knots = Knots.of([np.array([0.0, 10.0])])
    >>> line = Curves(np.array([0]), np.array([[1.0, 2.0, 7.0]]), np.array([0]))
    >>> line.sums(knots.locate(np.array([[5.0], [99.0], [np.nan]]))).ravel()
    array([1.5, 2. , 7. ])
    """

    columns: Ids
    heights: Points  # (curves, places of the knots)
    outputs: Ids  # ascending from 0, with none skipped

    @classmethod
    def joined(cls, parts: Sequence["Curves"]) -> Self:
        """With the outputs of each part after those of the one before."""
        starts = np.cumsum([0, *(part.width for part in parts)])
        return cls(
            np.concatenate([part.columns for part in parts]),
            np.concatenate([part.heights for part in parts]),
            np.concatenate([part.outputs + at for part, at in zip(parts, starts, strict=False)]),
        )

    @property
    def width(self) -> int:
        """The number of outputs."""
        return int(self.outputs.max(initial=-1)) + 1

    def scaled(self, factors: Floats) -> "Curves":
        """Each output times its factor, less those whose factor is 0."""
        kept = factors[self.outputs] != 0
        outputs = self.outputs[kept]
        renumbered = np.cumsum(factors != 0)[outputs] - 1
        return Curves(self.columns[kept], self.heights[kept] * factors[outputs, None], renumbered)

    def each(self, positions: Positions) -> Points:
        """Each curve's height at each row: (curves, rows)."""
        found = np.empty((len(self.columns), positions.knot.shape[1]), self.heights.dtype)
        for rows, heights in self._in_batches(positions):
            found[:, rows] = heights
        return found

    def sums(self, positions: Positions, dtype: type[np.floating] = np.float64) -> Points:
        """The outputs, (rows, width). No BLAS, whose rounding would depend on the other rows."""
        found = np.empty((positions.knot.shape[1], len(self._firsts)), dtype)
        for rows, heights in self._in_batches(positions):
            found[rows] = np.add.reduceat(heights, self._firsts).T
        return found

    def _in_batches(self, positions: Positions) -> Iterator[tuple[slice, Points]]:
        starts, slopes = self._segments
        for rows in batches(positions.knot.shape[1], 32 + CELLS_IN_CACHE // (1 + len(starts))):
            cells = positions.knot[:, rows].take(self.columns, axis=0)
            cells += starts
            heights = slopes.take(cells)
            heights *= positions.fraction[:, rows].take(self.columns, axis=0)
            heights += self.heights.take(cells)
            yield rows, heights

    @cached_property
    def _segments(self) -> tuple[Ids, Points]:
        starts = np.arange(len(self.heights))[:, None] * self.heights.shape[1]
        return starts, np.diff(self.heights, append=self.heights[:, -1:])

    @cached_property
    def _firsts(self) -> Ids:
        return self.outputs.searchsorted(np.arange(self.width))
