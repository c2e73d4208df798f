"""A distance, a setting and the training rows, which together answer for rows of values."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from knear import learn
from knear.arrays import Floats, Ids
from knear.index import Index
from knear.learn.distance import Unseen
from knear.learn.neighbors import totals
from knear.slicing import batches
from knear.tables.model import calibration, far_rows
from knear.tables.model.calibration import Calibration, all_shares, class_share
from knear.tables.model.distances import Distance
from knear.tables.model.importance import importances
from knear.tables.model.objectives import BY_THRESHOLD, Outcomes, Targets
from knear.tables.model.spreads import Spreads
from knear.tables.model.training_set import TrainingSet

MOST_LEFT_OUT = 5000  # rows that judge a setting or a calibration
_FAR_ROWS, _FAR_K = 300, 6
_MOST_COORDINATES = 1 << 22  # embedded at a time

Votes = Sequence[tuple[Ids, learn.Vote]]  # blocks of queries, each with its vote


class Setting(NamedTuple):
    k: int
    p: float
    weights: str
    scaling: str

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"p": "inf" if np.isinf(self.p) else self.p}


class Answers(NamedTuple):
    predictions: Targets  # class codes, or values
    trust: Floats  # below 1 for a row that is far from all training rows
    details: Floats  # as asked for: confidence, (rows, classes) probabilities, or spreads


class _Voted(NamedTuple):
    """`Answers` before far rows are looked for."""

    predictions: Targets
    nearest: Floats  # each row's distance from its nearest neighbour
    details: Floats


@dataclass(eq=False)
class Predictor:
    rows: TrainingSet
    distance: Distance
    setting: Setting
    objective: str | None = None  # without one, a probability is just a share of the vote
    unseen: Unseen | None = None  # under a learned distance
    device: str = "cpu"
    workers: int | None = None
    unique: learn.UniquePoints | None = None  # spares finding the equal rows again

    @property
    def classes(self) -> int:
        """How many there are: 0 in regression."""
        return len(self.rows.data.target.categories)

    @cached_property
    def learner(self) -> learn.Model:
        """In regression it holds each value less its baseline."""
        data, distance = self.rows.data, self.distance
        points, baselines = distance.embed(data.values)
        kind = learn.Classifier if self.classes else learn.Regressor
        return kind(
            points,
            data.targets if self.classes else data.targets - baselines,
            ties="share",
            row_weights=self.rows.weights,
            unique=self.unique,
            p=distance.p,
            feature_weights=distance.feature_weights,
            device=self.device,
            workers=self.workers,
        )

    @cached_property
    def calibration(self) -> Calibration:
        return self.calibrated(self._left_out_votes(MOST_LEFT_OUT, self.setting.k))

    @cached_property
    def class_factors(self) -> Floats | None:
        """What multiplies each class's votes, if a threshold is tuned."""
        if self.objective not in BY_THRESHOLD:
            return None
        return self.factors_for(self._left_out_votes(MOST_LEFT_OUT, self.setting.k))

    @cached_property
    def far_distance(self) -> float:
        """A row whose nearest neighbour is beyond this is far from all training rows."""
        return far_rows.far_distance([vote for _, vote in self._left_out_votes(_FAR_ROWS, _FAR_K)])

    def left_out(self, most: int) -> tuple[learn.LeftOut, Floats]:
        """Some training rows to ask about as if they were new, and their baselines."""
        if self.unseen is None:
            left_out = self.rows.left_out(most)
            return left_out, np.zeros(len(left_out.queried(self.rows.size)))
        left_out, baselines, _ = self.unseen
        rows, points = left_out.queried(self.rows.size), np.asarray(left_out.points)
        return learn.LeftOut(rows[:most], left_out.groups, points[:most]), baselines[:most]

    def calibrated(self, votes: Votes) -> Calibration:
        """From the votes on the first rows of `left_out`."""
        if self.classes and not self.objective:
            return Calibration()
        truth, mass, baselines = self._truth_of(votes)
        blocks = [vote for _, vote in votes]
        if not self.classes:
            means = [vote.mean() for vote in blocks]
            spreads = np.concatenate(list(map(self._spreads.around, blocks, means)))
            misses = abs(np.concatenate(means) + baselines - truth)
            optimism = self.unseen.optimism if self.unseen else 1
            return calibration.conformal(misses * optimism**0.5, spreads)
        codes = np.split(truth, np.cumsum([len(rows) for rows, _ in votes])[:-1])
        own = np.concatenate(list(map(class_share, blocks, codes)))
        shares = _side_by_side([all_shares(vote.tally(self.classes)) for vote in blocks])
        return calibration.smoothed(own, shares, mass, self.classes)

    def factors_for(self, votes: Votes) -> Floats:
        """As `calibrated`, for `class_factors`."""
        truth, mass, _ = self._truth_of(votes)
        outcomes, each = Outcomes(truth, truth, mass, None, self.rarer), [vote for _, vote in votes]
        return calibration.class_factors(each, outcomes, self.class_sizes, str(self.objective))

    def _left_out_votes(self, most: int, k: int) -> Votes:
        left_out, _ = self.left_out(most)
        k = min(k, left_out.fewest_kept(self.rows.size))
        return list(self.learner.votes(left_out, k, self.setting.weights)[1])

    def _truth_of(self, votes: Votes) -> tuple[Targets, Floats, Floats]:
        order = np.concatenate([rows for rows, _ in votes])
        left_out, baselines = self.left_out(len(order))
        rows = left_out.queried(self.rows.size)[order]
        return self.rows.data.targets[rows], self.rows.mass[rows], baselines[order]

    @cached_property
    def in_table_order(self) -> tuple[Ids, Index]:
        """The rows' places in their table, ascending, and an index of the rows in that order."""
        data = self.rows.data
        order = data.rows.argsort()
        points, _ = self.distance.embed(data.values[order])
        return data.rows[order], Index(points, **self.learner.options)

    @cached_property
    def importances(self) -> Floats:
        return importances(self.rows, self.distance, self.learner)

    @cached_property
    def class_sizes(self) -> Floats:
        return totals(np.asarray(self.rows.data.targets, np.int64), self.rows.mass, self.classes)

    @property
    def rarer(self) -> int | None:
        """Of two classes, the one with fewer rows."""
        return int(self.class_sizes[1] <= self.class_sizes[0]) if self.classes == 2 else None

    def use_workers(self, workers: int | None) -> None:
        self.learner, self.workers = self.learner.with_workers(workers), workers
        vars(self).pop("in_table_order", None)

    def predict(self, values: Floats) -> Targets:
        """As `answer` does, without the search that finds `far_distance`."""
        return np.concatenate([self._vote_on(part, "")[0] for part in self._in_batches(values)])

    def answer(self, values: Floats, detail: str = "") -> Answers:
        """`detail` may be "confidence", "probabilities" or "spreads"."""
        parts = [self._answer(part, detail) for part in self._in_batches(values)]
        if len(parts) == 1:
            return parts[0]
        return Answers._make(map(np.concatenate, zip(*parts, strict=True)))

    def _count_votes(
        self, votes: Iterable[tuple[Ids, learn.Vote]], count: int, detail: str
    ) -> _Voted:
        """Values come less their baselines."""
        classes, is_table, factors = self.classes, detail == "probabilities", self.class_factors
        predictions, nearest = np.empty(count, self.rows.data.targets.dtype), np.empty(count)
        details = np.zeros((count, classes) if is_table else count)
        for rows, vote in votes:
            nearest[rows] = vote.neighbors.distances.take(vote.neighbors.offsets[:-1])
            if not classes:
                predictions[rows] = means = vote.mean()
                details[rows] = self._spreads.around(vote, means) if detail else 0
                continue
            tally = vote.tally(classes, None, factors)
            predictions[rows] = winners = tally.winners()
            if detail:
                plain = tally if factors is None else vote.tally(classes)
                if is_table:
                    own = plain.probabilities().T
                else:
                    own = plain.confidence() if factors is None else class_share(vote, winners)
                details[rows] = self.calibration.chances(own, plain, classes).T
        return _Voted(predictions, nearest, details)

    def _vote_on(self, values: Floats, detail: str) -> _Voted:
        points, baselines = self.distance.embed(values)
        queries, copies = self.learner.distinct(points)
        count, votes = self.learner.votes(queries, self.setting.k, self.setting.weights)
        predictions, nearest, details = (
            each[copies] for each in self._count_votes(votes, count, detail)
        )
        return _Voted(predictions if self.classes else predictions + baselines, nearest, details)

    def _answer(self, values: Floats, detail: str) -> Answers:
        predictions, nearest, details = self._vote_on(values, detail)
        remoteness = np.maximum(nearest / self.far_distance, self._ranges.overshoot(values))
        trust = 1 / np.maximum(remoteness, 1)
        if detail and trust.min(initial=1) < 1:  # move towards what is known without neighbours
            blind = 1 / self.classes if self.classes else np.maximum(details, self._spreads.overall)
            details = np.where(trust < 1, trust * details.T + (1 - trust) * blind, details.T).T
        return Answers(predictions, trust, details)

    def _in_batches(self, values: Floats) -> Iterator[Floats]:
        step = _MOST_COORDINATES // self.learner.index.dimensions
        return (values[rows] for rows in batches(max(len(values), 1), step))

    @cached_property
    def _ranges(self) -> far_rows.Ranges:
        return far_rows.Ranges.of(self.rows.data)

    @cached_property
    def _spreads(self) -> Spreads:
        return Spreads.of(self.rows, self.learner)


def _side_by_side(tables: list[Floats]) -> Floats:
    height = max(map(len, tables))
    return np.hstack([np.pad(table, [(0, height - len(table)), (0, 0)]) for table in tables])
