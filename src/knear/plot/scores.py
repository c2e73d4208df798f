"""How well a model does: the validation curve, the confusion matrix and the residuals."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from knear.plot import style

MOST_CLASSES = 30


class Curve(NamedTuple):
    """A score for each k, with its standard error if known, under the settings in `name`."""

    k: Any
    scores: Any
    errors: Any = None
    name: str = ""


def validation_curve(
    tuned: Any, ax: Axes | None = None, *, k: int | None = None, score: str = "score"
) -> Axes:
    """Draw the cross-validated score against k, with an error band and the chosen k.

    `tuned` is a fitted `KNeighborsClassifierCV`, `KNeighborsRegressorCV` or `GridSearchCV`, or
    else a list of `Curve`, the chosen one first. `k` is the choice, by default the highest score.

    >>> validation_curve([Curve([1, 3, 5], [0.8, 0.9, 0.85])]).texts[0].get_text()
    'k = 3: 0.9'
    """
    if not isinstance(tuned, Sequence):
        tuned, k = _curves_of(tuned), k or _k_of(tuned.best_params_)
    chosen, *others = (Curve(*curve) for curve in tuned)
    ks, scores = np.asarray(chosen.k), np.asarray(chosen.scores, float)
    best = int(np.nanargmax(scores)) if k is None else ks.tolist().index(k)
    ax = style.axes(ax, (7, 4))
    ax.plot(
        ks,
        scores,
        "o-",
        color=style.BLUE,
        ms=3.5 * (len(ks) <= 60),
        label=chosen.name or score,
        zorder=3,
    )
    if chosen.errors is not None:
        band = scores - chosen.errors, scores + chosen.errors
        ax.fill_between(ks, *band, color=style.BLUE, alpha=0.15, lw=0, label="± 1 standard error")
    rivals = zip(others, (style.GREEN, style.PURPLE, style.ORANGE), ("--", "-.", ":"), strict=False)
    for curve, colour, dashes in rivals:
        ax.plot(curve.k, curve.scores, dashes, color=colour, lw=1.3, label=curve.name)
    ax.axvline(ks[best], color=style.VERMILION, lw=1, zorder=1)
    ax.plot(ks[best], scores[best], "o", ms=8, color=style.VERMILION, zorder=4)
    side = 1 if ks[best] <= (ks.min() + ks.max()) / 2 else -1
    mark = ax.annotate(
        f"k = {ks[best]}: {scores[best]:.4g}",
        (ks[best], 1),
        (5 * side, -5),
        xycoords=("data", "axes fraction"),
        textcoords="offset points",
    )
    mark.set(color=style.VERMILION, weight="bold", va="top", ha="left" if side > 0 else "right")
    ax.margins(y=0.14)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    ax.grid(axis="y", color=style.FAINT, alpha=0.4, lw=0.6)
    style.key(ax, *ax.get_legend_handles_labels())
    style.label(ax, "k, the number of neighbours", score)
    style.title(
        ax, "Validation curve", f"The best 4 of {len(tuned)} settings" if others[3:] else ""
    )
    return ax


def _k_of(setting: dict[str, Any]) -> int:
    for name, value in setting.items():
        if name.endswith("n_neighbors"):  # a pipeline puts its step's name in front
            return int(value)
    raise ValueError("n_neighbors was not among the settings that were tuned")


def _curves_of(model: Any) -> list[Curve]:
    """A curve for each combination of the other settings: the chosen one, then by best score."""
    if not hasattr(model, "cv_results_"):
        raise TypeError(f"{type(model).__name__} has no cv_results_: pass a fitted, tuned model")

    def name_of(setting: dict[str, Any]) -> str:
        rest = (f"{n.split('__')[-1]} = {v}" for n, v in setting.items() if "n_neighbors" not in n)
        return ", ".join(rest)

    results = model.cv_results_
    errors = results.get("sem_test_score")
    if errors is None:
        errors = results["std_test_score"] / np.sqrt(max(1, model.n_splits_ - 1))
    rows = defaultdict(list)
    for setting, *scored in zip(results["params"], results["mean_test_score"], errors, strict=True):
        rows[name_of(setting)].append((_k_of(setting), *scored))
    curves = []
    for name, row in rows.items():
        ks, scores, errors = np.transpose(sorted(row))
        curves.append(Curve(ks.astype(int), scores, errors, name))
    return sorted(curves, key=lambda c: (c.name != name_of(model.best_params_), -c.scores.max()))


def confusion(actual: Any, predicted: Any, ax: Axes | None = None) -> Axes:
    """Draw how often each class was taken for each other, shaded by its share of the actual class.

    Of more than 30 classes, those in the commonest mistakes are drawn.

    >>> [text.get_text() for text in confusion(["a", "a", "b"], ["a", "b", "b"]).texts]
    ['1', '1', '1']
    """
    classes, codes = classes_of(np.concatenate(_paired(actual, predicted)))
    truth, guess = pairs = codes.reshape(2, -1)
    totals = np.bincount(truth, minlength=len(classes))
    mistakes, times = np.unique(pairs[:, truth != guess], axis=1, return_counts=True)
    ranked = [*mistakes.T[np.argsort(-times, kind="stable")].flat, *np.argsort(-totals)]
    shown = sorted(list(dict.fromkeys(ranked))[:MOST_CLASSES])
    counts = np.array(
        [np.bincount(guess[truth == c], minlength=len(classes))[shown] for c in shown]
    )
    shares = counts / np.maximum(totals[shown], 1)[:, None]

    ax = style.axes(ax, confusion_size(classes))
    edges = np.arange(len(shown) + 1) - 0.5
    ax.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1.15, ec="white", lw=1)
    ax.set(aspect="equal", ylim=edges[[-1, 0]])
    names = [style.short(name) for name in classes[shown]]
    widest = max(map(style.columns_wide, names))
    cell = (min(ax.bbox.size) * 72 / ax.figure.dpi - 3 * widest) / len(shown)  # in points
    size = np.clip(cell / (0.62 * len(str(counts.max())) + 0.2), 3, 11)
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.65 else style.INK
        ax.text(column, row, counts[row, column], size=size, color=colour, ha="center", va="center")
    crowded = 5.5 * widest > cell
    slant: Any = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    ax.set_xticks(range(len(names)), names, **slant)
    ax.set_yticks(range(len(names)), names)
    style.as_typed([*ax.get_xticklabels(), *ax.get_yticklabels()])
    style.label(ax, "predicted", "actual")
    note = f"The {len(shown)} of {len(classes):,} classes in the commonest mistakes"
    heading = f"{np.sum(truth == guess):,} of {len(truth):,} right"
    style.title(ax, heading, note if len(shown) < len(classes) else "")
    return ax


def classes_of(labels: Any) -> tuple[Any, Any]:
    """The distinct labels in order, and each label's place among them."""
    try:
        classes, codes = np.unique(labels, return_inverse=True)
    except TypeError as error:
        raise ValueError("labels must be all text or all numbers, with none missing") from error
    if all(isinstance(name, str) and name.isdecimal() for name in classes):  # "9" before "10"
        order = np.argsort([len(name) for name in classes], kind="stable")
        return classes[order], np.argsort(order)[codes]
    return classes, codes


def confusion_size(classes: Any) -> tuple[float, float]:
    names = max(style.columns_wide(style.short(name)) for name in classes)
    side = 2.8 + 0.22 * min(len(classes), MOST_CLASSES) + 0.065 * names
    return side + 0.5 + 0.015 * names, side


def residuals(
    actual: Any, predicted: Any, ax: Axes | None = None, *, target: str = "target"
) -> Axes:
    """Draw each prediction's error against the prediction. A good model leaves no pattern.

    >>> residuals([1, 2, 4], [1, 2, 1]).get_title("left")
    'Residuals: root mean square 1.732'
    """
    actual, predicted = (values.astype(float) for values in _paired(actual, predicted))
    errors = actual - predicted
    rows, note = style.sample(len(errors))
    ax = style.axes(ax, (7, 4))
    ax.axhline(0, color=style.INK, lw=0.8)
    ax.scatter(
        predicted[rows], errors[rows], c=style.BLUE, alpha=0.55, ec="none", **style.dots(len(rows))
    )
    style.label(ax, f"predicted {target}", "actual − predicted")
    style.title(ax, f"Residuals: root mean square {np.sqrt(np.mean(errors**2)):.4g}", note)
    return ax


def _paired(actual: Any, predicted: Any) -> tuple[Any, Any]:
    actual, predicted = np.asarray(actual), np.asarray(predicted)
    if actual.ndim != 1 or actual.shape != predicted.shape or not len(actual):
        shapes = f"{actual.shape} and {predicted.shape}"
        raise ValueError(f"actual and predicted must be equally long and not empty, not {shapes}")
    return actual, predicted
