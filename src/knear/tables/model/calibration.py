"""What left-out training rows show of how far a vote can be trusted."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np

from knear.arrays import Floats, Ids
from knear.learn.vote import Tally, Vote, over_classes
from knear.tables.model.objectives import OBJECTIVES, Outcomes

_SMOOTHINGS = 10 ** np.arange(-4, 0, 0.5)
_POWERS = 2 ** np.arange(-0.75, 1.1, 0.25)
_RARITY_POWERS = np.linspace(0, 1.25, 26)
_SPREAD_FLOORS = 0.1, 0.3, 1, 3, 100  # in mean spreads; the last makes all intervals alike


class Calibration(NamedTuple):
    # A class's probability goes as (its share of the vote + smoothing) ** power.
    smoothing: float = 0.0
    power: float = 1.0
    # An interval's half width is one of `errors` times (the neighbours' spread + spread_floor).
    spread_floor: float = 0.0
    errors: Floats = np.empty(0)  # ascending

    def chances(self, own: Floats, tally: Tally, classes: int) -> Floats:
        """The probabilities of classes that have these shares of a tally's votes."""
        if not self.smoothing:
            return own
        shares = all_shares(tally)
        total = over_classes((shares + self.smoothing) ** self.power)
        total += (classes - len(shares)) * self.smoothing**self.power
        return np.asarray((own + self.smoothing) ** self.power / total)

    def half_widths(self, spreads: Floats, level: float) -> Floats:
        """The split conformal rule: a new error ranks anywhere among the known ones alike."""
        count = len(self.errors)
        if not 0 < level < 1:
            raise ValueError(
                f"an interval's level must lie between 0 and 1, as 0.9 does, not {level}"
            )
        if (rank := ceil(level * (count + 1) - 1e-9)) > count:
            raise ValueError(
                f"the model has checked its errors on {count:,} rows, so an interval's level can "
                f"be at most {np.floor(count / (count + 1) * 1e4) / 1e4:g}"
            )
        return np.asarray(self.errors[rank - 1] * (spreads + self.spread_floor))

    def levels(self, misses: Floats, spreads: Floats) -> Floats:
        """For each miss, the level beyond which its interval would hold it."""
        ranks = self.errors.searchsorted(misses / (spreads + self.spread_floor))
        return np.asarray(ranks / (len(self.errors) + 1))


def class_share(vote: Vote, codes: Ids) -> Floats:
    """Each query's share of the vote for one class."""
    neighbors = vote.neighbors
    return vote.mean((neighbors.targets == codes.repeat(neighbors.sizes)).astype(np.float64))


def all_shares(tally: Tally) -> Floats:
    """(some classes, queries), with every class that a query's neighbours have."""
    return np.asarray(tally.votes / over_classes(tally.votes))


def smoothed(own: Floats, shares: Floats, weights: Floats, classes: int) -> Calibration:
    """The smoothing and power with the least log loss. `own` is the true class's share."""
    # As if one more row had voted for no class in particular, so that no model claims certainty.
    doubt, weights, losses = 1 / (len(own) + 1), weights / weights.sum(), []
    absent, powers = classes - len(shares), _POWERS[:, None]
    for smoothing in _SMOOTHINGS:
        logs = np.log(shares + smoothing, dtype=np.float32)
        totals = np.exp(powers[..., None].astype(np.float32) * logs).sum(axis=1)
        usual = (logs.sum(axis=0) + absent * np.log(smoothing)) / classes
        true = (1 - doubt) * np.log(own + smoothing) + doubt * usual
        losses.append((np.log(totals + absent * smoothing**powers) - powers * true) @ weights)
    row, column = divmod(int(np.argmin(losses)), len(_POWERS))
    return Calibration(smoothing=float(_SMOOTHINGS[row]), power=float(_POWERS[column]))


def class_factors(
    votes: Sequence[Vote], outcomes: Outcomes, sizes: Floats, objective: str
) -> Floats:
    """A power of each class's rarity, which for two classes is a threshold on the vote."""
    trials = (sizes.max() / np.where(sizes > 0, sizes, sizes.max())) ** _RARITY_POWERS[:, None]
    scores = []
    for factors in trials:
        winners = [vote.tally(len(sizes), None, factors).winners() for vote in votes]
        scores.append(
            OBJECTIVES[objective].gain(outcomes._replace(predictions=np.concatenate(winners)))
        )
    # With few rare rows a lone peak is luck, so each score is averaged with those beside it.
    steady = np.convolve(np.pad(scores, 2, "edge"), [1, 2, 3, 2, 1], "valid")
    return np.asarray(trials[steady.argmax()])


def conformal(misses: Floats, spreads: Floats) -> Calibration:
    """With the floor under the spreads that makes a 90% interval the narrowest."""
    usual = float(spreads.mean() or misses.mean() or 1.0)
    trials = [
        Calibration(spread_floor=floor * usual, errors=np.sort(misses / (spreads + floor * usual)))
        for floor in _SPREAD_FLOORS
    ]
    near = slice(len(misses) * 85 // 100, len(misses) * 95 // 100 + 1)
    return min(trials, key=lambda each: each.errors[near].mean() * (usual + each.spread_floor))
