"""Columns of any kind as the coordinates of points, scaled as `fit` scales them."""

from collections.abc import Sequence

import numpy as np

from knear.arrays import Flags, Floats, Ids
from knear.tables import limits
from knear.tables.io.table import Table
from knear.tables.schema.categories import Lookup, find_categories
from knear.tables.schema.cells import OTHER
from knear.tables.schema.features import Feature, by_feature, count_missing
from knear.tables.schema.selection import Roles, select_features
from knear.tables.wording import counted, listing

_MOST_CATEGORIES, _MOST_COORDINATES = 1000, 50_000_000  # of one column


def select(table: Table, roles: Roles) -> tuple[list[Feature], Floats]:
    """The features, in standard deviations, and every row's values. The choice is noted."""
    features, values, dropped, _ = select_features(table, roles)
    table.note(f"compared rows by {listing([each.name for each in features])}", "--on")
    asked = {table.names[i] for i in table.columns(roles.ignore)}
    chosen = {table.names[i] for i in table.columns(roles.features)} or set(dropped)
    for name, reason in dropped.items():
        if name in chosen - asked:
            table.note(f"left out {name!r} ({reason})")
    return [each.calibrated(own, "standard") for each, own in by_feature(features, values)], values


def unpooled(table: Table, features: list[Feature], values: Floats) -> list[Feature]:
    """With a coordinate for every category, or two rare ones would count as the same.

    Their places in `values` are rewritten.
    """
    most = max(limits.CATEGORIES, min(_MOST_CATEGORIES, _MOST_COORDINATES // max(1, table.size)))
    found = []
    for feature, own in by_feature(features, values):
        if feature.kind == "category" and (own == OTHER).any():
            [cells] = table.texts([table.column(feature.name)], range(table.size))
            names = find_categories(cells, feature.missing)
            if len(names) > most:
                raise ValueError(
                    f"{table.title}: {feature.name!r} has {len(names):,} categories, and the limit "
                    f"for so many rows is {most:,}; leave it out with --ignore or --on"
                )
            np.copyto(own, Lookup(names, feature.missing).places(cells), where=~np.isnan(own))
            feature = feature._replace(categories=names)
        found.append(feature)
    return found


def is_empty(values: Floats) -> Flags:
    """Which rows have no value at all."""
    empty = np.isnan(values[:, 0])
    empty[empty] = np.isnan(values[empty]).all(axis=1)
    return empty


def filled_rows(table: Table, values: Floats) -> tuple[Ids, Floats]:
    """The rows that have any value, and so can have neighbours, and their values."""
    rows = np.flatnonzero(~is_empty(values))
    if len(rows) == table.size:
        return rows, values
    table.note(f"left out {counted(table.size - len(rows), 'row')} with no value in these columns")
    return rows, values[rows]


def note_gaps(table: Table, features: Sequence[Feature], values: Floats) -> None:
    for feature, count in zip(features, count_missing(features, values), strict=True):
        if count:
            table.note(f"{feature.name!r} has gaps, which count as typical values")
