"""How alike two tables are in each column, before and after their rows are matched."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from knear.arrays import Floats
from knear.tables.match.pairs import Pairs
from knear.tables.schema.features import Feature, by_feature, encode


class Balance(NamedTuple):
    """The left mean less the right, in standard deviations of the whole tables, pooled.

    A category or a vector shows the coordinate that differs most. NaN is for want of values.
    """

    name: str
    before: float
    after: float


def balance(
    features: Sequence[Feature], sides: Sequence[Floats], found: Sequence[Pairs]
) -> list[Balance]:
    """`sides` has the values of all left rows, and of all right rows."""
    matched = np.concatenate([x.left for x in found]), np.concatenate([x.right for x in found])
    balances = []
    for (feature, ours), (_, theirs) in zip(*(by_feature(features, x) for x in sides), strict=True):
        left, right = _present(feature, ours), _present(feature, theirs)
        spread = np.ma.sqrt((left.var(axis=0) + right.var(axis=0)) / 2)
        before = (left.mean(axis=0) - right.mean(axis=0)) / spread
        after = (left[matched[0]].mean(axis=0) - right[matched[1]].mean(axis=0)) / spread
        balances.append(Balance(feature.name, _largest(before), _largest(after)))
    return balances


def _present(feature: Feature, values: Floats) -> np.ma.MaskedArray:
    """A feature's coordinates, masked where they would only be filled in."""
    values = values.reshape(len(values), feature.size)
    is_gap = np.isnan(values[:, :1]) & (not feature.is_tick)
    return np.ma.MaskedArray(encode([feature], values), is_gap.repeat(feature.width, axis=1))


def _largest(differences: np.ma.MaskedArray) -> float:
    return float(max(differences.compressed(), key=abs, default=np.nan))
