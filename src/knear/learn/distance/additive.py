"""An additive model: linear for values, and logistic for classes.

Each feature's line, ramps and levels have a prior variance of their own, which MacKay's evidence
rule learns along with the coefficients. So a feature without an effect shrinks to none.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from knear.arrays import Floats, Ids
from knear.learn.distance.columns import KINDS
from knear.learn.neighbors import Targets, are_values

_STEPS = 4
_POOLING = 5.0  # how many coefficients' worth of say the other features have in each variance
_FIRST_VARIANCES = np.array([1.0, 0.2, 1.0])  # by kind, to be shared among the features
_MOST_CLASSES, _MOST_AXES = 64, 8
_GROUP_FOLDS = 5

Terms = NDArray[np.float32]  # (terms, rows)


class Additive(NamedTuple):
    """With an axis for each direction in which the classes differ most, or one for values."""

    coefficients: Floats  # (terms, axes)
    shifts: Floats  # (features, queries, axes): how a query's effects move if it is not learnt from


def fit_additive(
    terms: Terms,
    features: Ids,
    kinds: Ids,
    targets: Targets,
    mass: Floats,
    queries: int,
    groups: Ids | None,
) -> Additive:
    """The first rows are the `queries`. Values must be standardised. Overwrites `terms`."""
    is_linear, truth = are_values(targets), _outputs(targets)
    outputs, ranks = truth.shape[1], max(1, truth.shape[1] - 1)
    priors, prior_of = np.unique(features * len(KINDS) + kinds, return_inverse=True)
    kind_of = priors % len(KINDS)
    usual = _FIRST_VARIANCES / (features[-1] + 1) * (1 if is_linear else 4 ** min(outputs, 2))
    variances, noise = usual[kind_of], 0.3 if is_linear else 1.0

    mean = mass @ truth / mass.sum()
    start = mean if is_linear else np.log(mean + 1e-9) - (outputs == 1) * np.log1p(1e-9 - mean)
    scores, coefficients = np.tile(start, (len(truth), 1)), np.zeros((len(terms), outputs))
    expected = _expected(scores, is_linear)
    for step in range(_STEPS):
        if not (is_linear and step):
            # One curvature serves all classes, so that one matrix does.
            curvature = mass * (1 if is_linear else (expected * (1 - expected)).max(axis=1) + 1e-4)
            terms -= (terms @ (curvature / curvature.sum()).astype(np.float32))[:, None]
            gram = _gram(terms, curvature)
        ridge = noise / variances[prior_of]
        inverse, errors = np.linalg.inv(gram + np.diag(ridge)), mass[:, None] * (truth - expected)
        change = inverse @ (terms @ errors.astype(np.float32) - ridge[:, None] * coefficients)
        coefficients += change
        scores += terms.T @ change.astype(np.float32) + errors.sum(axis=0) / curvature.sum()
        expected = _expected(scores, is_linear)

        determined = np.bincount(prior_of, (1 - np.diag(inverse) * ridge).clip(0, 1))
        sizes = np.bincount(prior_of, np.square(coefficients).sum(axis=1)) / ranks
        usual = (np.bincount(kind_of, sizes, len(KINDS)) + usual / 2) / (
            np.bincount(kind_of, determined, len(KINDS)) + 1 / 2
        )
        variances = (sizes + _POOLING * usual[kind_of]) / (determined + _POOLING)
        if is_linear:
            free = max(1.0, len(truth) - float(determined.sum()))
            # The floor keeps the ridge above the rounding of the float32 products.
            noise = max(float(mass @ np.square(truth - expected)[:, 0]) / free, 1e-6 * len(truth))

    scores -= scores.mean(axis=0)
    axes = np.linalg.eigh(scores.T @ scores)[1][:, ::-1][:, : min(ranks, _MOST_AXES)]
    errors, asked = mass[:, None] * (truth - expected) @ axes, terms[:, :queries]
    firsts = features.searchsorted(np.arange(features[-1] + 1))
    if groups is None:
        leverage = np.add.reduceat((inverse.astype(np.float32) @ asked) * asked, firsts)
        kept = np.maximum(1 - curvature[:queries] * leverage.sum(axis=0), 0.02)
        return Additive(coefficients @ axes, leverage[..., None] * (-errors[:queries].T / kept).T)

    shifts, folds = np.empty((len(firsts), queries, axes.shape[1])), groups % _GROUP_FOLDS
    for fold in np.unique(folds[:queries]):  # one Newton step away from the fold's rows
        out, own = folds == fold, np.flatnonzero(folds[:queries] == fold)
        rest = _gram(terms[:, ~out], curvature[~out]) + np.diag(ridge)
        for axis, change in enumerate(np.linalg.solve(rest, terms[:, out] @ errors[out]).T):
            shifts[:, own, axis] = np.add.reduceat(asked[:, own] * -change[:, None], firsts)
    return Additive(coefficients @ axes, shifts)


def _outputs(targets: Targets) -> Floats:
    """One column for values or two classes, or else one for each class but the rarest."""
    if are_values(targets):
        return np.asarray(targets[:, None], np.float64)
    classes = np.argsort(-np.bincount(targets), kind="stable")[:_MOST_CLASSES]
    flags = targets[:, None] == classes
    flags[:, -1] |= ~flags.any(axis=1)
    return np.asarray(flags[:, : 1 if len(classes) == 2 else None], np.float64)


def _expected(scores: Floats, is_linear: bool) -> Floats:
    if is_linear:
        return scores.copy()
    if scores.shape[1] == 1:
        return np.asarray((1 + np.tanh(scores / 2)) / 2)
    odds: Floats = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def _gram(terms: Terms, curvature: Floats) -> Floats:
    scaled = terms * np.sqrt(curvature).astype(np.float32)
    return np.asarray(scaled @ scaled.T, np.float64)
