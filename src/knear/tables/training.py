"""From a table to a tuned model, with an account of how it was made."""

from typing import Any, NamedTuple

import numpy as np

from knear import learn
from knear.tables.dataset import Roles, gather, read_groups
from knear.tables.model import Model, Track
from knear.tables.scores import headline
from knear.tables.table import Table
from knear.tables.tuning import Grid, Tuned, has_twin, tune


class Fit(NamedTuple):
    model: Model
    tuned: Tuned
    summary: dict[str, Any]  # as `knear fit --json` prints it


def fit(table: Table, roles: Roles, grid: Grid, track: Track = iter, device: str = "cpu") -> Fit:
    data, dropped = gather(table, roles)
    groups = read_groups(table, roles.group, data.rows) if roles.group else None
    tuned = tune(data, groups, grid, track, device)
    model = Model(
        data.calibrated(tuned.setting.scaling), tuned.setting, table.names, table.has_header, device
    )

    held = tuned.held_out
    truth, twins = data.targets[held], has_twin(data)
    alone, score_alone = ~twins[held], None
    if twins.any() and alone.any():
        score_alone = float(learn.score(tuned.predictions[alone], truth[alone])[0])
    names, gaps = [feature.name for feature in data.features], np.isnan(data.values).sum(axis=0)
    summary = {
        "task": data.task,
        "target": data.target.name,
        "classes": list(data.target.categories),
        "rows": len(data.rows),
        "features": names,
        "kinds": {feature.name: feature.kind for feature in data.features},
        "missing": {name: int(count) for name, count in zip(names, gaps, strict=True) if count},
        "dropped": dropped,
        **tuned.setting.as_json(),
        **headline(model, tuned.predictions, truth, None if groups is None else groups[held]),
        "folds": tuned.folds,
        "held_out": len(held),
        "twins": int(twins.sum()),
        "score_without_twins": score_alone,
    }
    return Fit(model, tuned, summary)
