"""Deciding what each column of a training table is."""

import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from knear.arrays import Floats
from knear.tables import limits, spelling
from knear.tables.io.base import BaseTable, Texts
from knear.tables.schema import drop_reasons, missing
from knear.tables.schema.categories import Lookup, find_categories
from knear.tables.schema.cells import OTHER, Codes, Parsed, has_enough_values
from knear.tables.schema.dates import last_year_for_new_rows
from knear.tables.schema.features import Feature
from knear.tables.schema.numbers import find_unit
from knear.tables.schema.reader import Reader
from knear.tables.schema.vectors import holds_vectors

Bearing = Callable[[Floats], float]  # an F ratio: about 1 for numbers unrelated to the target

_MANY_SPELLINGS = 10_000
_MANY_NUMBERS = 10  # more different ones than this are measurements, not the names of categories
_SOME_BEARING, _CLEAR_BEARING = 3, 8  # chance gives these once in 30 and in 10,000 times
_LEDGER_NEGATIVE = re.compile(r"[\s$€£¥₹]*(\([$€£¥₹]?[\d., ]+\)|[\d.,]+-)\s*")  # (1.5) or 1.5-
_BOUND = re.compile(r"\s*[<>≤≥~]=?\s*-?[\d.,]+\s*")  # <0.1


class Column(NamedTuple):
    feature: Feature
    values: Floats  # a vector's have a second axis
    drop_reason: str = ""
    is_repeating_id: bool = False


def infer_features(
    table: BaseTable,
    columns: Sequence[int],
    categorical: Collection[int] = (),
    chosen: bool = False,
    rows: Codes | None = None,
    bearing: Bearing | None = None,
) -> dict[int, Column]:
    """Vectors, or else numbers, or else dates, or else categories.

    `chosen` columns will be used whatever is found. `rows` are those that will be learnt from:
    by default, all that are not empty.
    """
    declared = {i for i in columns if i in categorical or table.stored_type(i) == "category"}
    vectors = [i for i in columns if i not in declared and holds_vectors(table, i)]
    reader = Reader(table, {i: Feature(table.names[i], "vector") for i in vectors})
    found = {
        i: Column(reader.features[i], values, drop_reasons.unvarying(values))
        for i, (values, _, _) in reader.parse(range(table.size)).items()
    }
    advice = table.advice(
        "mend or empty it, name it with --missing, or give the column to --categorical or --ignore",
        "mend it, make it NaN, or make the column categorical",
    )
    gaps: set[str] = set()  # the placeholders that this table writes for a missing value
    kinds: list[Literal["number", "date"]] = ["number", "date"]
    for kind in kinds:
        rest = [i for i in columns if i not in found and i not in declared]
        for i, feature, parsed in measured(table, rest, kind, advice):
            if own := _judged(table, i, feature, parsed.values, chosen, bearing):
                found[i] = own
            gaps.update(cell.strip().casefold() for cell in parsed.spelled if len(cell) < 12)
    gaps &= spelling.PLACEHOLDERS
    others = [i for i in columns if i not in found]
    for i, cells in zip(others, table.texts(others, range(table.size)), strict=True):
        if chosen or i in declared or len(cells.distinct) <= max(_MANY_SPELLINGS, table.size / 2):
            found[i] = _category(table, i, cells, gaps, i in categorical or chosen)
        else:  # merging the spellings of a million ids would take longer than the fit
            reason = drop_reasons.unshared(cells.distinct, np.bincount(cells.codes))
            found[i] = Column(Feature(table.names[i], "category"), np.empty(0), reason)
    found |= _ticks(table, found, rows)
    return {i: found[i] for i in columns}


def measured(
    table: BaseTable,
    columns: Sequence[int],
    kind: Literal["number", "date"],
    advice: str,
    is_target: bool = False,
) -> Iterator[tuple[int, Feature, Parsed]]:
    """Those of the columns that are of this kind. One that is, but for some cells, is refused."""
    candidates = {}
    for i in columns:
        unit = find_unit(table, i) if kind == "number" else ""
        feature = Feature(table.names[i], kind, unit=unit)
        # Most of a target's cells may be remarks, and its numbers still must not become classes.
        if may_be(table, i, feature) or (is_target and table.matches(i, r"\s*[-+.]?\d")):
            candidates[i] = feature
    reader = Reader(table, candidates)
    for column, parsed in reader.parse(range(table.size)).items():
        if not parsed.odd.any():
            if not np.isnan(parsed.values).all():
                feature = reader.features[column]
                is_percent = not feature.unit and any("%" in cell for cell in parsed.spelled)
                yield column, feature._replace(unit="%") if is_percent else feature, parsed
        elif _holds_but_for_some(table, column, parsed, is_target):
            table.refuse(parsed.odd, range(table.size), column, f"is not a {kind}: {advice}")


def with_span(table: BaseTable, column: int, feature: Feature, values: Floats) -> Feature:
    """A feature with its least and most values, which must not be markers of a gap."""
    missing.refuse_unnamed_markers(table, column, range(table.size), feature, values)
    if feature.unit == spelling.CLOCK:
        table.note(f"in {feature.name!r}, times are read as hours: 13:30 is 13.5")
    return feature._replace(span=[float(end.reduce(values)) for end in (np.fmin, np.fmax)])


def note_respelling(table: BaseTable, feature: Feature, cells: Texts, values: Floats) -> None:
    of_spellings = np.empty(len(cells.distinct))
    of_spellings[cells.codes] = values
    for cell, value in sorted(zip(map(str.strip, cells.distinct), of_spellings, strict=True)):
        if value >= 0 and (name := feature.text(value)) != cell:
            table.note(f"in {feature.name!r}, spellings such as {cell!r} count as {name!r}")
            return


def may_be(table: BaseTable, column: int, feature: Feature) -> bool:
    """Whether a column deserves to be parsed in full."""
    if stored := table.stored_type(column):
        return stored == feature.kind
    sample = table.glance(column)
    cells = set(sample)
    if feature.kind == "number":
        values = (spelling.number(cell, mark, feature.unit) for cell in cells for mark in ".,")
    else:
        values = (spelling.day(cell, order) for cell in cells for order in ("dmy", "mdy"))
    if any(map(math.isfinite, values)) or any(map(_BOUND.fullmatch, cells)):
        return True
    return not has_enough_values(sample, missing.markers(table, column))


def _holds_but_for_some(table: BaseTable, column: int, parsed: Parsed, is_target: bool) -> bool:
    """Whether the odd cells are slips or remarks among values, and not the values themselves."""
    good = parsed.values[~np.isnan(parsed.values)]
    odd = np.count_nonzero(parsed.odd)
    if not len(good):
        return False
    if sum(map(bool, map(_LEDGER_NEGATIVE.fullmatch, parsed.spelled))) > 3:
        return True
    if odd < len(good) and odd <= max(1, len(good) // 20):
        return True
    if (distinct := len(np.unique(good))) <= _MANY_NUMBERS:
        return False
    [(cells, codes)] = table.texts([column], range(table.size))
    spellings, counts = np.unique(codes[parsed.odd], return_counts=True)
    words = counts[[not _BOUND.fullmatch(cells[i]) for i in spellings]]
    are_few = len(words) <= max(3, min(distinct // 5, _MANY_NUMBERS))
    return are_few and (is_target or 2 * words.sum() < len(good) + odd)


def _judged(
    table: BaseTable,
    column: int,
    feature: Feature,
    values: Floats,
    chosen: bool,
    bearing: Bearing | None,
) -> Column | None:
    """A column of numbers or dates with its drop reason, or None if they are only names."""
    name, reason = feature.name, drop_reasons.unvarying(values)
    if feature.kind == "date":
        feature = with_span(table, column, feature, values)
        return Column(feature._replace(last_year=last_year_for_new_rows(values)), values, reason)
    whole = drop_reasons.whole_numbers(values)
    is_tick = reason and np.isnan(values).any()
    if is_tick or (len(whole) and drop_reasons.names_id(name)):
        return None
    if not chosen and drop_reasons.numbers_subjects(name, whole):
        return None

    def bears(least: float) -> bool:
        return bearing is None or bearing(values) > least

    reason = reason or drop_reasons.numbering(whole)
    reason = reason or drop_reasons.serial_numbers(name, whole, lambda: bears(_SOME_BEARING))
    is_series = reason == drop_reasons.ROW_NUMBERS and drop_reasons.may_be_a_series(whole)
    if is_series and bearing and not drop_reasons.names_number(name) and bears(_CLEAR_BEARING):
        reason = drop_reasons.UNCLEAR_SERIES
    if chosen or not reason:
        feature = with_span(table, column, feature, values)
    return Column(feature, values, reason)


def _category(
    table: BaseTable, column: int, cells: Texts, gaps: set[str], is_declared: bool
) -> Column:
    name, markers = table.names[column], missing.markers(table, column)
    has_other_gaps = bool(gaps) and any(spelling.is_missing(x, False) for x in cells.distinct)
    categories = find_categories(cells, markers, () if has_other_gaps else gaps)
    codes = Lookup(categories, markers).places(cells)
    counts = np.bincount(codes[codes >= 0].astype(np.int64), minlength=len(categories))
    values, common = codes, np.sort(np.argsort(-counts, kind="stable")[: limits.CATEGORIES])
    if len(common) < len(counts):
        pooled = np.where(codes >= 0, OTHER, np.nan)
        values = np.where(np.isin(codes, common), common.searchsorted(codes), pooled)
    feature = Feature(name, "category", [categories[i] for i in common], missing=markers or ())
    reason = drop_reasons.unvarying(codes)
    repeats = not (reason or is_declared) and drop_reasons.is_repeating_id(name, counts, categories)
    if repeats and drop_reasons.names_subject(name):
        reason = f"an id that repeats: {len(counts):,} different values in {counts.sum():,} rows"
    if not (reason or is_declared):
        reason = drop_reasons.unshared(categories, counts)
    if not reason:
        note_respelling(table, feature, cells, values)
        for word in feature.categories:
            if word.casefold() in spelling.PLACEHOLDERS:
                table.note(f"in {name!r}, {word!r} is a category and not a gap", "--missing")
    return Column(feature, values, reason, repeats)


def _ticks(table: BaseTable, found: dict[int, Column], rows: Codes | None) -> dict[int, Column]:
    """The columns that hold one mark or nothing, and so say yes or no."""
    marked = {i: each for i, each in found.items() if each.feature.is_tick}
    if marked and rows is None:
        rows = _filled_rows(table)
    ticks = {}
    for i, (feature, values, _, _) in marked.items():
        if 1 < np.count_nonzero(values[rows] == 0) < 0.95 * len(values[rows]):
            table.note(f"{feature.name!r} is read as yes or no: {feature.text(0)!r}, or empty")
            ticks[i] = Column(feature, values)
    return ticks


def _filled_rows(table: BaseTable) -> Codes:
    is_filled = np.zeros(table.size, bool)
    for column in range(len(table.names)):
        [(cells, codes)] = table.texts([column], range(table.size))
        is_filled |= np.array([bool(cell.strip()) for cell in cells])[codes]
        if is_filled.all():
            break
    return np.flatnonzero(is_filled)
