"""What the learned distance makes of each column, before it has seen a target."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from knear.arrays import Floats, Ids
from knear.learn.distance.curves import Curves, Knots
from knear.learn.scoring import power_of_two

LINE, RAMP, LEVEL = KINDS = range(3)  # of the additive model's terms
MOST_TERMS = 2000  # solving for more would take longer than all the rest
_RAMP_TERMS = 500  # shared among the columns of numbers
_ROWS_A_RAMP, _MOST_RAMPS = 300, 100
_CODE_WIDTH = 8  # coordinates of a category
_STRAY = 100  # widths beyond the bulk of a column; real heavy tails reach 30 or more
_LEAST_GAP = 1e-300  # between knots, so that the slope from one to the next is finite


class ValueColumn(NamedTuple):
    """A column of values, in which NaN is missing."""

    feature: int  # from 0 and ascending; the columns of a vector share one
    categories: int = 0  # if any, a value is a place among them, or -1 for any other


class Basis(NamedTuple):
    knots: Knots
    features: Ids  # of each column
    plain: Curves  # a number in standard deviations, or a category's code
    over_range: Floats  # for each feature, what turns standard deviations into its range
    terms: Curves  # of the additive model, by column
    kinds: Ids  # of the terms


class _Part(NamedTuple):
    """One column's share of a `Basis`. A curve has a height at each knot, and one for a gap."""

    knots: Floats
    plain: Floats
    terms: dict[int, Floats]
    deviation: float = 1.0
    span: float = 1.0


def make_basis(values: Floats, columns: Sequence[ValueColumn]) -> Basis:
    features = np.array([column.feature for column in columns])
    widths = np.bincount(features)
    categorical = sum(column.categories > 0 for column in columns)
    affordable = max(len(values) ** (1 / 3), min(len(values) / _ROWS_A_RAMP, _MOST_RAMPS))
    ramps = max(1, int(min(affordable, _RAMP_TERMS / max(1, len(columns) - categorical))))
    levels = max(1, (MOST_TERMS - 2 * _RAMP_TERMS) // max(1, categorical))
    parts = [
        _category(own, column.categories, levels)
        if column.categories
        else _number(own, ramps if widths[column.feature] == 1 else 1)
        for own, column in zip(values.T, columns, strict=True)
    ]
    knots = Knots.of([part.knots for part in parts])

    # A vector keeps its shape, so its columns share one scale: that of their mean variance.
    deviations, spans = np.array([(part.deviation, part.span) for part in parts]).T
    firsts = features.searchsorted(np.arange(len(widths)))
    whole, span = np.hypot.reduceat(deviations, firsts), np.maximum.reduceat(spans, firsts)
    shares = deviations / whole[features]
    plain = [(at, part.plain * shares[at]) for at, part in enumerate(parts)]
    terms = [
        (at, each * shares[at]) for at, part in enumerate(parts) for each in part.terms.values()
    ]
    kinds = [kind for part in parts for kind, each in part.terms.items() for _ in each]
    return Basis(
        knots,
        features,
        _curves(plain, knots, np.float64),
        whole / span,
        _curves(terms, knots, np.float32),
        np.array(kinds, np.int64),
    )


def _number(values: Floats, ramps: int) -> _Part:
    present = _clip_strays(np.sort(values[~np.isnan(values)]))
    has_gaps = 0 < len(present) < len(values)
    if not len(present) or present[-1] - present[0] < _LEAST_GAP:
        is_missing = np.array([[0.0, has_gaps]])  # all that can differ is whether it is there
        return _Part(np.zeros(1), is_missing, {LEVEL: is_missing}, 1e-300, 1e-300)
    # By the root of each value's count, so that a column of mostly zeros has knots elsewhere too.
    distinct, counts = np.unique(present, return_counts=True)
    ranks = np.sqrt(counts).cumsum() - np.sqrt(counts) / 2
    knots = distinct[np.unique(ranks.searchsorted(np.linspace(ranks[0], ranks[-1], ramps + 1)))]

    unit = power_of_two(max(present[-1], -present[0]))
    knots = knots[np.append(True, knots[1:] - knots[:-1] >= _LEAST_GAP * max(1, unit) / ramps)]
    present, places = present / unit, np.append(knots, present[len(present) // 2]) / unit
    line = (places[None] - present.mean()) / present.std()
    terms = {LINE: line}
    if len(knots) > 2:
        terms[RAMP] = ((places - places[:-2, None]) / np.diff(places[:-1])[:, None]).clip(0, 1)
    if has_gaps:
        terms[LEVEL] = np.eye(len(places))[-1:]
    return _Part(knots, line, terms, present.std() * unit, knots[-1] - knots[0])


def _clip_strays(ascending: Floats) -> Floats:
    """One huge value would so inflate the deviation that all of the others looked alike.

    The bulk is all but the outermost 1% at each end. Strays end up one of its widths outside it.
    """
    edge = 1 + len(ascending) // 100
    if len(ascending) < 20 or not (width := ascending[-1 - edge] - ascending[edge]):
        return ascending
    low, high = ascending[edge], ascending[-1 - edge]
    if low - ascending[0] > _STRAY * width:
        ascending = np.maximum(ascending, low - width)
    if ascending[-1] - high > _STRAY * width:
        ascending = np.minimum(ascending, high + width)
    return ascending


def _category(values: Floats, categories: int, most_levels: int) -> _Part:
    """Its places are any other category, each known one, and missing."""
    counts = np.bincount(np.nan_to_num(values, nan=categories).astype(np.int64) + 1)
    common = np.sort(np.argsort(-counts, kind="stable")[: min(most_levels, np.sum(counts > 0))])
    if categories <= 2:
        codes = np.array([[1.0, -1.0][:categories]]) / np.sqrt(2)  # as far apart as one-hot codes
    elif categories <= _CODE_WIDTH:
        codes = np.eye(categories)
    else:  # scattered directions are about as far apart as a coordinate for each would put them
        codes = np.cos(
            np.arange(1, categories + 1) ** 2 * np.sqrt([[2, 3, 5, 7, 11, 13, 17, 19]]).T
        )
        codes /= np.linalg.norm(codes, axis=0)
    knots = np.arange(-1.0, categories)
    return _Part(knots, np.pad(codes, [(0, 0), (1, 1)]), {LEVEL: np.eye(categories + 2)[common]})


def _curves(parts: Sequence[tuple[int, Floats]], knots: Knots, dtype: type[np.floating]) -> Curves:
    """One output for each curve of each (column, curves)."""
    columns = np.repeat([column for column, _ in parts], [len(each) for _, each in parts])
    heights, start = np.zeros((len(columns), knots.table.shape[1]), dtype), 0
    for _, each in parts:
        own, start = heights[start : start + len(each)], start + len(each)
        own[:, : each.shape[1] - 1], own[:, -1] = each[:, :-1], each[:, -1]
    return Curves(columns, heights, np.arange(len(columns)))
