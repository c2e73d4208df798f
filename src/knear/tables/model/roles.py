"""The columns that say how rows are weighed and held out, and any that gives the target away."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from knear.arrays import Floats, Ids
from knear.tables.io.base import BaseTable
from knear.tables.model.training_set import TrainingSet
from knear.tables.schema import drop_reasons
from knear.tables.schema.features import by_feature
from knear.tables.schema.inference import infer_features
from knear.tables.schema.selection import Roles, read_groups

_FEWEST_TIMES = 3  # one to hold out, one to tune on, and one to learn from
_NO_WEIGHT = 1e-200  # of the largest: less would underflow in a vote, so it counts as 0
_CONVINCING, _MOST_ROWS = 30, 5000
_ALL_BUT = 0.93  # for a normal target, an R² of about 0.998


class RowRoles(NamedTuple):
    """What the user says of how rows are weighed and held out. Columns go by name or position."""

    weight: str | None = None
    time: str | None = None
    infers_groups: bool = True


def repeating_id(table: BaseTable, roles: Roles, found: Sequence[str]) -> str | None:
    """The first column whose rows belong together, unless the user has made it a feature.

    `found` are those among the features. Leaving an id out does not make its rows independent.
    """
    wanted = set(table.columns([*roles.features, *roles.categorical]))
    ignored, named = set(table.columns(roles.ignore)), set(found)
    for column, name in enumerate(table.names):
        is_unread = column in ignored or bool(roles.features)
        if column in wanted or (roles.target and column == table.column(roles.target)):
            continue
        if name in named:
            return name
        if is_unread and (drop_reasons.names_id(name) or drop_reasons.names_subject(name)):
            [cells] = table.texts([column], range(table.size))
            counts = np.array([count for cell, count in cells.counts().items() if cell.strip()])
            if len(counts) and drop_reasons.is_repeating_id(name, counts):
                return name
    return None


def with_roles(
    table: BaseTable, rows: TrainingSet, group: str | None, row_roles: RowRoles
) -> TrainingSet:
    """With their groups, times and weights, and without the rows that weigh nothing."""
    if group and row_roles.time:
        both = table.advice("--group and --time", "group and time")
        raise ValueError(f"{both} are two ways to hold rows out: give one of them")
    places = rows.data.rows
    if row_roles.weight:
        weights = _numbers(table, row_roles.weight, places, ["number"], "a weight")
        is_negative = np.isin(np.arange(table.size), places[weights < 0])
        table.refuse(
            is_negative, range(table.size), table.column(row_roles.weight), "is a negative weight"
        )
        rows = rows._replace(weights=weights)
    if rows.weights is not None:
        rows = rows.take(np.flatnonzero(rows.weights > rows.weights.max() * _NO_WEIGHT))
        if (weightless := len(places) - rows.size) and not table.in_python:
            table.note(f"left out the rows of weight 0 ({weightless:,})")
        if rows.size < 2:
            raise ValueError(f"{table.title}: too few rows have a weight above 0")
    if row_roles.time:
        times = _numbers(table, row_roles.time, rows.data.rows, ["number", "date"], "a time")
        if not has_future(times):
            raise ValueError(
                f"{table.title}: {row_roles.time!r} has too few different times to hold any out"
            )
        rows = rows._replace(times=times)
    return rows._replace(groups=read_groups(table, group, rows.data.rows)) if group else rows


def has_future(times: Floats) -> bool:
    return len(np.unique(times[~np.isnan(times)])) >= _FEWEST_TIMES


def determining(rows: TrainingSet) -> list[str]:
    """The features that each all but determine the target.

    In the order of such a feature, the target hardly changes from row to row. This is Chatterjee's
    coefficient, and its like for classes. One row stands for each group.
    """
    some = np.arange(rows.size) if rows.groups is None else np.unique(rows.groups, True)[1]
    data = rows.data.take(np.sort(some)[:_MOST_ROWS])
    size, names = len(data.rows), []
    counts = np.unique(data.targets, return_counts=True)[1]
    if data.task == "classification":
        steps, least, usual = data.targets, len(counts) - 1, size - np.square(counts).sum() / size
    else:
        steps = np.sort(data.targets).searchsorted(data.targets)
        least, usual = (
            int(np.ptp(steps)),
            2 * np.sort(steps) @ (2 * np.arange(size) - size + 1.0) / size,
        )
    if size < _CONVINCING or usual < max(_CONVINCING / 3, 3 * least):
        return []
    for feature, values in by_feature(data.features, data.values):
        if feature.kind == "vector":
            continue
        changes = abs(np.diff(steps[_order(values, steps, bool(feature.categories))]))
        if data.task == "classification":
            change = np.count_nonzero(changes)
        else:  # gaps sort last, and are passed over if they are the fewer
            known = size if feature.categories else np.count_nonzero(~np.isnan(values))
            change = changes[: known - 1].sum() * size / known if 2 * known > size else usual
        free = least + len(feature.categories) * (data.task == "classification")
        if change - free <= (1 - _ALL_BUT) * (usual - free) and free < usual / 2:
            names.append(feature.name)
    return names


def extreme_row(rows: TrainingSet) -> int | None:
    """The row, from 1, of the most extreme value, if 1% of the rows have half of the variance."""
    if rows.data.task == "classification" or rows.size < _CONVINCING:
        return None
    deviations = abs(rows.data.targets - np.median(rows.data.targets))
    squares = np.sort(np.square(deviations / (deviations.max() or 1)))
    is_extreme = 2 * squares[-1 - rows.size // 100 :].sum() > squares.sum()
    return int(rows.data.rows[deviations.argmax()]) + 1 if is_extreme else None


def _order(values: Floats, steps: Floats | Ids, are_categories: bool) -> Ids:
    """Categories have no order of their own, so they take that of their mean targets."""
    if not are_categories:
        return values.argsort(kind="stable")
    codes = np.unique(values, return_inverse=True)[1]
    return np.lexsort((codes, (np.bincount(codes, steps) / np.bincount(codes))[codes]))


def _numbers(table: BaseTable, name: str, rows: Ids, kinds: Sequence[str], what: str) -> Floats:
    column = table.column(name)
    feature, values, *_ = infer_features(table, [column], (), True, rows)[column]
    faulty = np.zeros(table.size, bool)
    faulty[rows] = np.isnan(values[rows]) if feature.kind in kinds else True
    table.refuse(
        faulty, range(table.size), column, f"is not {what}: each row needs a {' or '.join(kinds)}"
    )
    return values[rows]
