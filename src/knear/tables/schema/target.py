"""The target of a training table: its task, its classes, and what bears on it."""

from collections.abc import Sequence

import numpy as np

from knear.arrays import Floats
from knear.tables import limits, spelling
from knear.tables.io.base import BaseTable
from knear.tables.schema import drop_reasons, missing
from knear.tables.schema.categories import Lookup, find_categories
from knear.tables.schema.cells import Codes
from knear.tables.schema.dataset import row_digests
from knear.tables.schema.features import Feature
from knear.tables.schema.inference import Column, measured, note_respelling, with_span
from knear.tables.schema.numbers import find_unit
from knear.tables.schema.reader import Reader

_FEW_CLASSES, _MOST_CODES = 10, 1000
_CLASS_WORDS = {"id", "class", "code", "label", "category", "type", "cluster", "group"}
_FEWEST_ROWS = 5  # of each code, for their mean to say anything
_BINS = 4


def infer_target(table: BaseTable, column: int, task: str | None) -> Column:
    """A category for classification, or a number for regression."""
    name, rows = table.names[column], range(table.size)
    advice = "mend or empty it, name it with --missing, or add --task classification"
    if task == "regression":
        reader = Reader(table, {column: Feature(name, "number", unit=find_unit(table, column))})
        [(values, odd, _)] = reader.parse(rows).values()
        table.refuse(odd, rows, column, f"is not a number: {advice}")
        return _numbers(table, column, reader.features[column], values)
    if not task:
        for _, target, (values, _, _) in measured(table, [column], "number", advice, True):
            found = _numbers(table, column, target, values)
            if not _are_labels(table, column, values):
                return found
    [cells], markers = table.texts([column], rows), missing.markers(table, column)
    classes = find_categories(cells, markers)
    target = Feature(name, "category", classes, missing=markers or ())
    codes = Lookup(classes, markers).places(cells)
    note_respelling(table, target, cells, codes)
    too_many = f"{len(classes):,} classes, and the limit is {limits.CLASSES:,}"
    reason = drop_reasons.unvarying(codes) or too_many * (len(classes) > limits.CLASSES)
    return Column(target, codes, reason)


def are_codes(targets: Floats, numbers: Sequence[Floats]) -> bool:
    """Whether whole targets only name classes, to judge by some columns of numbers.

    Rows with one code are alike, but no more like those with the next code than like any others.
    Along a score, they change by degrees.
    """
    distinct, codes, counts = np.unique(targets, return_inverse=True, return_counts=True)
    are_consecutive = len(distinct) > 0.8 * np.ptp(distinct)
    if not (_repeat(distinct, len(targets)) and are_consecutive and counts.min() >= _FEWEST_ROWS):
        return False
    means = [_group_means(each, codes) for each in numbers]
    # This is near 1 for means in no order, and near 0 for those that change smoothly.
    jumps = [np.mean(np.diff(each) ** 2) / 2 / each.var() for each, ratio in means if ratio > 5]
    return bool(jumps and np.median(jumps) > 0.6 and min(jumps) > 0.3)


def bearing(values: Floats, targets: Floats, are_classes: bool) -> float:
    """How much some numbers say of the target, as an F ratio: about 1 if they say nothing."""
    known = ~(np.isnan(values) | np.isnan(targets))
    if not known.any():
        return 0
    values, targets = _ranks(values[known]), targets[known]
    if are_classes:
        return _group_means(values, targets.astype(np.int64))[1]
    return _group_means(_ranks(targets), (values * _BINS).astype(np.int64))[1]


def class_order(values: Floats, codes: Codes, classes: int) -> Codes:
    """The classes from the commonest down, and then by a digest of their rows.

    A vote that nothing else can settle goes to the earlier class, so no name may decide this.
    """
    _, rows = row_digests(values)
    digests = np.zeros(classes, np.uint64)
    np.add.at(digests, codes, (rows ^ (rows >> 29)) * 0xBF58476D1CE4E5B9)
    return np.lexsort((digests, -np.bincount(codes, minlength=classes)))


def _numbers(table: BaseTable, column: int, target: Feature, values: Floats) -> Column:
    return Column(with_span(table, column, target, values), values, drop_reasons.unvarying(values))


def _are_labels(table: BaseTable, column: int, values: Floats) -> bool:
    """Whether numbers name classes: two values, a few whole ones, or codes such as 007."""
    distinct = np.unique(present := values[~np.isnan(values)])
    is_named = not _CLASS_WORDS.isdisjoint(spelling.words(table.names[column])[-1:])
    are_few = _repeat(distinct, len(present)) and (len(distinct) <= _FEW_CLASSES or is_named)
    if len(distinct) == 2 or are_few:
        return True
    return bool((distinct % 1 == 0).all()) and len(table.matches(column, r"\s*0\d+\s*$")) > 1


def _repeat(distinct: Floats, rows: int) -> bool:
    """Whether some targets are whole, and repeat enough to be classes."""
    return len(distinct) <= min(_MOST_CODES, rows / 2) and bool((distinct % 1 == 0).all())


def _ranks(values: Floats) -> Floats:
    """From 0 up to 1. Equal values have one rank."""
    return np.sort(values).searchsorted(values) / len(values)


def _group_means(values: Floats, codes: Codes) -> tuple[Floats, float]:
    """The mean rank in each group, and the F ratio of their spread to what chance would give."""
    known = ~np.isnan(values)
    ranks, (groups, codes) = _ranks(values[known]), np.unique(codes[known], return_inverse=True)
    if not 1 < len(groups) < len(ranks):
        return np.zeros(0), 0
    means = np.bincount(codes, ranks) / np.bincount(codes)
    between = means[codes].var() / (len(groups) - 1)
    within = (ranks - means[codes]).var() / (len(ranks) - len(groups))
    return means, float(between / max(within, 1e-12))
