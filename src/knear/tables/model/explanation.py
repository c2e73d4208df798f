"""One prediction, told in the training table's own rows and units."""

from typing import Any

import numpy as np

from knear import learn
from knear.arrays import Floats
from knear.index import Index
from knear.tables.io.base import BaseTable
from knear.tables.model.fitted import Model
from knear.tables.schema.features import by_feature, encode
from knear.tables.wording import counted

_GAPS_SAMPLED = 1000
_FAR = 2  # times the gap that 99% of training rows have to their nearest


def explain(model: Model, table: BaseTable, row: int) -> dict[str, Any]:
    """Rows count from 1, in both tables."""
    if not 1 <= row <= table.size:
        raise ValueError(
            f"--row {row} is not in {table.title}, which has {counted(table.size, 'row')}"
        )
    data, setting = model.data, model.setting
    values = model.schema.row(table, row - 1)
    why = learn.explain(model.learner, encode(data.features, values), setting.k, setting.weights)
    starts = np.cumsum([0, *(feature.width for feature in data.features[:-1])])
    shares = np.add.reduceat(np.asarray(why.feature_shares), starts, axis=1)
    names = [feature.name for feature in data.features]

    def outcome(target: Any) -> str | float:
        return data.target.text(target) if data.task == "classification" else float(target)

    def described(values: Floats) -> dict[str, Any]:
        parts = list(by_feature(data.features, values))
        return {
            "values": {each.name: each.text(x) for each, x in parts},
            "filled": [each.name for each, x in parts if np.isnan(x).any() and not each.is_tick],
        }

    neighbours = [
        {"row": int(data.rows[at]) + 1, "target": outcome(data.targets[at])}
        | {"distance": float(distance), "vote": float(vote), **described(data.values[at])}
        | {"shares": dict(zip(names, share.tolist(), strict=True))}
        for at, distance, vote, share in zip(
            why.rows, why.distances, why.vote_shares, shares, strict=True
        )
    ]
    result = {"row": row, "prediction": outcome(why.prediction), **described(values[0])}
    if data.task == "classification":
        votes = np.bincount(why.targets, why.vote_shares)
        ranked = np.argsort(-votes, kind="stable")[: np.count_nonzero(votes)]
        result["votes"] = {outcome(code): float(votes[code]) for code in ranked}
    return result | {
        "far": bool(why.distances[0] > _FAR * _wide_gap(model)),
        "shares": dict(
            zip(names, (shares.sum(axis=0) / max(1, shares.sum())).tolist(), strict=True)
        ),
        "neighbours": neighbours,
    }


def _wide_gap(model: Model) -> float:
    """How far the loneliest 1% of training rows are from their nearest different row."""
    distinct = np.unique(encode(model.data.features, model.data.values), axis=0)
    sample = distinct[:: -(-len(distinct) // _GAPS_SAMPLED)]
    distances, _ = Index(distinct, **model.learner.options).nearest(sample, k=2)
    return float(np.quantile(distances[:, 1], 0.99, method="higher"))  # the first is itself
