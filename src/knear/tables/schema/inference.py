"""Deciding what each column of a training table is."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from knear.arrays import Floats
from knear.tables import limits, spelling
from knear.tables.io.table import Table
from knear.tables.schema import drop_reasons
from knear.tables.schema.cells import Parsed, Texts, read_texts
from knear.tables.schema.features import OTHER, Feature
from knear.tables.schema.reader import Reader

_MOST_NUMBERED_CLASSES = 20
_TELLING_CELLS = 20  # of a sample: if none of so many is a number, then most cells are not
_MANY_SPELLINGS = 10_000
_LEDGER_NEGATIVE = re.compile(r"[\s$€£¥₹]*(\([$€£¥₹]?[\d., ]+\)|[\d.,]+-)\s*")  # (1.5) or 1.5-


class Column(NamedTuple):
    feature: Feature
    values: Floats
    objection: str = ""  # why it should not be measured


def infer_features(
    table: Table, columns: Sequence[int], categorical: Collection[int] = (), chosen: bool = False
) -> dict[int, Column]:
    """Numbers, or else dates, or else categories. `chosen` columns are never dropped."""
    advice = "mend or empty it, or give the column to --categorical or --ignore"
    named = [
        i for i in columns if i not in categorical and not drop_reasons.names_id(table.names[i])
    ]
    found = dict(_measured(table, named, "number", advice))
    found |= _measured(table, [i for i in named if i not in found], "date", advice)
    others = [i for i in columns if i not in found]
    for i, cells in zip(others, read_texts(table, others, range(table.size)), strict=True):
        if (
            chosen
            or i in categorical
            or len(cells.distinct) <= max(_MANY_SPELLINGS, table.size / 2)
        ):
            found[i] = _category(table, table.names[i], cells, i in categorical)
        else:  # merging the spellings of a million ids would take longer than the fit
            objection = drop_reasons.unshared(cells.distinct, np.bincount(cells.codes))
            found[i] = Column(Feature(table.names[i], "category"), np.empty(0), objection)
    return {i: found[i] for i in columns}


def infer_target(table: Table, column: int, task: str | None) -> Column:
    """A category for classification, or a number for regression."""
    name, rows = table.names[column], range(table.size)
    advice = "mend or empty it, or add --task classification"
    if task == "regression":
        target = Feature(name, "number", unit=spelling.unit(table.sample[column]))
        [(values, odd, _)] = Reader(table, {column: target}).parse(rows).values()
        table.refuse(odd, rows, column, f"is not a number: {advice}")
        return Column(target, values, drop_reasons.unvarying(values))
    for _, (target, values, _) in _measured(table, [] if task else [column], "number", advice):
        if not _are_labels(values, table.sample[column]):
            return Column(target, values, drop_reasons.unvarying(values))
    [cells] = read_texts(table, [column], rows)
    classes = cells.categories(placeholders=False)
    target, codes = Feature(name, "category", classes), cells.lookup(classes).values
    _note_respelling(table, target, cells, codes)
    too_many = f"{len(classes):,} classes, and the limit is {limits.CLASSES:,}"
    objection = drop_reasons.unvarying(codes) or too_many * (len(classes) > limits.CLASSES)
    return Column(target, codes, objection)


def _measured(
    table: Table, columns: Sequence[int], kind: Literal["number", "date"], advice: str
) -> Iterator[tuple[int, Column]]:
    """Those of the columns that are of this kind."""
    units = {i: spelling.unit(table.sample[i]) if kind == "number" else "" for i in columns}
    candidates = {i: Feature(table.names[i], kind, unit=unit) for i, unit in units.items()}
    reader = Reader(table, {i: f for i, f in candidates.items() if _may_be(f, table.sample[i])})
    for column, parsed in reader.parse(range(table.size)).items():
        if _holds(table, column, parsed, f"is not a {kind}: {advice}"):
            objection = drop_reasons.unvarying(parsed.values)
            if kind == "number":
                objection = objection or drop_reasons.row_numbers(parsed.values)
            yield column, Column(reader.features[column], parsed.values, objection)


def _may_be(feature: Feature, sample: Sequence[str]) -> bool:
    """Whether a column deserves to be parsed in full."""
    if feature.kind == "number":
        values = (spelling.number(cell, mark, feature.unit) for cell in sample for mark in ".,")
    else:
        values = (spelling.day(cell, order) for cell in sample for order in ("dmy", "mdy"))
    return any(map(math.isfinite, values)) or len(spelling.present(sample)) < _TELLING_CELLS


def _holds(table: Table, column: int, parsed: Parsed, complaint: str) -> bool:
    """Whether a column is of the kind that was parsed. If it is but for a few cells, name one."""
    good = parsed.values[~np.isnan(parsed.values)]
    odd = np.flatnonzero(parsed.odd)
    if not len(odd):
        return len(good) > 0
    if len(good) and sum(map(bool, map(_LEDGER_NEGATIVE.fullmatch, parsed.spelled))) > 3:
        table.refuse(parsed.odd, range(table.size), column, complaint)
    if len(good) > len(odd):
        [cells] = read_texts(table, [column], range(table.size))
        few_spellings = len(set(cells.codes[odd])) <= 3 and len(np.unique(good)) > 10
        if len(odd) <= max(1, len(good) // 20) or few_spellings:
            table.refuse(parsed.odd, range(table.size), column, complaint)
    return False


def _category(table: Table, name: str, cells: Texts, is_declared: bool) -> Column:
    categories = cells.categories()
    codes = cells.lookup(categories).values
    counts = np.bincount(codes[codes >= 0].astype(np.int64), minlength=len(categories))
    common = np.sort(np.argsort(-counts, kind="stable")[: limits.CATEGORIES])
    feature = Feature(name, "category", [categories[i] for i in common])
    values = np.select(
        [np.isin(codes, common), codes >= 0], [common.searchsorted(codes), OTHER], np.nan
    )
    is_tick = len(counts) == 1 and 1 < counts[0] < 0.95 * len(codes)  # its blanks mean "no"
    objection = "" if is_tick else drop_reasons.unvarying(codes)
    if not (objection or is_declared):
        objection = drop_reasons.unshared(categories, counts)
    if not objection:
        _note_respelling(table, feature, cells, values)
    return Column(feature, values, objection)


def _note_respelling(table: Table, feature: Feature, cells: Texts, values: Floats) -> None:
    of_spellings = np.empty(len(cells.distinct))
    of_spellings[cells.codes] = values
    for cell, value in zip(map(str.strip, cells.distinct), of_spellings, strict=True):
        if value >= 0 and (name := feature.text(value)) != cell:
            table.note(f"in {feature.name!r}, spellings such as {cell!r} count as {name!r}")
            return


def _are_labels(values: Floats, sample: Sequence[str]) -> bool:
    """Whether numbers name classes: two values, a few whole ones, or codes such as 007."""
    present = values[~np.isnan(values)]
    distinct = np.unique(present)
    few = len(distinct) <= min(_MOST_NUMBERED_CLASSES, len(present) / 2)
    are_codes = len({cell for cell in sample if re.fullmatch(r"\s*0\d+\s*", cell)}) > 1
    return are_codes or len(distinct) == 2 or bool(few and (distinct % 1 == 0).all())
