"""A table with a model's answers beside its own columns."""

from typing import Any

import numpy as np

from knear.tables import limits
from knear.tables.io.result import Result
from knear.tables.io.table import Table
from knear.tables.model.fitted import TableModel
from knear.tables.schema.known import Track


def with_predictions(
    model: TableModel,
    table: Table,
    probabilities: bool = False,
    level: float | None = None,
    track: Track = iter,
) -> Result:
    """`level` is that of the intervals, if any are wanted."""
    classes = model.data.target.categories
    added, detail = (["confidence"], "confidence") if classes else ([], "")
    if probabilities:
        model.require("classification", "--probabilities")
        added += [f"probability_{classes[code]}" for code in model.class_order]
        detail = "probabilities"
    if level is not None:
        model.require("regression", "--interval")
        model.predictor.calibration.half_widths(np.empty(0), level)  # refuses before the work
        added, detail = ["lower", "upper"], "spreads"
    added = ["prediction", *added]
    limits.check(len(table.names) + len(added), limits.COLUMNS, "columns to write")
    result = Result([table], added)
    label, parameters = (
        ("$classes[a0 + 1] AS label", {"classes": classes}) if classes else ("a0", {})
    )
    cells = ", ".join([label, *(f"a{place}" for place in range(1, len(added)))])
    for rows, answers in model.answers(table, detail, track):
        predictions, _, details = answers
        more: Any = [details] if classes else []
        if probabilities:
            more = [details[np.arange(len(rows)), predictions], *details.T[model.class_order]]
        elif level is not None:
            more = model.intervals(answers, level).T.copy()
        arrays = {f"a{place}": column for place, column in enumerate([predictions, *more])}
        own = table.grid.view("l", rows)
        query = f"SELECT COLUMNS('^l\\d'), {cells} FROM {own} POSITIONAL JOIN chunk"
        result.store.append(result.table, arrays, query, **parameters)
    if (renamed := result.names[len(table.names) :]) != added:
        table.note(f"the new columns are {', '.join(renamed)}, to keep clear of its own")
    return result
