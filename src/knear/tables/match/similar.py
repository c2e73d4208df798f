"""Each row of one table beside the rows of another that are most like it, in any columns."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from knear.arrays import Floats
from knear.index import Index
from knear.tables.io.result import Result
from knear.tables.io.table import Table
from knear.tables.match import coordinates, pairs, scaled
from knear.tables.match.balance import Balance, balance
from knear.tables.model.distances import Distance, Scaled
from knear.tables.model.fitted import TableModel
from knear.tables.schema.known import Track
from knear.tables.schema.reader import Reader
from knear.tables.schema.selection import Roles
from knear.tables.wording import listing


class _Likeness(NamedTuple):
    distance: Distance
    left: Reader
    right_values: Floats


def similar(
    left: Table,
    right: Table,
    basis: Roles | TableModel,
    wanted: pairs.Wanted,
    track: Track = iter,
    device: str = "cpu",
) -> tuple[Result, list[Balance]]:
    """The balance is worked out only where each right row is used once."""
    distance, reader, right_values = (
        _as_scaled(left, right, basis, wanted.by)
        if isinstance(basis, Roles)
        else _as_modelled(left, right, basis)
    )
    features = distance.features

    def points(table: Table, values: Floats) -> Floats:
        empty = scaled.is_empty(values)
        scaled.note_gaps(table, features, values[~empty] if empty.any() else values)
        found = np.asarray(distance.embed(values)[0], np.float64)
        return np.where(empty[:, None], np.nan, found) if empty.any() else found

    measure = pairs.Measure(
        lambda rows: points(left, reader.values(rows)),
        points(right, right_values),
        partial(Index, p=distance.p, feature_weights=distance.feature_weights, device=device),
    )
    found = pairs.find(left, right, measure, wanted, track)
    if not wanted.once:
        return pairs.side_by_side(left, right, found), []
    kept = list(found)
    sides = reader.values(range(left.size)), right_values
    return pairs.side_by_side(left, right, kept), balance(features, sides, kept)


def _as_scaled(left: Table, right: Table, roles: Roles, by: Sequence[str]) -> _Likeness:
    """The right table, which is held in memory, says what the columns are and how they scale."""
    shared = coordinates.shared_columns(left, right, by)
    if not (shared or roles.features):
        raise ValueError("the tables share no column to compare: give them the same names")
    if not roles.features:
        unshared = [name for i, name in enumerate(right.names) if i not in shared]
        roles = roles._replace(ignore=[*roles.ignore, *unshared])
    features, values = scaled.select(right, roles)
    features = scaled.unpooled(right, features, values)
    columns = [right.column(each.name) for each in features]
    has_names = left.has_header and right.has_header
    ours = [left.column(right.names[i] if has_names else str(i + 1)) for i in columns]
    reader = Reader(left, dict(zip(ours, features, strict=True)))
    return _Likeness(Scaled(features, 2), reader, values)


def _as_modelled(left: Table, right: Table, model: TableModel) -> _Likeness:
    distance = model.predictor.distance
    right.note(f"compared rows by the model's {listing([x.name for x in distance.features])}")
    values = np.concatenate([values for _, values in model.schema.chunks(right)])
    return _Likeness(distance, model.schema.reader(left), values)
