"""A table with each row's outlier score, and the column that contributes most to it."""

import numpy as np

from knear import learn
from knear.tables.io.result import Result
from knear.tables.io.table import Table
from knear.tables.match import filling, scaled
from knear.tables.schema.features import encode, feature_weights, gaps
from knear.tables.schema.known import Track
from knear.tables.schema.selection import Roles
from knear.tables.wording import counted

_NEIGHBOURS = 20


def outliers(table: Table, roles: Roles, k: int | None = None, track: Track = iter) -> Result:
    """By default k is at most half of the rows, since a row among all of the others looks usual."""
    added = ["outlier_score", "outlier_column"]
    result = Result([table], added)
    features, values = scaled.select(table, roles)
    features = scaled.unpooled(table, features, values)
    rows, values = scaled.filled_rows(table, values)
    if len(rows) < 3:
        raise ValueError(f"{table.title} has {counted(len(rows), 'row')}: too few to compare")
    missing, points = gaps(features, values), encode(features, values)
    if missing.any():  # the median would make an outlier of a tall person without a weight
        table.note(f"{counted(int(missing.sum()), 'gap')} took the values of the nearest rows")
        points = filling.Filler(features, values).points(values, track)
    k = k or min(_NEIGHBOURS, len(rows) // 2)
    factor = learn.OutlierFactor(points, k, feature_weights=feature_weights(features, 2))
    names = [feature.name for feature in features]
    for some in track(table.chunks(k)):
        own = np.arange(*rows.searchsorted([some.start, some.stop]))
        parts = filling.by_coordinates(features, factor.feature_shares(own))
        shares = np.column_stack([part.sum(axis=1) for part in parts]) * ~missing[own]
        scores, columns = np.full(len(some), np.nan), np.zeros(len(some), np.int64)
        scores[rows[own] - some.start] = factor.factors[own]
        # A row among its twins differs in no column. The list counts from 1, so 0 names none.
        columns[rows[own] - some.start] = (shares.argmax(axis=1) + 1) * shares.any(axis=1)
        query = rf"""SELECT COLUMNS('^l\d'), score, $names[place] AS name
            FROM {table.grid.view("l", some)} POSITIONAL JOIN chunk"""
        result.store.append(result.table, {"score": scores, "place": columns}, query, names=names)
    if (renamed := result.names[-2:]) != added:
        table.note(f"the new columns are {', '.join(renamed)}, to keep clear of its own")
    return result
