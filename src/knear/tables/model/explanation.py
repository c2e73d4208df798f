"""The training rows behind a prediction, in the table's own units."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np

from knear import learn
from knear.arrays import Floats
from knear.tables.model.predictor import Predictor
from knear.tables.schema.features import Feature, by_feature, gaps


def explain(predictor: Predictor, values: Floats, row: int) -> dict[str, Any]:
    """For the (1, values) array of one `row`. Rows count from 1, in both tables."""
    data, distance, (k, _, weights, _) = predictor.rows.data, predictor.distance, predictor.setting
    why = learn.explain(predictor.learner, distance.embed(values)[0], k, weights)
    order = np.lexsort((data.rows[why.rows], why.distances))
    rows, votes = why.rows[order], why.vote_shares[order]
    if (factors := predictor.class_factors) is not None:
        votes = votes * factors[data.targets[rows].astype(np.int64)]
        votes /= votes.sum()
    names = [feature.name for feature in data.features]
    terms = distance.terms(values, data.values[rows])
    shares = terms / np.where(terms.any(axis=1), terms.sum(axis=1), 1)[:, None]

    def by_name(amounts: Floats) -> dict[str, float]:
        return dict(zip(names, amounts.tolist(), strict=True))

    def outcome(target: Any) -> str | float:
        return data.target.text(target) if predictor.classes else float(target)

    asked, *others = _described(data.features, np.vstack([values, data.values[rows]]))
    neighbours: list[dict[str, Any]] = [
        {"row": int(data.rows[at]) + 1, "target": outcome(data.targets[at])}
        | {"distance": float(gap), "vote": float(vote), **cells, "shares": by_name(share)}
        for at, gap, vote, cells, share in zip(
            rows, why.distances[order], votes, others, shares, strict=True
        )
    ]
    [prediction], [trust], _ = predictor.answer(values)
    result = {"row": row, "prediction": outcome(prediction), **asked}
    if predictor.classes:
        totals = np.bincount(data.targets[rows], votes)
        ranked = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals)]
        result["votes"] = {outcome(code): float(totals[code]) for code in ranked}
    else:
        adjustments = distance.adjustments(values, data.values[rows])
        result["unadjusted"] = float(votes @ data.targets[rows])
        result["adjustments"] = by_name(votes @ adjustments)
        for each, own in zip(neighbours, adjustments, strict=True):
            each |= {"adjustments": by_name(own), "adjusted": each["target"] + float(own.sum())}
    return result | {
        "far": bool(trust < 1),
        "shares": by_name(shares.sum(axis=0) / max(1, shares.sum())),
        "neighbours": neighbours,
    }


def _described(features: Sequence[Feature], values: Floats) -> list[dict[str, Any]]:
    """Each row's cells as text, and the names of those that were missing."""
    names = [feature.name for feature in features]
    columns = [map(each.text, own.tolist()) for each, own in by_feature(features, values)]
    return [
        {"values": dict(zip(names, texts, strict=True)), "filled": list(compress(names, is_gap))}
        for is_gap, *texts in zip(gaps(features, values).tolist(), *columns, strict=True)
    ]
