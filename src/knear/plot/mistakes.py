"""Where a model goes wrong: the confusion matrix and the residuals."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike, NDArray

from knear.numerals import readable
from knear.plot import style
from knear.plot.classes import classes_of
from knear.plot.text import as_typed, distinct, width

MOST_CLASSES, LONGEST_NAME = 30, 32


def confusion(actual: ArrayLike, predicted: ArrayLike, ax: Axes | None = None) -> Axes:
    """Draw how often each class was taken for each other, shaded by its share of the actual class.

    Of more than 30 classes, or more than fit, those in the commonest mistakes are drawn.

    Parameters
    ----------
    actual, predicted : array-like of shape (n,)
        Each row's true class, and the prediction for it.
    ax : matplotlib Axes, optional
        Where to draw. By default, a new pyplot figure.

    Returns
    -------
    matplotlib Axes
        The axes drawn on.

    Examples
    --------
    >>> [text.get_text() for text in confusion(["a", "a", "b"], ["a", "b", "b"]).texts]
    ['1', '1', '1']
    """
    classes, codes = classes_of(np.concatenate(_check_pair(actual, predicted)))
    truth, guess = pairs = codes.reshape(2, -1)
    totals = np.bincount(truth, minlength=len(classes))
    mistakes, times = np.unique(pairs[:, truth != guess], axis=1, return_counts=True)
    ranked = [*mistakes.T[np.argsort(-times, kind="stable")].flat, *np.argsort(-totals)]
    ax = style.axes(ax, confusion_size(classes, len(truth)))
    labels = distinct(classes, 11 if style.is_phone(ax) else LONGEST_NAME)
    widest = max(map(width, labels))
    side = min(ax.bbox.size) * 72 / ax.figure.dpi - 3 * widest  # in points
    digits = _ems(np.unique(pairs, axis=1, return_counts=True)[1].max())
    fit = max(2, int(side / (digits * style.SMALLEST_TEXT)))
    shown = sorted(list(dict.fromkeys(ranked))[: min(MOST_CLASSES, fit)])
    counts = np.array(
        [np.bincount(guess[truth == c], minlength=len(classes))[shown] for c in shown]
    )
    shares = counts / np.maximum(totals[shown], 1)[:, None]

    edges = np.arange(len(shown) + 1) - 0.5
    ax.pcolormesh(edges, edges, shares, cmap="Blues", vmin=0, vmax=1.15, ec="white", lw=1)
    ax.set(aspect="equal", ylim=edges[[-1, 0]])
    names, cell = [labels[code] for code in shown], side / len(shown)
    size = np.clip(cell / digits, style.SMALLEST_TEXT, 11)
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.65 else style.INK
        ax.text(column, row, counts[row, column], size=size, color=colour, ha="center", va="center")
    crowded = 5.5 * widest > cell
    slant: Any = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    ax.set_xticks(range(len(names)), names, **slant)
    ax.set_yticks(range(len(names)), names)
    as_typed([*ax.get_xticklabels(), *ax.get_yticklabels()])
    style.label(ax, "predicted", "actual")
    note = f"The {len(shown)} of {len(classes):,} classes in the commonest mistakes"
    heading = f"{np.sum(truth == guess):,} of {len(truth):,} right"
    style.title(ax, heading, note if len(shown) < len(classes) else "")
    return ax


def confusion_size(classes: Any, rows: int) -> tuple[float, float]:
    names = max(map(width, distinct(classes, LONGEST_NAME)))
    cell = 1.3 * _ems(rows // len(classes)) * style.SMALLEST_TEXT / 72
    side = 2.8 + max(cell, 0.22) * min(len(classes), MOST_CLASSES) + 0.065 * names
    return side + 0.5 + 0.015 * names, side


def _ems(count: int) -> float:
    """The side of a cell that holds this count, in font sizes."""
    return max(1.4, 0.62 * len(str(count)) + 0.2)


def residuals(
    actual: ArrayLike, predicted: ArrayLike, ax: Axes | None = None, *, target: str = "target"
) -> Axes:
    """Draw each prediction's error against the prediction. A good model leaves no pattern.

    Parameters
    ----------
    actual, predicted : array-like of shape (n,)
        Each row's true value, and the prediction for it.
    ax : matplotlib Axes, optional
        Where to draw. By default, a new pyplot figure.
    target : str, default="target"
        The name of what is predicted.

    Returns
    -------
    matplotlib Axes
        The axes drawn on.

    Examples
    --------
    >>> residuals([1, 2, 4], [1, 2, 1]).get_title("left")
    'Residuals: root mean square 1.732'
    """
    actual, predicted = (values.astype(float) for values in _check_pair(actual, predicted))
    errors = actual - predicted
    in_view = style.in_bulk(np.column_stack([predicted, actual]))
    rows, note = style.sample(len(errors))
    rows = rows[in_view[rows]]
    ax = style.axes(ax, (7, 4))
    ax.axhline(0, color=style.INK, lw=0.8)
    ax.scatter(
        predicted[rows], errors[rows], c=style.BLUE, alpha=0.55, ec="none", **style.dots(len(rows))
    )
    style.label(ax, f"predicted {target}", "actual − predicted")
    typical = np.hypot.reduce(errors, initial=0) / np.sqrt(len(errors))  # squares may overflow
    style.title(
        ax, f"Residuals: root mean square {readable(typical)}", note, style.strays_note(in_view)
    )
    return ax


def _check_pair(actual: ArrayLike, predicted: ArrayLike) -> tuple[NDArray[Any], NDArray[Any]]:
    actual, predicted = np.asarray(actual), np.asarray(predicted)
    if actual.ndim != 1 or actual.shape != predicted.shape or not len(actual):
        shapes = f"{actual.shape} and {predicted.shape}"
        raise ValueError(f"actual and predicted must be equally long and not empty, not {shapes}")
    return actual, predicted
