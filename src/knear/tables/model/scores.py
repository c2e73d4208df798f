"""How well predictions match the truth."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from knear import learn
from knear.tables.io.base import BaseTable
from knear.tables.model.fitted import Model, Track
from knear.tables.schema.categories import Lookup, find_categories
from knear.tables.schema.cells import Codes
from knear.tables.schema.missing import with_markers
from knear.tables.schema.reader import Reader
from knear.tables.schema.selection import rows_with_target
from knear.tables.wording import listing


def score(
    predictions: NDArray[Any], truth: NDArray[Any], groups: Any = None
) -> tuple[float, float]:
    """Accuracy or R², and its standard error."""
    found, error = learn.score(predictions, truth, groups)
    return float(found), float(error)


def headline(
    model: Model, predictions: NDArray[Any], truth: Any, groups: Any = None
) -> dict[str, Any]:
    """The score and its standard error, beside that of the training rows' mean or majority."""
    seen: Any = model.data.targets
    by_r2 = model.data.task == "regression"
    guesses = np.full(len(truth), np.sort(seen).mean() if by_r2 else np.bincount(seen).argmax())
    found, error = score(predictions, truth, groups)
    return {
        "metric": "r2" if by_r2 else "accuracy",
        "score": found,
        "error": error,
        "baseline": score(guesses, truth)[0],
    }


def evaluate(model: Model, table: BaseTable, track: Track = iter) -> dict[str, Any]:
    """The scores on those rows of a table that have a target."""
    target, rows = model.data.target, range(table.size)
    [column] = model.schema.locate(table, [target.name])
    if target.kind == "category":
        [cells], markers = table.texts([column], rows), with_markers(table, column, target).missing
        learnt, found = Lookup(target.categories, markers), find_categories(cells, markers)
        classes = [*target.categories, *(name for name in found if not learnt.place(name) >= 0)]
        truth = learnt.places(cells)
        truth = np.where(truth >= 0, truth, Lookup(classes, markers).places(cells))
        if not (learnt.places(cells) >= 0).any() and np.count_nonzero(truth >= 0) > 1:
            knows = listing(sorted(target.categories), 5)
            complaint = f"is new to the model, as is every class here; it knows {knows}"
            table.refuse(truth >= 0, rows, column, complaint)
    else:
        truth = Reader(table, {column: target}).values(rows)[:, 0]
    known = rows_with_target(table, target.name, truth)
    if not len(known):
        raise ValueError(f"{table.title} has no row with a {target.name!r} to compare")
    predictions = np.concatenate([each["prediction"] for _, each in model.answers(table, track)])
    predictions, truth = predictions[known], truth[known].astype(predictions.dtype)
    scores = headline(model, predictions, truth)
    result = {"task": model.data.task, "rows": len(truth), scores["metric"]: scores["score"]}
    result |= scores
    if target.kind == "category":
        return result | _by_class(predictions, truth.astype(np.int64), classes)
    misses = abs(predictions - truth)
    rmse = np.hypot.reduce(misses) / np.sqrt(len(misses))  # squares may overflow
    return result | {"rmse": float(rmse), "mae": float(misses.mean())}


def _by_class(predictions: Codes, truth: Codes, classes: Sequence[str]) -> dict[str, Any]:
    """A precision or recall that no row bears on is None."""
    pairs, counts = np.unique(truth * len(classes) + predictions, return_counts=True)
    confusion: dict[str, dict[str, int]] = {name: {} for name in sorted(classes)}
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
            for name, right, claimed, rows in sorted(zip(classes, *tallies, strict=True))
        },
        "confusion": confusion,
    }
