"""The rows and columns of a training table that a model learns from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from knear.tables import columns, spelling
from knear.tables.columns import Codes, Floats
from knear.tables.features import Feature
from knear.tables.inference import ROW_NUMBERS, Column, infer_feature, infer_target
from knear.tables.table import Table, counted, listing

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


class Dataset(NamedTuple):
    features: Sequence[Feature]
    target: Feature
    values: Floats  # (rows, features)
    targets: Floats | Codes
    rows: Codes  # where each row stood in its table, from 0

    @property
    def task(self) -> str:
        return "classification" if self.target.kind == "category" else "regression"

    def take(self, rows: Codes) -> "Dataset":
        return Dataset(*self[:2], self.values[rows], self.targets[rows], self.rows[rows])

    def calibrated(self, scaling: str) -> "Dataset":
        pairs = zip(self.features, self.values.T, strict=True)
        return self._replace(features=[each.calibrated(values, scaling) for each, values in pairs])


def gather(table: Table, roles: Roles) -> tuple[Dataset, dict[str, str]]:
    """The data set, and the reason for each column that it leaves out."""
    target_column = table.column(roles.target)
    if table.size < _FEWEST_ROWS:
        raise ValueError(f"{table.title} has {counted(table.size, 'row')}: too few to learn from")
    target, targets, objection = infer_target(table, target_column, roles.task)
    if objection:
        raise ValueError(f"{table.title}: the target {target.name!r} has {objection}")
    rows = np.flatnonzero(~np.isnan(targets))
    if len(rows) < _FEWEST_ROWS:
        raise ValueError(f"{table.title}: too few rows have a {target.name!r} to learn from")
    if len(rows) < table.size:
        table.note(f"left out {counted(table.size - len(rows), 'row')} with no {target.name!r}")

    chosen, categorical = table.columns(roles.features), table.columns(roles.categorical)
    if target_column in chosen:
        raise ValueError(f"{target.name!r} cannot be both the target and a feature")
    others = [column for column in range(len(table.names)) if column != target_column]
    reasons = {
        column: "not among --features" for column in others if chosen and column not in chosen
    }
    if roles.group and (column := table.column(roles.group)) not in chosen:
        reasons[column] = "names the groups"
    reasons |= dict.fromkeys(table.columns(roles.ignore), "given to --ignore")
    found = {i: infer_feature(table, i, i in categorical) for i in others if i not in reasons}
    for i, each in found.items():
        if not each.objection and _is_copy(each, Column(target, targets)):
            found[i] = each._replace(objection="a copy of the target")
    kept = {
        i: each
        for i, each in found.items()
        if (each.feature.width and chosen) or not each.objection
    }
    # x = 1, 2, 3... is a measurement after all if the table offers nothing else.
    kept = kept or {
        i: each for i, each in found.items() if each.objection == ROW_NUMBERS and len(found) == 1
    }
    reasons |= {i: each.objection for i, each in found.items() if i not in kept}
    dropped = {table.names[i]: reasons[i] for i in others if i in reasons}
    if not kept:
        why = listing([f"{name}: {reason}" for name, reason in dropped.items()])
        raise ValueError(f"{table.title} has no column to learn from ({why}); see --features")

    for feature, cells, _ in kept.values():
        if target.categories and _recodes(cells[rows], targets[rows]):
            table.note(
                f"{feature.name!r} matches the target one to one; "
                "if new rows will not have it, give it to --ignore"
            )
    values = np.column_stack([each.values[rows] for each in kept.values()])
    targets = targets[rows].astype(np.int64 if target.kind == "category" else np.float64)
    return Dataset([each.feature for each in kept.values()], target, values, targets, rows), dropped


def read_groups(table: Table, name: str, rows: Codes) -> Codes:
    """A code for each row's group. A row that names no group is alone in one."""
    cells = columns.texts(table, table.column(name), range(table.size))
    labels = cells.lookup(cells.categories()).values[rows]
    distinct, codes = np.unique(labels, return_inverse=True, equal_nan=False)
    if len(distinct) < _FEWEST_ROWS:
        raise ValueError(f"--group needs at least {_FEWEST_ROWS} groups, not {len(distinct)}")
    return codes


def _is_copy(column: Column, target: Column) -> bool:
    """Whether a column says what the target says, in every row."""
    names, values = target.feature.categories, target.values
    if names and column.feature.kind == "number":
        numbers = np.array([spelling.number(name, ".") for name in names] + [np.nan])
        values = numbers[np.nan_to_num(values, nan=-1).astype(np.int64)]
    elif names != column.feature.categories:
        return False
    return len(values) >= _CONVINCING and np.array_equal(column.values, values, equal_nan=True)


def _recodes(values: Floats, classes: Floats) -> bool:
    """Whether each class has one value, and each value one class."""
    codes = classes.astype(np.int64)
    own = np.full(codes.max() + 1, np.nan)
    own[codes] = values
    is_repeated = len(codes) >= max(_CONVINCING, 2 * len(own))
    return bool(is_repeated and (own[codes] == values).all() and len(np.unique(own)) == len(own))
