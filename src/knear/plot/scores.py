"""The validation curve: cross-validated scores against k."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from knear.numerals import readable
from knear.plot import style

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


class Curve(NamedTuple):
    """The cross-validated scores of one setting, for `validation_curve` and `report`.

    Parameters
    ----------
    k, scores : array-like of shape (n,)
        The numbers of neighbours that were tried, and the score of each.
    errors : array-like of shape (n,), optional
        The standard error of each score.
    name : str, default=""
        The setting, as the legend should show it.

    Examples
    --------
    >>> Curve([1, 3, 5], [0.8, 0.9, 0.85], name="p = 1").scores
    [0.8, 0.9, 0.85]
    """

    k: ArrayLike
    scores: ArrayLike
    errors: ArrayLike | None = None
    name: str = ""


def validation_curve(
    tuned: "BaseEstimator | Sequence[Curve]",
    ax: Axes | None = None,
    *,
    k: int | None = None,
    score: str = "score",
) -> Axes:
    """Draw the cross-validated score against k, with an error band and the chosen k.

    Parameters
    ----------
    tuned : fitted estimator, or sequence of Curve
        A `KNeighborsClassifierCV`, `KNeighborsRegressorCV` or `GridSearchCV`. Of curves, the
        chosen one comes first.
    ax : matplotlib Axes, optional
        Where to draw. By default, a new pyplot figure.
    k : int, optional
        The k to mark. By default the estimator's choice, or else the one that scores highest.
    score : str, default="score"
        The name of what the scores measure.

    Returns
    -------
    matplotlib Axes
        The axes drawn on.

    Examples
    --------
    >>> validation_curve([Curve([1, 3, 5], [0.8, 0.9, 0.85])]).texts[0].get_text()
    'k = 3: 0.9'
    """
    if not isinstance(tuned, Sequence):
        model: Any = tuned
        tuned, k = _curves_of(model), k or _k_of(model.best_params_)
    chosen, *others = (Curve(*curve) for curve in tuned)
    ks, scores = np.asarray(chosen.k), np.asarray(chosen.scores, float)
    if k is not None and k not in ks:
        raise ValueError(f"k must be one of the first curve's, not {k!r}")
    best = int(np.nanargmax(scores)) if k is None else ks.tolist().index(k)
    ax = style.axes(ax, (7, 4))
    dot_size = 3.5 if len(ks) <= 60 else 0
    ax.plot(ks, scores, "o-", color=style.BLUE, ms=dot_size, label=chosen.name or score, zorder=3)
    if chosen.errors is not None:
        band = np.subtract(scores, chosen.errors), np.add(scores, chosen.errors)
        ax.fill_between(ks, *band, color=style.BLUE, alpha=0.15, lw=0, label="± 1 standard error")
    styled = zip(others, (style.GREEN, style.PURPLE, style.ORANGE), ("--", "-.", ":"), strict=False)
    for curve, colour, dashes in styled:
        ax.plot(curve.k, curve.scores, dashes, color=colour, lw=1.3, label=curve.name)
    ax.axvline(ks[best], color=style.VERMILION, lw=1, zorder=1)
    ax.plot(ks[best], scores[best], "o", ms=8, color=style.VERMILION, zorder=4)
    doubles = len(ks) > 3 and (ks[1:-1] >= 2 * ks[:-2]).all()  # the last may be all that there are
    middle = np.sqrt(ks.min() * ks.max()) if doubles else (ks.min() + ks.max()) / 2
    side = 1 if ks[best] <= middle else -1
    mark = ax.annotate(
        f"k = {ks[best]}: {readable(scores[best])}",
        (ks[best], 1),
        (5 * side, -5),
        xycoords=("data", "axes fraction"),
        textcoords="offset points",
    )
    mark.set(color=style.VERMILION, weight="bold", va="top", ha="left" if side > 0 else "right")
    ax.margins(y=0.14)
    if doubles:
        ax.set_xscale("log", base=2)
        ax.xaxis.set_major_formatter("{x:.0f}")
    else:
        bins = 5 if style.is_phone(ax) else 10
        ticks = MaxNLocator(bins, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10])
        ax.xaxis.set_major_locator(ticks)
    ax.grid(axis="y", color=style.FAINT, alpha=0.4, lw=0.6)
    style.key(ax, *ax.get_legend_handles_labels())
    style.label(ax, "k, the number of neighbours", score)
    note = f"The best 4 of {len(tuned)} settings" if len(tuned) > 4 else ""
    style.title(ax, "Validation curve", note)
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
    return sorted(curves, key=lambda c: (c.name != name_of(model.best_params_), -np.max(c.scores)))
