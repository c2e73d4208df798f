"""Deciding what each column of a training table is, and whether it can be of use."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from knear.tables import columns, limits, spelling
from knear.tables.columns import Floats, Parsed, Texts
from knear.tables.features import OTHER, Feature
from knear.tables.table import Table

_MOST_NUMBERED_CLASSES = 20
_ID_WORDS = {"id", "uuid", "guid", "rowid", "编号", "序号"}
ROW_NUMBERS = "row numbers"


class Column(NamedTuple):
    feature: Feature
    values: Floats
    objection: str = ""  # why it should not be measured


def infer_feature(table: Table, column: int, categorical: bool = False) -> Column:
    name, rows = table.names[column], range(table.size)
    if not (categorical or names_id(name)):
        advice = "mend or empty it, or give the column to --categorical or --ignore"
        feature = Feature(name, "number", unit=spelling.unit(table.head[column]))
        numbers = feature.reader(table, column)(rows)
        if _holds(table, column, numbers, f"is not a number: {advice}"):
            objection = _unvarying(numbers.values) or ROW_NUMBERS * counts_rows(numbers.values)
            return Column(feature, numbers.values, objection)
        order = columns.date_order(table, column)
        dates = columns.date_reader(table, column, order)(rows)
        if _holds(table, column, dates, f"is not a date: {advice}"):
            feature = Feature(name, "date", date_order=order)
            return Column(feature, dates.values, _unvarying(dates.values))

    cells = columns.texts(table, column, rows)
    categories = cells.categories()
    codes = cells.lookup(categories).values
    counts = np.bincount(codes[codes >= 0].astype(np.int64), minlength=len(categories))
    common = np.sort(np.argsort(-counts, kind="stable")[: limits.CATEGORIES])
    feature = Feature(name, "category", [categories[i] for i in common])
    values = np.select(
        [np.isin(codes, common), codes >= 0], [common.searchsorted(codes), OTHER], np.nan
    )
    is_tick = len(counts) == 1 and 1 < counts[0] < 0.95 * len(codes)  # its blanks mean "no"
    objection = "" if is_tick else _unvarying(codes)
    if not (objection or categorical):
        objection = _unshared(categories, counts)
    if not objection:
        _note_respelling(table, feature, cells, values)
    return Column(feature, values, objection)


def infer_target(table: Table, column: int, task: str | None) -> Column:
    """A category for classification, or a number for regression."""
    name, rows = table.names[column], range(table.size)
    if task != "classification":
        target = Feature(name, "number", unit=spelling.unit(table.head[column]))
        reader = target.reader(table, column)
        complaint = "is not a number: mend or empty it, or add --task classification"
        if task or _holds(table, column, reader(rows), complaint):
            values = columns.values(table, column, reader, rows, complaint)
            if task or not _are_labels(values, table.head[column]):
                return Column(target, values, _unvarying(values))
    cells = columns.texts(table, column, rows)
    classes = cells.categories(placeholders=False)
    target, codes = Feature(name, "category", classes), cells.lookup(classes).values
    _note_respelling(table, target, cells, codes)
    too_many = f"{len(classes):,} classes, and the limit is {limits.CLASSES:,}"
    objection = _unvarying(codes) or too_many * (len(classes) > limits.CLASSES)
    return Column(target, codes, objection)


def names_id(name: str) -> bool:
    return not _ID_WORDS.isdisjoint(spelling.words(name)[-1:])


def counts_rows(values: Floats) -> bool:
    """Whether whole numbers count up, or avoid each other too well to be measurements."""
    whole = values[~np.isnan(values)]
    if len(whole) < 3 or (whole % 1).any():
        return False
    counts_up = np.mean(np.diff(whole) == 1) > (0.8 if len(whole) >= 10 else 0.99)
    chance_repeats = len(whole) ** 2 / 2 / (np.ptp(whole) + 1)
    return bool(counts_up or (chance_repeats > 10 and len(np.unique(whole)) == len(whole)))


def _holds(table: Table, column: int, parsed: Parsed, complaint: str) -> bool:
    """Whether a column is of the kind that was parsed. If it is but for a few cells, name one."""
    good = parsed.values[~np.isnan(parsed.values)]
    odd = np.flatnonzero(parsed.odd)
    if not len(odd):
        return len(good) > 0
    if len(good) > len(odd):
        cells = columns.texts(table, column, range(table.size))
        few_spellings = len(set(cells.codes[odd])) <= 3 and len(np.unique(good)) > 10
        if len(odd) <= max(1, len(good) // 20) or few_spellings:
            raise table.fault(int(odd[0]), column, complaint)
    return False


def _note_respelling(table: Table, feature: Feature, cells: Texts, values: Floats) -> None:
    first_rows = np.unique(cells.codes, return_index=True)[1]
    for cell, value in zip(map(str.strip, cells.distinct), values[first_rows], strict=True):
        if value >= 0 and (name := feature.text(value)) != cell:
            table.note(f"in {feature.name!r}, spellings such as {cell!r} count as {name!r}")
            return


def _are_labels(values: Floats, first_cells: Sequence[str]) -> bool:
    """Whether numbers name classes: two values, a few whole ones, or codes such as 007."""
    present = values[~np.isnan(values)]
    distinct = np.unique(present)
    few = len(distinct) <= min(_MOST_NUMBERED_CLASSES, len(present) / 2)
    are_codes = len({cell for cell in first_cells if re.fullmatch(r"\s*0\d+\s*", cell)}) > 1
    return are_codes or len(distinct) == 2 or bool(few and (distinct % 1 == 0).all())


def _unvarying(values: Floats) -> str:
    present = values[~np.isnan(values)]
    if not len(present):
        return "no values"
    return "the same value throughout" if (present == present[0]).all() else ""


def _unshared(categories: Sequence[str], counts: columns.Codes) -> str:
    """Text is of use only where many rows share it."""
    wordy = np.mean([len(name.split()) for name in categories[:1000]]) >= 4
    if wordy and np.mean(counts == 1) > 0.25:
        return "free text"
    if counts.max() == 1 or len(counts) > max(10, counts.sum() / 2):
        return f"an id: {len(counts):,} different values in {counts.sum():,} rows"
    if np.sort(counts)[-limits.CATEGORIES :].sum() < counts.sum() / 2:
        return f"too many categories: {len(counts):,}"
    return ""
