"""Dealing rows into folds, in a way that the order of rows and columns has no say in."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.tables.schema.cells import Codes
from knear.tables.schema.dataset import Dataset, row_digests

FOLDS = 5
MOST_ROWS_TO_FOLD = 20_000  # above this one fold is held out, with at most this many rows


class Shuffle(NamedTuple):
    order: Codes
    # Whether another row has all the same values, which makes a row easy to predict.
    has_twin: NDArray[np.bool_]


def shuffle(data: Dataset, groups: Codes | None) -> Shuffle:
    """Sorts the rows by a digest of their values, and permutes that order."""
    bits, digests = row_digests(data.values)
    order = digests.argsort()
    repeats = np.diff(digests[order]) == 0
    is_tied = np.append(repeats, False) | np.append(False, repeats)

    # The same values in other columns give the same digest, so these rows are compared in full.
    names = [feature.name for feature in data.features for _ in range(feature.size)]
    tied, by_name = order[is_tied], np.argsort(names, kind="stable")
    whole_rows = bits[tied].take(by_name, axis=1).view(f"V{bits[0].nbytes}").ravel()
    _, kinds, counts = np.unique(whole_rows, return_inverse=True, return_counts=True)
    last_resort = [] if groups is None else [groups[tied]]
    order[is_tied] = tied[np.lexsort((*last_resort, kinds, data.targets[tied], digests[tied]))]
    has_twin = np.zeros(len(order), bool)
    has_twin[tied] = counts[kinds] > 1
    return Shuffle(np.random.default_rng(0).permutation(order), has_twin)


def deal(order: Codes, groups: Codes | None) -> list[NDArray[np.bool_]]:
    """For each fold, which places of `order` it holds. Rows, or whole groups, go out in turn."""
    turns = np.arange(len(order))
    if groups is not None:
        _, first_seen, codes = np.unique(groups[order], return_index=True, return_inverse=True)
        turns = first_seen.argsort().argsort()[codes]
    if len(order) > MOST_ROWS_TO_FOLD:
        return [turns % max(FOLDS, -(-len(order) // MOST_ROWS_TO_FOLD)) == 0]
    return [turns % FOLDS == fold for fold in range(min(FOLDS, turns.max() + 1))]
