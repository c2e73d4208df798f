"""Choosing the rows and columns of a training table that a model learns from."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from knear.arrays import Floats
from knear.tables import spelling
from knear.tables.io.base import BaseTable
from knear.tables.schema import missing
from knear.tables.schema.categories import Lookup, find_categories
from knear.tables.schema.cells import Codes
from knear.tables.schema.dataset import Dataset
from knear.tables.schema.drop_reasons import ROW_NUMBERS, UNCLEAR_SERIES
from knear.tables.schema.features import Feature, by_feature
from knear.tables.schema.inference import Column, infer_features
from knear.tables.schema.target import are_codes, bearing, class_order, infer_target
from knear.tables.wording import counted, listing

_FEWEST_ROWS = 3  # one to hold out, and two to tune on
_CONVINCING = 20  # rows in which a column must follow the target, for that not to be chance


class Roles(NamedTuple):
    """What the user says of the columns, which go by name or position."""

    target: str = ""
    task: str | None = None
    features: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    group: str | None = None


class Selection(NamedTuple):
    features: list[Feature]
    values: Floats  # of all rows
    dropped: dict[str, str]  # the reason for each column that is left out
    repeating_ids: list[str]  # columns, dropped or not, that name things with several rows each


def select_features(
    table: BaseTable,
    roles: Roles | None = None,
    targets: Floats | Codes | None = None,
    task: str = "regression",
) -> Selection:
    """The features of a table whose target, if there is one, comes apart as numbers or codes."""
    target = None
    if targets is not None:
        kind: Any = "category" if task == "classification" else "number"
        target = Column(Feature("", kind), np.asarray(targets, np.float64))
    missing.check_markers(table)
    return _select(table, roles or Roles(), range(len(table.names)), target, None)


def gather(table: BaseTable, roles: Roles) -> tuple[Dataset, dict[str, str]]:
    """The data set, and the reason for each column that it leaves out."""
    missing.check_markers(table)
    column = table.column(roles.target)
    target, rows = _labelled_rows(table, column, roles.task)
    others = [i for i in range(len(table.names)) if i != column]
    features, values, dropped, repeating_ids = _select(table, roles, others, target, rows)
    values = values.take(rows, axis=0)
    columns = list(by_feature(features, values))
    numbers = [own for feature, own in columns if feature.kind == "number"]
    if not (roles.task or target.feature.categories) and are_codes(target.values[rows], numbers):
        target = infer_target(table, column, "classification")
    classes, targets = target.feature.categories, target.values[rows]
    if not (roles.task or np.isnan(_as_numbers(target)[rows]).any()):
        reading = "classes" if classes else "amounts"
        table.note(f"the numbers in {target.feature.name!r} are taken as {reading}", "--task")
    if not classes:
        return Dataset(features, target.feature, values, targets, rows, repeating_ids), dropped

    codes = targets.astype(np.int64)
    order = class_order(values, codes, len(classes))
    ordered = target.feature._replace(categories=[classes[i] for i in order])
    return Dataset(features, ordered, values, order.argsort()[codes], rows, repeating_ids), dropped


def _select(
    table: BaseTable,
    roles: Roles,
    columns: Sequence[int],
    target: Column | None,
    rows: Codes | None,
) -> Selection:
    reasons, chosen = _ruled_out(table, roles, columns), bool(roles.features)
    found = infer_features(
        table,
        [column for column in columns if column not in reasons],
        table.columns(roles.categorical),
        chosen,
        rows,
        target
        and partial(bearing, targets=target.values, are_classes=target.feature.kind == "category"),
    )
    reasons |= _drop_reasons(table, found, target, chosen)
    dropped = {table.names[column]: reasons[column] for column in columns if column in reasons}
    kept = [each for column, each in found.items() if column not in reasons]
    if not kept:
        why = listing([f"{name}: {reason}" for name, reason in dropped.items()])
        advice = table.advice("; see --features", "")
        raise ValueError(f"{table.title} has no column to learn from ({why}){advice}")
    return Selection(
        [each.feature for each in kept],
        np.column_stack([each.values for each in kept]),
        dropped,
        [each.feature.name for each in found.values() if each.is_repeating_id],
    )


def read_groups(table: BaseTable, name: str, rows: Codes) -> Codes:
    """A code for each row's group. A row that names no group is alone in one."""
    [cells] = table.texts([column := table.column(name)], range(table.size))
    markers = missing.markers(table, column)
    names = find_categories(cells, markers, spelling.PLACEHOLDERS)
    labels = Lookup(names, markers).places(cells)[rows]
    distinct, codes = np.unique(labels, return_inverse=True, equal_nan=False)
    if len(distinct) < _FEWEST_ROWS:
        what = table.advice("--group", f"grouping by {name!r}")
        raise ValueError(f"{what} needs at least {_FEWEST_ROWS} groups, not {len(distinct)}")
    return codes


def _labelled_rows(table: BaseTable, column: int, task: str | None) -> tuple[Column, Codes]:
    """The target, and the rows that have one."""
    if table.size < _FEWEST_ROWS:
        raise ValueError(f"{table.title} has {counted(table.size, 'row')}: too few to learn from")
    target, name = infer_target(table, column, task), table.names[column]
    if target.drop_reason:
        raise ValueError(f"{table.title}: the target {name!r} has {target.drop_reason}")
    rows = rows_with_target(table, name, target.values)
    if len(rows) < _FEWEST_ROWS:
        raise ValueError(f"{table.title}: too few rows have a {name!r} to learn from")
    return target, rows


def rows_with_target(table: BaseTable, name: str, targets: Floats) -> Codes:
    rows = np.flatnonzero(~np.isnan(targets))
    if len(rows) < table.size:
        table.note(f"left out {counted(table.size - len(rows), 'row')} with no {name!r}")
    return rows


def _ruled_out(table: BaseTable, roles: Roles, others: Sequence[int]) -> dict[int, str]:
    """The columns that the user's options leave out, with the reasons."""
    chosen = set(table.columns(roles.features))
    for column in chosen.difference(others):
        raise ValueError(f"{table.names[column]!r} cannot be both the target and a feature")
    unchosen = table.advice("not among --features", "not among the chosen features")
    reasons = {i: unchosen for i in others if chosen and i not in chosen}
    if roles.group and (column := table.column(roles.group)) not in chosen:
        reasons[column] = "names the groups"
    ignored = table.advice("given to --ignore", "ignored on request")
    return reasons | dict.fromkeys(table.columns(roles.ignore), ignored)


def _drop_reasons(
    table: BaseTable, found: Mapping[int, Column], target: Column | None, chosen: bool
) -> dict[int, str]:
    """The columns that their own cells rule out, with the reasons."""
    if chosen:
        return {i: each.drop_reason for i, each in found.items() if _is_empty(each)}
    reasons = {i: each.drop_reason for i, each in found.items() if each.drop_reason}
    # x = 1, 2, 3... is a measurement after all if the table offers nothing else.
    if len(found) == 1 and set(reasons.values()) <= {ROW_NUMBERS, UNCLEAR_SERIES}:
        reasons = {}
    for column in (i for i, reason in reasons.items() if reason == UNCLEAR_SERIES):
        advice = table.advice(
            "give it to --ignore, or name it among --features",
            "leave it out, or name it among `features`",
        )
        raise ValueError(
            f"{table.title}: {table.names[column]!r} may only number the rows, but the target "
            f"follows it; {advice}"
        )
    if target and target.feature.name and table.size >= _CONVINCING:
        as_numbers = _as_numbers(target)
        for i, (feature, values, reason, _) in found.items():
            is_alike = feature.categories == target.feature.categories
            truth = target.values if is_alike else as_numbers
            is_comparable = (is_alike or feature.kind == "number") and not reason
            if is_comparable and np.array_equal(values, truth, equal_nan=True):
                reasons[i] = "a copy of the target"
    return reasons


def _is_empty(column: Column) -> bool:
    return not column.feature.width or bool(np.isnan(column.values).all())


def _as_numbers(target: Column) -> Floats:
    """Each row's target, with a class as the number that it spells, or NaN."""
    if not target.feature.categories:
        return target.values
    numbers = [spelling.number(name, ".") for name in target.feature.categories]
    return np.array([*numbers, np.nan]).take(np.nan_to_num(target.values, nan=-1).astype(np.int64))
