"""From a table to a tuned model, with an account of how it was made."""

from typing import Any, NamedTuple

from knear.tables.io.base import BaseTable
from knear.tables.model.fitted import Model, Track
from knear.tables.model.folds import shuffle
from knear.tables.model.scores import headline, score
from knear.tables.model.tuning import Candidates, Tuned, tune
from knear.tables.schema.features import count_missing
from knear.tables.schema.selection import Roles, gather, read_groups


class Fit(NamedTuple):
    model: Model
    tuned: Tuned
    summary: dict[str, Any]  # as `knear fit --json` prints it


def fit(
    table: BaseTable, roles: Roles, candidates: Candidates, track: Track = iter, device: str = "cpu"
) -> Fit:
    data, dropped = gather(table, roles)
    groups = read_groups(table, roles.group, data.rows) if roles.group else None
    order, twins = shuffle(data, groups)
    tuned = tune(data, order, groups, candidates, track, device)
    data = data._replace(features=tuned.features)
    model = Model(data, tuned.setting, table.names, table.has_header, device)

    held = tuned.held_out
    truth = data.targets[held]
    alone, score_alone = ~twins[held], None
    if twins.any() and alone.any():
        score_alone = score(tuned.predictions[alone], truth[alone])[0]
    names = [feature.name for feature in data.features]
    gaps = count_missing(data.features, data.values)
    summary = {
        "task": data.task,
        "target": data.target.name,
        "classes": sorted(data.target.categories),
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
