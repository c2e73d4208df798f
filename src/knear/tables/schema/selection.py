"""Choosing the rows and columns of a training table that a model learns from."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from knear.arrays import Floats
from knear.tables import spelling
from knear.tables.io.table import Table
from knear.tables.schema.cells import Codes, read_texts
from knear.tables.schema.dataset import Dataset
from knear.tables.schema.drop_reasons import ROW_NUMBERS
from knear.tables.schema.inference import Column, infer_features, infer_target
from knear.tables.wording import counted, listing

_FEWEST_ROWS = 3  # one to hold out, and two to tune on
_CONVINCING = 20  # rows in which a column must follow the target, for that not to be chance


class Roles(NamedTuple):
    """What the user says of the columns, which go by name or position."""

    target: str
    task: str | None = None
    features: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    group: str | None = None


def gather(table: Table, roles: Roles) -> tuple[Dataset, dict[str, str]]:
    """The data set, and the reason for each column that it leaves out."""
    target_column = table.column(roles.target)
    target, rows = _labelled_rows(table, target_column, roles.task)
    others = [column for column in range(len(table.names)) if column != target_column]
    reasons = _ruled_out(table, roles, others)
    found = infer_features(
        table,
        [column for column in others if column not in reasons],
        table.columns(roles.categorical),
        chosen=bool(roles.features),
    )
    reasons |= _objections(found, target, chosen=bool(roles.features))
    dropped = {table.names[column]: reasons[column] for column in others if column in reasons}
    kept = [each for column, each in found.items() if column not in reasons]
    if not kept:
        why = listing([f"{name}: {reason}" for name, reason in dropped.items()])
        raise ValueError(f"{table.title} has no column to learn from ({why}); see --features")

    values = np.column_stack([each.values for each in kept]).take(rows, axis=0)
    targets: Any = target.values[rows].astype(np.int64 if target.feature.categories else float)
    for each in kept:
        if target.feature.categories and _recodes(each.values[rows], targets):
            table.note(
                f"{each.feature.name!r} matches the target one to one; "
                "if new rows will not have it, give it to --ignore"
            )
    return Dataset([each.feature for each in kept], target.feature, values, targets, rows), dropped


def read_groups(table: Table, name: str, rows: Codes) -> Codes:
    """A code for each row's group. A row that names no group is alone in one."""
    [cells] = read_texts(table, [table.column(name)], range(table.size))
    labels = cells.lookup(cells.categories()).values[rows]
    distinct, codes = np.unique(labels, return_inverse=True, equal_nan=False)
    if len(distinct) < _FEWEST_ROWS:
        raise ValueError(f"--group needs at least {_FEWEST_ROWS} groups, not {len(distinct)}")
    return codes


def _labelled_rows(table: Table, column: int, task: str | None) -> tuple[Column, Codes]:
    """The target, and the rows that have one."""
    if table.size < _FEWEST_ROWS:
        raise ValueError(f"{table.title} has {counted(table.size, 'row')}: too few to learn from")
    target, name = infer_target(table, column, task), table.names[column]
    if target.objection:
        raise ValueError(f"{table.title}: the target {name!r} has {target.objection}")
    rows = rows_with_target(table, name, target.values)
    if len(rows) < _FEWEST_ROWS:
        raise ValueError(f"{table.title}: too few rows have a {name!r} to learn from")
    return target, rows


def rows_with_target(table: Table, name: str, targets: Floats) -> Codes:
    rows = np.flatnonzero(~np.isnan(targets))
    if len(rows) < table.size:
        table.note(f"left out {counted(table.size - len(rows), 'row')} with no {name!r}")
    return rows


def _ruled_out(table: Table, roles: Roles, others: Sequence[int]) -> dict[int, str]:
    """The columns that the user's options leave out, with the reasons."""
    chosen = set(table.columns(roles.features))
    for column in chosen.difference(others):
        raise ValueError(f"{table.names[column]!r} cannot be both the target and a feature")
    reasons = {i: "not among --features" for i in others if chosen and i not in chosen}
    if roles.group and (column := table.column(roles.group)) not in chosen:
        reasons[column] = "names the groups"
    return reasons | dict.fromkeys(table.columns(roles.ignore), "given to --ignore")


def _objections(found: Mapping[int, Column], target: Column, chosen: bool) -> dict[int, str]:
    """The columns that their own cells rule out, with the reasons."""
    if chosen:
        return {i: each.objection for i, each in found.items() if not each.feature.width}
    # x = 1, 2, 3... is a measurement after all if the table offers nothing else.
    if [each.objection for each in found.values()] == [ROW_NUMBERS]:
        return {}
    as_numbers = _class_numbers(target) if target.feature.categories else target.values
    reasons = {i: each.objection for i, each in found.items() if each.objection}
    for i, (feature, values, objection) in found.items():
        is_alike = feature.categories == target.feature.categories
        truth = target.values if is_alike else as_numbers
        is_comparable = (is_alike or feature.kind == "number") and len(truth) >= _CONVINCING
        if is_comparable and not objection and np.array_equal(values, truth, equal_nan=True):
            reasons[i] = "a copy of the target"
    return reasons


def _class_numbers(target: Column) -> Floats:
    """Each row's class as the number that it spells, or NaN."""
    numbers = [spelling.number(name, ".") for name in target.feature.categories]
    return np.array([*numbers, np.nan]).take(np.nan_to_num(target.values, nan=-1).astype(np.int64))


def _recodes(values: Floats, codes: Codes) -> bool:
    """Whether each class has one value, and each value one class."""
    own = np.full(codes.max() + 1, np.nan)
    own[codes] = values
    is_repeated = len(codes) >= max(_CONVINCING, 2 * len(own))
    return bool(is_repeated and (own[codes] == values).all() and len(np.unique(own)) == len(own))
