"""The user's markers of a missing cell, and numbers that look like markers."""

import re
import shlex

import numpy as np

from knear.arrays import Floats
from knear.tables import spelling
from knear.tables.io.base import BaseTable
from knear.tables.schema.features import Feature

AS_THEY_ARE = ""  # as a marker, this says that all of a column's numbers are real

# Runs of nines, and the ends of the whole numbers that instruments and databases store.
_NINES = [float(f"{'9' * n}.{'9' * d}") for n in range(2, 11) for d in range(4)]
_ENDS = [-9, -32768, -32767, 32767, 65535, -(2**31), 2**31 - 1]
USUAL_MARKERS = frozenset([*_NINES, *(-each for each in _NINES), *_ENDS])
# The dates that databases and spreadsheets write for none.
_NO_DATES = "0001-01-01", "1753-01-01", "1899-12-30", "1900-01-01", "2999-12-31", "9999-12-31"
USUAL_DATES = frozenset(spelling.day(each, "") for each in _NO_DATES)
_FAR = 3  # times the range of the other numbers


def markers(table: BaseTable, column: int) -> list[str]:
    """Those given for all columns, or as COLUMN=MARKER for this one."""
    pairs = (_split(table, text) for text in table.dialect.missing)
    return [marker.strip() for place, marker in pairs if place in (None, column)]


def check_markers(table: BaseTable) -> None:
    """Refuses one for a column that the table lacks."""
    for text in table.dialect.missing:
        if _split(table, text)[0] is None and (named := re.match(r"(.*\w.*?)=", text)):
            table.column(named[1])


def refuse_unnamed_markers(
    table: BaseTable, column: int, rows: range, feature: Feature, values: Floats
) -> None:
    """Stops at a number such as -999 that stands apart from the others and from those learnt."""
    ends = [float(end.reduce(values, initial=np.nan)) for end in (np.fmin, np.fmax)]
    usual = USUAL_DATES if (is_date := feature.kind == "date") else USUAL_MARKERS
    if AS_THEY_ARE in feature.missing or usual.isdisjoint(ends):
        return
    others = np.append(values[~(np.isnan(values) | np.isin(values, list(usual)))], feature.span)
    for value in filter(usual.__contains__, ends):
        is_value = values == value
        if (is_date or value <= -99 or is_value.sum() > 1) and _stands_apart(value, others):
            text, name = feature.text(value) if is_date else f"{value:.15g}", table.names[column]
            marker = text if is_date or value <= -999 else f"{name}={text}"  # 99 may be an age
            advice = table.advice(
                f"if so add --missing {shlex.quote(marker)}, and if it is real add --missing "
                + shlex.quote(f"{name}="),
                f"if so make it NaN, and if it is real pass missing={[f'{name}=']}",
            )
            complaint = f"stands apart from the other values, and may mark a gap: {advice}"
            table.refuse(is_value, rows, column, complaint)


def _stands_apart(value: float, others: Floats) -> bool:
    if not len(others) or (least := others.min()) == (most := others.max()):
        return False
    is_far = max(least - value, value - most) > _FAR * (most - least)
    return bool(is_far or (value < 0 <= least and (value <= -99 or least - value > most - least)))


def _split(table: BaseTable, text: str) -> tuple[int | None, str]:
    """The column, if any, and the marker. Either may hold an equals sign."""
    for sign in re.finditer("=", text):
        name = text[: sign.start()]
        is_position = name.isdecimal() and 1 <= int(name) <= len(table.names)
        if is_position or table.find(name) is not None:
            return table.column(name), text[sign.end() :]
    return None, text


def with_markers(table: BaseTable, column: int, feature: Feature) -> Feature:
    """With this table's markers beside those that it remembers."""
    given = markers(table, column)
    return feature._replace(missing=sorted({*feature.missing, *given})) if given else feature
