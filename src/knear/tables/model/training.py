"""From a table to a tuned model, with a score from rows that had no part in the tuning."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from knear.arrays import Flags, Floats, Ids
from knear.search.compile_policy import expect_work
from knear.tables.io.base import BaseTable
from knear.tables.model import copies
from knear.tables.model.evaluation import Checked, checked, headline
from knear.tables.model.fitted import Model
from knear.tables.model.objectives import OBJECTIVES, USUAL, scored
from knear.tables.model.predictor import MOST_LEFT_OUT, Predictor
from knear.tables.model.roles import (
    Design,
    determining,
    extreme_row,
    has_future,
    repeating_id,
    with_roles,
)
from knear.tables.model.training_set import TrainingSet, latest
from knear.tables.model.tuning import LEARNED, Pins, Tuned, most_k, require_k, tune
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
    model: Model
    tuned: Tuned
    held_out: Checked
    summary: dict[str, Any]  # as `knear fit --json` prints it


def fit(
    table: BaseTable,
    roles: Roles,
    design: Design,
    pins: Pins,
    track: Track = iter,
    device: str = "cpu",
    checks_doubt: bool = False,
) -> Fit:
    """With `checks_doubt`, the held-out rows also get their confidence or intervals."""
    if design.weight:
        roles = roles._replace(ignore=[*roles.ignore, design.weight])
    data, dropped = gather(table, roles)
    if group := inferred_group(table, roles, design, data.repeating_ids):
        data, dropped = gather(table, roles := roles._replace(group=group))
    if design.weight and (name := table.names[table.column(design.weight)]) in dropped:
        dropped[name] = "weighs the rows"
    prepared = prepare(table, TrainingSet(data), roles, design, pins, dropped)
    tuned, held_out, summary = summarise(prepared, pins, track, device, None, checks_doubt)
    return Fit(Model.of(tuned.predictor, table.names, table.has_header), tuned, held_out, summary)


def inferred_group(
    table: BaseTable, roles: Roles, design: Design, found: Sequence[str]
) -> str | None:
    if roles.group or design.time or not design.infers_groups:
        return None
    if name := repeating_id(table, roles, found):
        undo = table.advice("--no-group", "group=False")
        table.note(f"{name!r} repeats, so its rows are held out together ({undo} overrides)")
    return name


def prepare(
    table: BaseTable,
    given: TrainingSet,
    roles: Roles,
    design: Design,
    pins: Pins,
    dropped: dict[str, str],
) -> Prepared:
    """The rows in an order of their own, with those that were pasted again counted once."""
    data = given.data
    _check(table, pins, data.task)
    rows = with_roles(table, given, roles.group, design)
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
    named = {"group": roles.group, "time": design.time, "weight": design.weight}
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
    checks_doubt: bool = False,
) -> tuple[Tuned, Checked, dict[str, Any]]:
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

    def run(split: tuple[Flags, Flags | None]) -> Tuned | Checked:
        seen, held = split
        tuned = tune(rows.take(np.flatnonzero(seen)), pins, device, 1 if is_small else workers)
        if held is None:
            return tuned
        return checked(tuned.predictor, rows.take(np.flatnonzero(held)), objective, checks_doubt)

    with ThreadPoolExecutor(useful(workers, len(splits) * rows.size / _ROWS_A_THREAD)) as pool:
        results = (pool.map if is_small else map)(run, splits)
        *parts, tuned = (result for _, result in zip(track(splits), results, strict=True))
    checks = [part for part in parts if isinstance(part, Checked)]
    assert isinstance(tuned, Tuned)
    predictor, held_out = (
        tuned.predictor,
        Checked.joined(checks[: len(folds)], tuned.predictor.rarer),
    )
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
        outcomes = checks[-1].outcomes
        summary["later"] = {"by": date, "rows": len(outcomes.truth)} | scored(
            objective, outcomes
        )._asdict()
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
