"""How well a model's predictions match the truth."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from knear.arrays import Floats, Ids
from knear.slicing import CELLS_IN_CACHE, batches
from knear.tables.io.base import BaseTable
from knear.tables.model.fitted import TableModel
from knear.tables.model.objectives import (
    OBJECTIVES,
    USUAL,
    Outcomes,
    Targets,
    class_totals,
    roc_auc,
    scored,
)
from knear.tables.model.predictor import Predictor
from knear.tables.model.training_set import TrainingSet
from knear.tables.schema.categories import Lookup, find_categories
from knear.tables.schema.known import Track
from knear.tables.schema.missing import with_markers
from knear.tables.schema.reader import Reader
from knear.tables.schema.selection import rows_with_target
from knear.tables.wording import listing

_MOST_PROBABILITIES = 100_000_000  # held at once, for the area under the ROC curve


class HeldOut(NamedTuple):
    """Predictions for rows that the model had not seen."""

    outcomes: Outcomes
    # If asked for, each row's confidence, or the least level at which its interval holds it.
    claims: Floats

    @classmethod
    def joined(cls, parts: Sequence["HeldOut"], rarer: int | None) -> "HeldOut":
        *columns, each_chances, _ = zip(*(part.outcomes for part in parts), strict=True)
        truth, predictions, weights = map(np.concatenate, columns)
        chances = None if each_chances[0] is None else np.concatenate(each_chances)
        outcomes = Outcomes(truth, predictions, weights, chances, rarer)
        return cls(outcomes, np.concatenate([part.claims for part in parts]))


def predict_held_out(
    predictor: Predictor, rows: TrainingSet, objective: str, with_claims: bool
) -> HeldOut:
    values = rows.data.values
    truth: Targets = rows.data.targets
    weights = np.ones(rows.size) if rows.weights is None else rows.weights
    if not (with_claims or objective == "log-loss"):
        return HeldOut(
            Outcomes(truth, predictor.predict(values), weights, None, predictor.rarer), np.empty(0)
        )
    if not predictor.classes:
        predictions, _, spreads = predictor.answer(values, "spreads")
        levels = predictor.calibration.levels(abs(predictions - truth), spreads)
        return HeldOut(Outcomes(truth, predictions, weights), levels)
    detail, chances = "probabilities" if objective == "log-loss" else "confidence", None
    predictions, _, claims = predictor.answer(values, detail)
    if objective == "log-loss":
        chances, claims = (claims[np.arange(rows.size), codes] for codes in (truth, predictions))
    return HeldOut(Outcomes(truth, predictions, weights, chances, predictor.rarer), claims)


def headline(
    predictor: Predictor, objective: str, outcomes: Outcomes, groups: Ids | None = None
) -> dict[str, Any]:
    """The score, beside that of a model that knows only the training rows' targets."""
    truth, seen, mass = outcomes.truth, predictor.rows.data.targets, predictor.rows.mass
    if predictor.classes:
        sizes = predictor.class_sizes
        # To name the common class would give the rare one an F1 of 0, which is too easy to beat.
        guess = sizes.argmax() if objective != "f1" or outcomes.rarer is None else outcomes.rarer
        chances = np.append(sizes / sizes.sum(), 0).take(np.asarray(truth, np.int64), mode="clip")
    else:
        order, chances = seen.argsort(), None
        middle = seen[order[mass[order].cumsum().searchsorted(mass.sum() / 2)]]
        guess = middle if objective == "mae" else seen[order] @ (mass[order] / mass.sum())
    blind = outcomes._replace(predictions=np.full(len(truth), guess), chances=chances)
    found, baseline = scored(objective, outcomes, groups), OBJECTIVES[objective].measure(blind)
    low, high = found.interval
    return {"metric": objective, **found._asdict(), "baseline": baseline} | {
        "beats_baseline": high < baseline if OBJECTIVES[objective].is_loss else low > baseline
    }


def evaluate(model: TableModel, table: BaseTable, track: Track = iter) -> dict[str, Any]:
    """The scores on those rows of a table that have a target."""
    predictor = model.predictor
    task, (truth, classes) = predictor.rows.data.task, _truth(model, table)
    known = rows_with_target(table, name := predictor.rows.data.target.name, truth)
    if not len(known):
        raise ValueError(f"{table.title} has no row with a {name!r} to compare")
    detail = "probabilities" * (0 < predictor.classes * table.size <= _MOST_PROBABILITIES)
    predictions = np.empty(len(known), predictor.rows.data.targets.dtype)
    details = np.empty((len(known), predictor.classes * bool(detail)), order="F")  # read by class
    for rows, answers in model.answers(table, detail, track):
        first, last = known.searchsorted([rows.start, rows.stop])
        predictions[first:last] = answers.predictions[known[first:last] - rows.start]
        for some in batches(last - first, CELLS_IN_CACHE // predictor.classes) if detail else ():
            details[first:last][some] = answers.details[known[first:last][some] - rows.start]
    outcomes = Outcomes(truth[known].astype(predictions.dtype), predictions, np.ones(len(known)))
    scores = headline(predictor, USUAL[task], outcomes)
    result = {"task": task, "rows": len(known), scores["metric"]: scores["score"], **scores}
    if not classes:
        rmse = np.hypot.reduce(predictions - outcomes.truth, initial=0) / np.sqrt(len(known))
        return result | {"rmse": float(rmse), "mae": OBJECTIVES["mae"].measure(outcomes)}

    result["balanced_accuracy"] = OBJECTIVES["balanced-accuracy"].measure(outcomes)
    result |= {"roc_auc": None, "log_loss": None}
    if detail:
        codes = np.asarray(outcomes.truth, np.int64)
        is_learnt = codes < predictor.classes
        chances = details[np.arange(len(codes)), codes * is_learnt] * is_learnt
        result["log_loss"] = OBJECTIVES["log-loss"].measure(outcomes._replace(chances=chances))
        result["roc_auc"] = roc_auc(codes, details)
    return result | _by_class(outcomes, classes)


def _truth(model: TableModel, table: BaseTable) -> tuple[Floats, list[str]]:
    """Each row's target, and the classes, if any: the model's own and then the new ones."""
    target, rows = model.data.target, range(table.size)
    [column] = model.schema.locate(table, [target.name])
    if target.kind != "category":
        return Reader(table, {column: target}).values(rows)[:, 0], []
    [cells], markers = table.texts([column], rows), with_markers(table, column, target).missing
    learnt, found = Lookup(target.categories, markers), find_categories(cells, markers)
    classes = [*target.categories, *(name for name in found if not learnt.place(name) >= 0)]
    truth = learnt.places(cells)
    truth = np.where(truth >= 0, truth, Lookup(classes, markers).places(cells))
    if not (learnt.places(cells) >= 0).any() and np.count_nonzero(truth >= 0) > 1:
        knows = listing(sorted(target.categories), 5)
        complaint = f"is new to the model, as is every class here; it knows {knows}"
        table.refuse(truth >= 0, rows, column, complaint)
    return truth, classes


def _by_class(outcomes: Outcomes, classes: Sequence[str]) -> dict[str, Any]:
    """A precision or recall that no row bears on is None."""
    pairs, counts = np.unique(
        outcomes.truth * len(classes) + outcomes.predictions, return_counts=True
    )
    confusion: dict[str, dict[str, int]] = {name: {} for name in sorted(classes)}
    for actual, predicted, count in zip(*divmod(pairs, len(classes)), counts, strict=True):
        confusion[classes[actual]][classes[predicted]] = int(count)
    tallies = (each.tolist() for each in class_totals(outcomes, len(classes)))
    return {
        "classes": {
            name: {
                "precision": right / claimed if claimed else None,
                "recall": right / rows if rows else None,
                "rows": int(rows),
            }
            for name, right, claimed, rows in sorted(zip(classes, *tallies, strict=False))
        },
        "confusion": confusion,
    }
