"""How well predictions match the truth."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knear import learn
from knear.tables import columns
from knear.tables.columns import Codes, Floats
from knear.tables.model import Model, Track
from knear.tables.table import Table, counted


def headline(
    model: Model, predictions: NDArray[Any], truth: Any, groups: Any = None
) -> dict[str, Any]:
    """The score and its standard error, beside that of the training rows' mean or majority."""
    seen: Any = model.data.targets
    guesses = np.full(
        len(truth), seen.mean() if seen.dtype.kind == "f" else np.bincount(seen).argmax()
    )
    score, error = learn.score(predictions, truth, groups)
    return {
        "metric": "r2" if predictions.dtype.kind == "f" else "accuracy",
        "score": float(score),
        "error": float(error),
        "baseline": float(learn.score(guesses, truth)[0]),
    }


def evaluate(model: Model, table: Table, track: Track = iter) -> dict[str, Any]:
    """The scores on those rows of a table that have a target."""
    target, rows = model.data.target, range(table.size)
    [column] = model.locate(table, [target.name])
    if target.kind == "category":
        cells = columns.texts(table, column, rows)
        found = cells.categories(placeholders=False)
        new = np.isnan(columns.Texts.of(found).lookup(target.categories).values)
        classes = [*target.categories, *(found[i] for i in np.flatnonzero(new))]
        truth = cells.lookup(classes).values
    else:
        truth = columns.values(table, column, target.reader(table, column), rows, "is not a number")
    known = ~np.isnan(truth)
    if not known.any():
        raise ValueError(f"{table.title} has no row with a {target.name!r} to compare")
    if not known.all():
        table.note(f"left out {counted(table.size - known.sum(), 'row')} with no {target.name!r}")
    predictions = np.concatenate([each["prediction"] for _, each in model.answers(table, track)])
    predictions, truth = predictions[known], truth[known].astype(predictions.dtype)
    result = headline(model, predictions, truth)
    result = {
        "task": model.data.task,
        "rows": len(truth),
        result["metric"]: result["score"],
    } | result
    if target.kind == "category":
        return result | _by_class(predictions, truth.astype(np.int64), classes)
    return result | _misses(predictions - truth)


def _by_class(predictions: Codes, truth: Codes, classes: Sequence[str]) -> dict[str, Any]:
    """A precision or recall that no row bears on is None."""
    pairs, counts = np.unique(truth * len(classes) + predictions, return_counts=True)
    confusion: dict[str, dict[str, int]] = {name: {} for name in classes}
    for actual, predicted, count in zip(*divmod(pairs, len(classes)), counts, strict=True):
        confusion[classes[actual]][classes[predicted]] = int(count)
    tallies = (
        np.bincount(codes, minlength=len(classes)).tolist()
        for codes in (truth[truth == predictions], predictions, truth)
    )
    return {
        "classes": {
            name: {
                "precision": right / claimed if claimed else None,
                "recall": right / rows if rows else None,
                "rows": rows,
            }
            for name, right, claimed, rows in zip(classes, *tallies, strict=True)
        },
        "confusion": confusion,
    }


def _misses(residuals: Floats) -> dict[str, float]:
    return {"rmse": float(np.sqrt(np.mean(residuals**2))), "mae": float(np.abs(residuals).mean())}
