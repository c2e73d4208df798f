"""The map from rows to points under which the Euclidean distance is the learned one."""

from typing import NamedTuple

import numpy as np

from knear.arrays import Floats, Points
from knear.learn.distance.curves import Curves, Knots


class Embedding(NamedTuple):
    """Each coordinate is a sum of curves, and so is the baseline of a value.

    A neighbour's value is adjusted by the query's baseline less its own, as an appraiser adjusts
    the price of a comparable house.
    """

    knots: Knots
    coordinates: Curves
    baseline: Curves  # one curve for each column, in the target's units; none for classes

    def embed(self, values: Floats) -> tuple[Points, Floats]:
        """The rows' points and baselines."""
        positions = self.knots.locate(values)
        points = self.coordinates.sums(positions, np.float32)
        if not len(self.baseline.columns):
            return points, np.zeros(len(values))
        return points, np.asarray(self.baseline.sums(positions)[:, 0], np.float64)

    def adjustments(self, queries: Floats, rows: Floats) -> Floats:
        """For each pair of a query and a row, what each column adds to the row's value."""
        added = np.zeros(rows.shape)
        added[:, self.baseline.columns] = self._differences(self.baseline, queries, rows).T
        return added

    def terms(self, queries: Floats, rows: Floats) -> Floats:
        """For each pair, each column's part of the squared distance.

        A coordinate that sums several columns is divided by how far each of them moves it.
        """
        curves = self.coordinates
        moves = self._differences(curves, queries, rows)
        squares = np.square(_totals(curves.outputs, moves, curves.width))
        lengths = _totals(curves.outputs, abs(moves), curves.width)
        rates = np.divide(squares, lengths, out=np.zeros_like(squares), where=lengths > 0)
        return _totals(curves.columns, abs(moves) * rates[curves.outputs], rows.shape[1]).T

    def _differences(self, curves: Curves, queries: Floats, rows: Floats) -> Floats:
        own, others = (curves.each(self.knots.locate(each)) for each in (queries, rows))
        return np.asarray(own - others, np.float64)


def _totals(places: np.ndarray, amounts: Floats, size: int) -> Floats:
    totals = np.zeros((size, amounts.shape[1]))
    np.add.at(totals, places, amounts)
    return totals
