"""From a table to a tuned model, with a score from rows that had no part in the tuning."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from knear.arrays import Flags, Floats, Ids
from knear.search.compile_policy import expect_work
from knear.tables.io.base import BaseTable
from knear.tables.model import copies
from knear.tables.model.evaluation import HeldOut, headline, predict_held_out
from knear.tables.model.fitted import TableModel
from knear.tables.model.objectives import OBJECTIVES, USUAL, scored
from knear.tables.model.predictor import MOST_LEFT_OUT, Predictor
from knear.tables.model.roles import (
    RowRoles,
    determining,
    extreme_row,
    has_future,
    repeating_id,
    with_roles,
)
from knear.tables.model.training_set import TrainingSet, latest
from knear.tables.model.tuning import LEARNED, Pins, Tuned, most_k, require_k, tune
from knear.tables.schema.dataset import Dataset
from knear.tables.schema.features import by_feature, count_missing
from knear.tables.schema.known import Track
from knear.tables.schema.selection import Roles, gather
from knear.tables.wording import listing
from knear.threads import useful

_SMALL_TABLE = 400_000  # values
_ROWS_A_THREAD = 2_000  # in all of the splits: fewer take less time than finding the cores
_LEARNING_SEARCHES = 4  # what learning a distance costs, in the textbook's searches


class Prepared(NamedTuple):
    rows: TrainingSet  # shuffled
    has_twin: Flags  # whether another row has all of the same features
    facts: dict[str, Any]  # the part of the summary that is known before any tuning


class Fit(NamedTuple):
    model: TableModel
    tuned: Tuned
    held_out: HeldOut
    summary: dict[str, Any]  # as `knear fit --json` prints it


def fit(
    table: BaseTable,
    roles: Roles,
    row_roles: RowRoles,
    pins: Pins,
    track: Track = iter,
    device: str = "cpu",
    with_claims: bool = False,
) -> Fit:
    """With `with_claims`, the held-out rows also get their confidence or intervals."""
    if row_roles.weight:
        roles = roles._replace(ignore=[*roles.ignore, row_roles.weight])
    roles, data, dropped = gather_grouped(gather, table, roles, row_roles)
    if row_roles.weight and (name := table.names[table.column(row_roles.weight)]) in dropped:
        dropped[name] = "weighs the rows"
    prepared = prepare(table, TrainingSet(data), roles, row_roles, pins, dropped)
    tuned, held_out, summary = summarise(prepared, pins, track, device, None, with_claims)
    return Fit(
        TableModel.of(tuned.predictor, table.names, table.has_header), tuned, held_out, summary
    )


def gather_grouped(
    select: Callable[[BaseTable, Roles], tuple[Dataset, dict[str, str]]],
    table: BaseTable,
    roles: Roles,
    row_roles: RowRoles,
) -> tuple[Roles, Dataset, dict[str, str]]:
    """The data and the dropped columns, with a repeating id as the group if none is given."""
    data, dropped = select(table, roles)
    may_infer = row_roles.infers_groups and not (roles.group or row_roles.time)
    if may_infer and (name := repeating_id(table, roles, data.repeating_ids)):
        undo = table.advice("--no-group", "group=False")
        table.note(f"{name!r} repeats, so its rows are held out together ({undo} overrides)")
        data, dropped = select(table, roles := roles._replace(group=name))
    return roles, data, dropped


def prepare(
    table: BaseTable,
    given: TrainingSet,
    roles: Roles,
    row_roles: RowRoles,
    pins: Pins,
    dropped: dict[str, str],
) -> Prepared:
    """The rows in an order of their own, with those that were pasted again counted once."""
    data = given.data
    _check(table, pins, data.task)
    rows = with_roles(table, given, roles.group, row_roles)
    order, twins = rows.content_order()
    rows, twins, count = rows.take(order), twins[order], rows.size
    twin_count = int(np.count_nonzero(np.bincount(twins)[twins] > 1))
    if (codes := copies.copies(rows, twins)) is not None:
        if pins.k is None:
            rows, twins = copies.merged(rows, codes), twins[np.diff(codes, prepend=-1) > 0]
        elif rows.groups is None:  # a given k counts the rows as they stand
            rows = rows._replace(groups=codes)
    has_twin = np.zeros(table.size, bool)
    has_twin[rows.data.rows] = np.bincount(twins)[twins] > 1
    rows = rows.shuffled()
    if leaks := determining(rows):
        advice = table.advice("give it to --ignore", "leave it out")
        table.note(
            f"{listing(leaks, 3)} {'each ' * (len(leaks) > 1)}all but determines the target; "
            f"if new rows will not have it, {advice}"
        )
    names, gaps = [each.name for each in data.features], count_missing(data.features, data.values)
    named = {"group": roles.group, "time": row_roles.time, "weight": row_roles.weight}
    facts = {
        "task": data.task,
        "target": data.target.name,
        "classes": sorted(data.target.categories),
        "rows": count,
        "features": names,
        "kinds": {feature.name: feature.kind for feature in data.features},
        "missing": {name: int(count) for name, count in zip(names, gaps, strict=True) if count},
        "dropped": dropped,
        **{role: name and table.names[table.column(name)] for role, name in named.items()},
        "twins": twin_count,
        "copies": 0 if codes is None else count - int(codes[-1]) - 1,
        "determining": leaks,
    }
    return Prepared(rows, has_twin[rows.data.rows], facts)


def summarise(
    prepared: Prepared,
    pins: Pins,
    track: Track = iter,
    device: str = "cpu",
    workers: int | None = None,
    with_claims: bool = False,
) -> tuple[Tuned, HeldOut, dict[str, Any]]:
    """Tunes on all rows, and again without each fold in order to score it."""
    rows, has_twin, facts = prepared
    objective, folds = pins.objective or USUAL[rows.data.task], rows.folds()
    if min(np.count_nonzero(~held) for held in folds) < 2:
        raise ValueError("there are too few different rows to hold any out")
    date, later = _later_rows(rows)
    # Each split has the rows to learn from, and those to check. The last one checks none.
    splits = [(~held, held) for held in folds] + later + [(np.ones(rows.size, bool), None)]
    if pins.k is not None:  # the split with the fewest rows should be the one to refuse it
        require_k(min((rows.take(np.flatnonzero(seen)) for seen, _ in splits), key=most_k), pins)
    searches = _LEARNING_SEARCHES if pins.learns else len(pins.searches)
    expect_work(searches * len(splits) * min(rows.size, MOST_LEFT_OUT), *rows.data.values.shape)
    # A small search spends half of its time on votes, so those run side by side, a thread each.
    is_small = device == "cpu" and rows.data.values.size <= _SMALL_TABLE

    def run(split: tuple[Flags, Flags | None]) -> Tuned | HeldOut:
        seen, held = split
        tuned = tune(rows.take(np.flatnonzero(seen)), pins, device, 1 if is_small else workers)
        if held is None:
            return tuned
        return predict_held_out(
            tuned.predictor, rows.take(np.flatnonzero(held)), objective, with_claims
        )

    with ThreadPoolExecutor(useful(workers, len(splits) * rows.size / _ROWS_A_THREAD)) as pool:
        results = (pool.map if is_small else map)(run, splits)
        *parts, tuned = (result for _, result in zip(track(splits), results, strict=True))
    scored_parts = [part for part in parts if isinstance(part, HeldOut)]
    assert isinstance(tuned, Tuned)
    predictor = tuned.predictor
    held_out = HeldOut.joined(scored_parts[: len(folds)], predictor.rarer)
    held = np.concatenate([np.flatnonzero(each) for each in folds])
    alone = np.flatnonzero(~has_twin[held])
    summary = {
        **facts,
        **predictor.setting.as_json(),
        "threshold": _threshold(predictor),
        **headline(predictor, objective, held_out.outcomes, _groups(rows, held)),
        "folds": len(folds),
        "held_out": len(held),
        "score_without_twins": (
            OBJECTIVES[objective].measure(held_out.outcomes.take(alone))
            if facts["twins"] and len(alone)
            else None
        ),
        "extreme_row": extreme_row(rows),
        "later": None,
        "importance": dict(zip(facts["features"], predictor.importances.tolist(), strict=True)),
    }
    if later:
        outcomes = scored_parts[-1].outcomes
        score = scored(objective, outcomes)
        summary["later"] = {"by": date, "rows": len(outcomes.truth), **score._asdict()}
    return tuned, held_out, summary


def _check(table: BaseTable, pins: Pins, task: str) -> None:
    if pins.scaling == LEARNED and not pins.learns:
        others = table.advice("-p or --weights", "p or weights")
        raise ValueError(
            f"a learned distance has its own order and weights, so it takes no {others}"
        )
    if pins.objective and OBJECTIVES[pins.objective].task != task:
        names = [name for name, each in OBJECTIVES.items() if each.task == task]
        option = table.advice("--optimize", "optimize")
        raise ValueError(f"this is a {task}, so {option} takes one of {listing(names)}")


def _groups(rows: TrainingSet, held: Ids) -> Ids | None:
    return None if rows.groups is None else rows.groups[held]


def _later_rows(rows: TrainingSet) -> tuple[str, list[tuple[Flags, Flags | None]]]:
    """The first date column, and a split into its earlier and later rows, if there is one."""
    for feature, days in by_feature(rows.data.features, rows.data.values):
        if rows.times is None and feature.kind == "date" and has_future(days):
            is_known, is_late = ~np.isnan(days), np.zeros(rows.size, bool)
            is_late[is_known] = latest(days[is_known])
            if min(np.count_nonzero(is_late), np.count_nonzero(is_known & ~is_late) // 8) >= 4:
                return feature.name, [(is_known & ~is_late, is_late)]
    return "", []


def _threshold(predictor: Predictor) -> dict[str, Any] | None:
    """The probability from which the rarer of two classes is predicted, if that was tuned."""
    if (rarer := predictor.rarer) is None or (factors := predictor.class_factors) is None:
        return None
    fitted = predictor.calibration
    odds: Floats = (factors[::-1] / factors.sum() + fitted.smoothing) ** fitted.power
    name = predictor.rows.data.target.categories[rarer]
    return {"class": name, "probability": float(odds[rarer] / odds.sum())}
