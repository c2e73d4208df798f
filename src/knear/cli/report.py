"""Hands a fit to the HTML report, which knows nothing of tables."""

from pathlib import Path
from typing import Any

import numpy as np

from knear import plot
from knear.archive import replacing
from knear.cli.scores import account
from knear.learn import Scores
from knear.plot.scores import Curve
from knear.tables.model.objectives import OBJECTIVES
from knear.tables.model.training import Fit
from knear.tables.schema.features import by_feature


def write_report(fit: Fit, path: Path) -> None:
    data, setting = fit.model.data, fit.model.predictor.setting
    regression = data.task == "regression"

    def labelled(targets: Any) -> Any:
        return targets if regression else np.array(data.target.categories)[targets]

    page = plot.report(
        title=f"{data.task.capitalize()} of {data.target.name}",
        facts={
            "Rows": f"{fit.summary['rows']:,}",
            **{heading: text for heading, text in account(fit.summary).items() if text},
        },
        used=fit.summary["kinds"],
        dropped=fit.summary["dropped"],
        curves=_curves(fit.tuned.curve(), setting.weights) if fit.tuned.curve else [],
        score=OBJECTIVES[fit.summary["metric"]].title,
        actual=labelled(fit.held_out.outcomes.truth),
        predicted=labelled(fit.held_out.outcomes.predictions),
        columns={
            feature.name: values
            for feature, values in by_feature(data.features, data.values)
            if feature.kind == "number"
        },
        targets=labelled(data.targets),
        target=data.target.name,
        regression=regression,
        k=setting.k,
        p=setting.p,
        weights=setting.weights,
    )
    with replacing(path) as draft:
        draft.write_text(page, "utf-8")


def _curves(table: Scores, chosen: str) -> list[Curve]:
    """One for each weighting, the chosen one first."""
    columns = zip(table.weightings, table.scores.T, table.errors.T, strict=True)
    ranked = sorted(columns, key=lambda column: column[0] != chosen)
    return [Curve(table.ks, scores, errors, f"{name} weights") for name, scores, errors in ranked]
