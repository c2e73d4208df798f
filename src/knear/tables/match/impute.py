"""A table with its missing cells filled in, and a trial of how well that works."""

from collections.abc import Callable, Sequence
from math import isfinite

import numpy as np

from knear.arrays import Floats
from knear.tables import spelling
from knear.tables.io.result import Result
from knear.tables.io.table import Table
from knear.tables.match import filling, scaled
from knear.tables.schema import drop_reasons
from knear.tables.schema.cells import OTHER
from knear.tables.schema.dataset import row_digests
from knear.tables.schema.features import Feature, by_feature, gaps, slices
from knear.tables.schema.known import Track
from knear.tables.schema.numbers import number_casts
from knear.tables.schema.selection import Roles
from knear.tables.wording import counted, listing

_MOST_HIDDEN, _ROWS_PER_HIDDEN = 500, 5
_MOST_DECIMALS = 12


def impute(table: Table, roles: Roles, k: int | None, track: Track = iter) -> Result:
    """Every other cell stays as it was typed. The counts and the trial's outcome are noted."""
    result = Result([table], [])
    features, values = scaled.select(table, roles)
    if codes := [x.name for x, own in by_feature(features, values) if _are_codes(table, x, own)]:
        table.note(f"the numbers in {listing(codes)} are codes, so they are filled by vote")
        roles = roles._replace(categorical=[*roles.categorical, *codes])
        features, values = scaled.select(table, roles)
    rows, values = scaled.filled_rows(table, values)
    missing = gaps(features, values)
    points = filling.Filler(features, values, k).points(values, track)
    trials = _trials(features, values, np.flatnonzero(missing.any(axis=0)).tolist(), k, track)
    fills = {}
    parts = zip(features, slices(features), filling.by_coordinates(features, points), strict=True)
    for place, (feature, own, coordinates) in enumerate(parts):
        if (is_gap := missing[:, place]).any():
            column = table.column(feature.name)
            write = _writer(table, column, feature, values[~is_gap, own])
            texts = list(map(write, filling.decode(feature, coordinates[is_gap])))
            fills[column] = np.full(table.size, "", object)
            fills[column][rows[is_gap]] = texts
            count = counted(len(texts) - texts.count(""), "cell")
            table.note(f"filled {count} in {feature.name!r}{trials.get(place, '')}")
            if left := texts.count(""):
                table.note(f"left {counted(left, 'gap')} in {feature.name!r} to rare categories")
    if not fills:
        table.note("these columns have no gaps")
    grid = table.grid
    cells = ", ".join(
        f"if(f{i} = '', l{i}, f{i}::VARCHAR::{grid.types[name]}) AS c{i}" if i in fills else f"l{i}"
        for i, name in enumerate(grid.columns)
    )
    for some in table.chunks(1 + len(fills)):
        chunk = {f"f{i}": texts[some.start : some.stop] for i, texts in fills.items()}
        query = f"SELECT {cells} FROM {grid.view('l', some)} POSITIONAL JOIN chunk"
        result.store.append(result.table, chunk | {"place": np.arange(len(some))}, query)
    return result


def _are_codes(table: Table, feature: Feature, values: Floats) -> bool:
    """Whole numbers with gaps, which no mean could fill: 02134, 20240131, or a postcode's."""
    if feature.kind != "number" or not np.isnan(values).any():
        return False
    if not len(whole := drop_reasons.whole_numbers(values)):
        return False
    distinct = np.unique(whole)
    texts = (f"{x // 10_000:.0f}-{x // 100 % 100:02.0f}-{x % 100:02.0f}" for x in distinct)
    are_days = all(isfinite(spelling.day(text, "")) for text in texts)
    is_named = drop_reasons.names_code(feature.name) and 2 * len(distinct) <= len(whole)
    return are_days or is_named or bool(table.matches(table.column(feature.name), r"\s*0\d\d+\s*$"))


def _writer(table: Table, column: int, feature: Feature, known: Floats) -> Callable[[Floats], str]:
    """Writes a value as the column's others are: with their decimals, decimal mark and unit."""
    if feature.kind == "category":
        return lambda value: "" if value[0] == OTHER else feature.text(value[0])
    if feature.unit == spelling.CLOCK:
        steps = 60 if _decimals(known * 60) == 0 else 3600
        return lambda value: feature.text(round(value[0] * steps) / steps)
    if feature.kind == "date":
        has_time = _decimals(known) > 0
        return lambda value: feature.text(value[0] if has_time else round(value[0]))
    factor = 100 if feature.unit == "%" else 1
    decimals = _decimals(known * factor)

    def number(value: float) -> str:
        return f"{value * factor:z.{decimals}f}" if decimals < _MOST_DECIMALS else f"{value:.15g}"

    if feature.kind == "vector":
        return lambda value: f"[{', '.join(map(number, value))}]"
    mark = number_casts(table, {column: feature.unit})[column].form
    unit = f" {feature.unit}" if feature.unit not in ("", "%") else feature.unit
    before, after = spelling.currency(table.matches(column, spelling.WITH_CURRENCY))

    def amount(value: Floats) -> str:
        sign, digits = ("-", text[1:]) if (text := number(value[0]))[0] == "-" else ("", text)
        return sign + before + digits.replace(".", mark) + unit + after

    return amount


def _decimals(values: Floats) -> int:
    """The fewest that show all of the values."""
    with np.errstate(over="ignore", invalid="ignore"):
        fits = (np.allclose(values.round(n), values, 1e-14, 0) for n in range(_MOST_DECIMALS))
        return next((n for n, is_enough in enumerate(fits) if is_enough), _MOST_DECIMALS)


def _trials(
    features: Sequence[Feature], values: Floats, places: list[int], k: int | None, track: Track
) -> dict[int, str]:
    """For some features, how well their cells are found again in rows that are held out."""
    # As good as random, in any order of the rows. A digest is a sum, so its low bits are the best.
    order = np.argsort(row_digests(values)[1] << 32)
    held, rest = np.split(values[order], [min(_MOST_HIDDEN, len(values) // _ROWS_PER_HIDDEN)])
    if not (places and len(held)):
        return {}
    filler, outcomes = filling.Filler(features, rest, k), {}
    for place in track(places):
        feature, own = features[place], slices(features)[place]
        queries, known = (each[~np.isnan(each[:, own.start])] for each in (held, rest))
        if len(queries) and len(known):
            truth = queries[:, own].copy()
            queries[:, own] = np.nan
            points = filling.by_coordinates(features, filler.points(queries))[place]
            outcome = _outcome(feature, truth, filling.decode(feature, points), known[:, own])
            outcomes[place] = f"; on {counted(len(truth), 'hidden cell')}, {outcome}"
    return outcomes


def _outcome(feature: Feature, truth: Floats, found: Floats, known: Floats) -> str:
    """Against filling every gap with one typical value."""
    if feature.kind == "category":
        names, counts = np.unique(known, return_counts=True)
        ours, plain = np.mean(found == truth), np.mean(truth == names[counts.argmax()])
        return f"{ours:.0%} were right, against {plain:.0%} with the commonest value"
    unit = " days" if feature.kind == "date" else " hours" * (feature.unit == spelling.CLOCK)
    factor, unit = (100, " points") if feature.unit == "%" else (1, unit)
    ours, plain = (
        np.format_float_positional(factor * abs(x - truth).mean(), 3, fractional=False, trim="-")
        for x in (found, np.median(known, axis=0))
    )
    return f"the mean error was {ours}{unit}, against {plain} with the median"
