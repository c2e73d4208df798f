"""Hands a fit to the sections of the HTML report, which know nothing of tables."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from knear.archive import replacing
from knear.arrays import Floats
from knear.cli.explain import neighbour_table, verdict
from knear.cli.scores import account, missing_text, task_text
from knear.learn import Scores
from knear.plot.grid import PixelGrid
from knear.plot.reporting import sections
from knear.plot.reporting.pair import can_be_drawn
from knear.plot.scores import Curve
from knear.slicing import batches
from knear.tables import spelling
from knear.tables.model.explanation import explain
from knear.tables.model.objectives import OBJECTIVES
from knear.tables.model.predictor import Predictor
from knear.tables.model.training import Fit
from knear.tables.model.tuning import LEARNED, Pins
from knear.tables.schema.dataset import Dataset
from knear.tables.schema.features import by_feature, slices

_RESOLUTION = 150  # each pixel is a prediction by the whole model
_MOST_VALUES = 1 << 22  # in the made-up rows that are held at once
_MOST_COLUMNS, _MOST_NEIGHBOURS = 5, 6


def write_report(fit: Fit, pins: Pins, notes: Sequence[str], path: Path) -> None:
    predictor, summary, (outcomes, claims) = fit.model.predictor, fit.summary, fit.held_out
    data, objective = predictor.rows.data, OBJECTIVES[summary["metric"]]
    truth, predictions = _labelled(data, outcomes.truth), _labelled(data, outcomes.predictions)
    lines = {"Task": task_text(summary), "Missing": missing_text(summary), **account(summary)}
    del lines["Importance"]  # it has a section
    typical, importance = _typical_row(data), summary["importance"]
    page = sections.page(
        f"{data.task.capitalize()} of {data.target.name}",
        sections.facts(
            [*(line for line in lines.items() if line[1]), *(("Note", note) for note in notes)]
        ),
        sections.columns(summary["kinds"], summary["dropped"]),
        sections.importance(importance),
        sections.choice(
            _why_chosen(predictor, pins, objective.title),
            _curves(fit.tuned.curve(), predictor.setting.weights) if fit.tuned.curve else [],
            predictor.setting.k,
            objective.title + ", lower is better" * objective.is_loss,
        ),
        sections.errors(truth, predictions, data.target.name, not predictor.classes),
        sections.confidence(claims, truth == predictions)
        if predictor.classes
        else sections.intervals(claims),
        _over_two_columns(predictor, typical, importance),
        _example(predictor, typical, importance),
    )
    with replacing(path) as draft:
        draft.write_text(page, "utf-8")


def _labelled(data: Dataset, targets: Any) -> Any:
    return np.array(data.target.categories)[targets] if data.target.categories else targets


def _why_chosen(predictor: Predictor, pins: Pins, score: str) -> str:
    given = [name for name in ("k", "p", "weights", "scaling") if getattr(pins, name) is not None]
    reason = f"The command fixed {_and(given)}. " * bool(given)
    if pins.learns:
        reason += (
            "A distance learned from the table predicted better than a plain one."
            if predictor.setting.scaling == LEARNED
            else "A plain distance over the columns' ranges predicted better than a learned one."
        )
        if pins.k is None:
            loss = {"mae": "absolute error", "log-loss": "log loss"}.get(pins.objective or "")
            reason += (
                f" On rows that were left out of the vote, k = {predictor.setting.k} was the "
                f"smallest k tried that came close to the least {loss or 'squared error'}. The "
                "curve keeps that k's weights throughout, so its best point may lie elsewhere."
            )
    elif tuned := [name for name in ("k", "p", "weights", "scaling") if name not in given]:
        reason += (
            f"Of all that was tried for {_and(tuned)}, this setting had the best {score} on rows "
            "that were left out of the vote."
        )
    return reason.strip()


def _and(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _curves(table: Scores, chosen: str) -> list[Curve]:
    """One for each weighting, the chosen one first."""
    columns = zip(table.weightings, table.scores.T, table.errors.T, strict=True)
    return [
        Curve(table.ks, scores, errors if errors.any() else None, f"{name} weights")
        for name, scores, errors in sorted(columns, key=lambda column: column[0] != chosen)
    ]


def _typical_row(data: Dataset) -> Floats:
    """Each column's median, or its commonest category."""
    row: list[float] = []
    for feature, values in by_feature(data.features, data.values):
        if feature.kind == "category":
            codes, counts = np.unique(values, return_counts=True)
            row.append(codes[counts.argmax()])
        else:
            row += feature.centre or [feature.fill]
    return np.array([row])


def _over_two_columns(
    predictor: Predictor, typical: Floats, importance: dict[str, float]
) -> sections.Section:
    """The model's own predictions, as the typical row moves along its main number columns."""
    data = predictor.rows.data
    numbers = [
        (feature, own.start)
        for feature, own in zip(data.features, slices(data.features), strict=True)
        if feature.kind == "number" and can_be_drawn(data.values[:, own.start])
    ]
    pair = sorted(numbers, key=lambda each: -importance[each[0].name])[:2]
    if len(pair) < (2 if predictor.classes else 1):
        return []
    features, places = map(list, zip(*pair, strict=True))
    known = ~np.isnan(data.values[:, places]).any(axis=1)
    clocks = [spelling.time_text if each.unit == spelling.CLOCK else None for each in features]
    names = [
        f"{each.name} ({each.unit})" if each.unit and not clock else each.name
        for each, clock in zip(features, clocks, strict=True)
    ]
    grid = PixelGrid(data.values[:, places][known], names, _RESOLUTION)
    pixels, parts = grid.pixels.reshape(-1, len(places)), []
    for batch in batches(len(pixels), _MOST_VALUES // typical.size):
        rows = typical.repeat(len(pixels[batch]), axis=0)
        rows[:, places] = pixels[batch]
        parts.append(predictor.predict(rows))
    image = _labelled(data, np.concatenate(parts).reshape(grid.pixels.shape[:-1]))
    share = sum(importance[each.name] for each in features)
    caption = f"What the model predicts over {_and([each.name for each in features])}"
    if len(data.features) > len(features):
        caption += (
            f" ({share:.0%} of the importance), with every other column at its median or "
            "commonest value. The dots are the rows, whose other columns differ, so a dot need "
            "not match the prediction drawn there."
        )
    else:
        caption += ". The dots are the rows."
    target = None if predictor.classes else data.target.name
    targets = _labelled(data, data.targets[known])
    return sections.everywhere(caption, grid, image, targets, target, clocks)


def _example(
    predictor: Predictor, typical: Floats, importance: dict[str, float]
) -> sections.Section:
    """A training row would only find itself."""
    why, target = explain(predictor, typical, 1), predictor.rows.data.target.name
    main = sorted(importance, key=lambda name: -importance[name])[:_MOST_COLUMNS]
    table, footnotes = neighbour_table(why, target, main, _MOST_NEIGHBOURS)
    table[0][0], table[1][0] = "", "this row"
    for cells in table[2 : 2 + min(len(why["neighbours"]), _MOST_NEIGHBOURS)]:
        cells[0] = f"row {cells[0]}"
    which = (
        "This row is made up: each column has its median or commonest value. Below it are its "
        "neighbours, numbered as in the table. knear explain does this for a row of your own."
    )
    if (count := len(why["shares"])) > _MOST_COLUMNS:
        footnotes.append(f"These are the most important of its {count:,} columns.")
    sentences = [line.rstrip(".") + "." for line in verdict(why, f"Its {target}")]
    return sections.example([which, " ".join(sentences)], table, *footnotes)
