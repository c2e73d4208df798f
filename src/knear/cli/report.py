"""Hands a fit to the HTML report, which knows nothing of tables."""

from pathlib import Path
from typing import Any

import numpy as np

from knear import plot
from knear.archive import replacing
from knear.cli.scores import score_text, twins_text
from knear.plot.scores import Curve
from knear.tables.training import Fit


def write_report(fit: Fit, path: Path) -> None:
    data, setting, curve = fit.model.data, fit.model.setting, fit.tuned.curve
    regression = data.task == "regression"

    def labelled(targets: Any) -> Any:
        return targets if regression else np.array(data.target.categories)[targets]

    curves = [
        Curve(curve.ks, scores, errors, f"{weights} weights")
        for weights, scores, errors in zip(
            curve.weightings, curve.scores.T, curve.errors.T, strict=True
        )
    ]
    curves.insert(0, curves.pop(curve.weightings.index(setting.weights)))
    page = plot.report(
        title=f"{data.task.capitalize()} of {data.target.name}",
        facts={
            "Held-out score": score_text(fit.summary),
            **({"Twins": twins} if (twins := twins_text(fit.summary)) else {}),
            "Rows": f"{len(data.rows):,}",
            "k": setting.k,
            "p": f"{setting.p:g}",
            "Weights": setting.weights,
            "Scaling": setting.scaling,
        },
        used=fit.summary["kinds"],
        dropped=fit.summary["dropped"],
        curves=curves,
        score="R²" if regression else "accuracy",
        actual=labelled(data.targets[fit.tuned.held_out]),
        predicted=labelled(fit.tuned.predictions),
        columns={
            feature.name: values
            for feature, values in zip(data.features, data.values.T, strict=True)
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
