"""How much a row's neighbours disagree about its value, which sets its interval's width."""

from typing import NamedTuple, Self

import numpy as np

from knear import learn
from knear.arrays import Floats
from knear.learn.neighbors import totals
from knear.learn.scoring import power_of_two
from knear.tables.model.objectives import Targets
from knear.tables.model.training_set import TrainingSet


class Spreads(NamedTuple):
    overall: float  # the standard deviation of all targets, and the unit in which squares are taken
    # For each row, the variance of the values at its point, which a search sees as one neighbour.
    twin_variances: Floats | None

    @classmethod
    def of(cls, rows: TrainingSet, learner: learn.Model) -> Self:
        unit = power_of_two(abs(rows.data.targets).max())
        overall = float((rows.data.targets / unit).std()) * unit or unit
        if learner.unique is None:
            return cls(overall, None)
        points, mass = learner.unique.of_row, rows.mass
        values: Targets = learner.targets / overall
        sizes = totals(points, mass)
        squares = np.square(values - (totals(points, mass * values) / sizes)[points])
        return cls(overall, (totals(points, mass * squares) / sizes)[points])

    def around(self, vote: learn.Vote, means: Floats) -> Floats:
        """The weighted standard deviation of each query's neighbours' values."""
        neighbors = vote.neighbors
        squares = np.square((neighbors.targets - means.repeat(neighbors.sizes)) / self.overall)
        if self.twin_variances is not None and neighbors.entries.rows is not None:
            squares += self.twin_variances.take(neighbors.rows)
        return np.asarray(np.sqrt(vote.mean(squares)) * self.overall)
