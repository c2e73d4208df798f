"""The rows that a model learns from, in an order that the table's own has no say in."""

from typing import NamedTuple

import numpy as np

from knear.arrays import Flags, Floats, Ids
from knear.learn import LeftOut
from knear.tables.schema.dataset import Dataset, row_digests

FOLDS = 5
MOST_ROWS_TO_FOLD = 20_000  # above this one fold is held out, with at most this many rows


class TrainingSet(NamedTuple):
    data: Dataset
    weights: Floats | None = None
    groups: Ids | None = None  # rows that are held out together
    times: Floats | None = None  # if given, only later rows are held out

    @property
    def size(self) -> int:
        return len(self.data.rows)

    @property
    def mass(self) -> Floats:
        """The weights, in a unit whose sums cannot overflow."""
        return np.ones(self.size) if self.weights is None else self.weights / self.weights.max()

    def take(self, rows: Ids) -> "TrainingSet":
        weights, times = (None if x is None else x[rows] for x in (self.weights, self.times))
        groups = None if self.groups is None else self.groups[rows]
        return TrainingSet(self.data.take(rows), weights, groups, times)

    def content_order(self) -> tuple[Ids, Ids]:
        """An order of the rows by their contents, and a number that rows share if they are twins.

        Twins have all of the same features.
        """
        data = self.data
        bits, digests = row_digests(data.values)
        order = digests.argsort()
        repeats = np.diff(digests[order]) == 0
        is_tied = np.append(repeats, False) | np.append(False, repeats)

        # The same values in other columns give the same digest, so these rows are compared in full.
        names = [feature.name for feature in data.features for _ in range(feature.size)]
        tied, by_name = order[is_tied], np.argsort(names, kind="stable")
        whole_rows = bits[tied].take(by_name, axis=1).view(f"V{bits[0].nbytes}").ravel()
        _, firsts, kinds = np.unique(whole_rows, return_index=True, return_inverse=True)
        rest = (each[tied] for each in (*self[1:], data.targets) if each is not None)
        order[is_tied] = tied[np.lexsort((*rest, kinds, digests[tied]))]
        twins = np.arange(self.size)
        twins[tied] = tied[firsts][kinds]
        return order, twins

    def shuffled(self) -> "TrainingSet":
        """Of rows in `content_order`. Groups are numbered as they come, whatever their names."""
        rows = self.take(np.random.default_rng(0).permutation(self.size))
        if rows.groups is None:
            return rows
        _, first_seen, codes = np.unique(rows.groups, return_index=True, return_inverse=True)
        return rows._replace(groups=first_seen.argsort().argsort()[codes])

    def folds(self) -> list[Flags]:
        """The rows that each fold holds out. Rows, or whole groups, go out in turn."""
        if self.times is not None:
            return [latest(self.times)]
        turns = np.arange(self.size) if self.groups is None else self.groups
        if self.size > MOST_ROWS_TO_FOLD:
            return [turns % max(FOLDS, -(-self.size // MOST_ROWS_TO_FOLD)) == 0]
        return [turns % FOLDS == fold for fold in range(min(FOLDS, turns.max() + 1))]

    def left_out(self, most: int | None = None) -> LeftOut:
        """The rows that judge a setting, and whom they may not hear from."""
        if self.times is not None and (is_late := latest(self.times)).any():
            return LeftOut(np.flatnonzero(is_late)[:most], is_late)
        has_groups = self.groups is not None and self.groups.min() < self.groups.max()
        return LeftOut(slice(most), self.groups if has_groups else None)


def latest(times: Floats) -> Flags:
    """About the last fifth. Rows of one time stay together, and the first time stays behind."""
    start = np.sort(times)[-min(-(-len(times) // FOLDS), MOST_ROWS_TO_FOLD)]
    return np.asarray((times >= start) & (times > times.min()))
