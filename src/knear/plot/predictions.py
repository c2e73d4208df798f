"""What a model predicts everywhere: decision regions, and regression curves and surfaces."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, to_rgb
from numpy.typing import ArrayLike, NDArray

from knear.learn import Classifier, Regressor
from knear.learn.tuning import usable
from knear.plot import style
from knear.plot.classes import ClassDots
from knear.plot.grid import PixelGrid

Ks = int | Sequence[int]
Panels = Axes | Sequence[Axes] | None


def regions(
    points: ArrayLike, labels: ArrayLike, k: Ks = (1, 5, 15), ax: Panels = None, **options: Any
) -> list[Axes]:
    """Draw the class that each place in the plane is given, in one panel for each k.

    Parameters
    ----------
    points : array-like of shape (n, 2)
        The training points.
    labels : array-like of shape (n,)
        The class of each.
    k : int or sequence of int, default=(1, 5, 15)
        A panel is drawn for each. One above the number of points is left out.
    ax : matplotlib Axes or a sequence of them, optional
        One for each k. By default, a new pyplot figure.
    **options
        `weights` and `ties`, as in the estimators; those of `Index`, such as `p`; `standardise`,
        to give the columns equal spread; their `names`; and `resolution`, the pixels along a side.

    Returns
    -------
    list of matplotlib Axes
        The panels drawn.

    Examples
    --------
    >>> panels = regions([(0, 0), (1, 1), (2, 0)], ["a", "b", "a"], k=(1, 3), resolution=50)
    >>> [panel.get_title("left") for panel in panels]
    ['k = 1', 'k = 3']
    """
    grid = _grid(points, options)
    if grid.points.shape[1] != 2:
        raise ValueError("decision regions need points with two columns")
    dots = ClassDots(grid.points, _one_each(labels, grid))
    ks, panels = _panels(k, len(grid.points), ax)
    paint_regions(panels, grid, grid.sweep(Classifier, dots.codes, ks, **options), dots)
    return list(panels)


def paint_regions(
    panels: Mapping[Axes, str], grid: PixelGrid, images: Iterable[Any], dots: ClassDots
) -> None:
    """Each panel has its heading, and an image of class codes."""
    tints = np.vstack([0.75 + 0.25 * dots.colours, to_rgb(style.MUTED)])  # the last for borders
    tints = np.round(255 * tints).astype(np.uint8)
    _frame(panels, grid, grid.names[1], *dots.notes, style.strays_note(grid.in_view))
    for panel, winners in zip(panels, images, strict=True):
        border = np.diff(winners, axis=0, prepend=winners[:1]) != 0
        border |= np.diff(winners, axis=1, prepend=winners[:, :1]) != 0
        _paint(panel, grid, tints[np.where(border, -1, winners)])
        dots.draw(panel)
    dots.draw_key(panel)


def regression(
    points: ArrayLike,
    targets: ArrayLike,
    k: Ks = (1, 5, 15),
    ax: Panels = None,
    *,
    target: str | None = None,
    **options: Any,
) -> list[Axes]:
    """Draw the prediction as a curve over one column or a surface over two, a panel for each k.

    Parameters
    ----------
    points : array-like of shape (n,) or (n, 2)
        The training points.
    targets : array-like of shape (n,)
        The value of each.
    k : int or sequence of int, default=(1, 5, 15)
        A panel is drawn for each. One above the number of points is left out.
    ax : matplotlib Axes or a sequence of them, optional
        One for each k. By default, a new pyplot figure.
    target : str, optional
        The name of what is predicted. By default, that of a series.
    **options
        `weights` and `ties`, as in the estimators; those of `Index`, such as `p`; `standardise`,
        to give the columns equal spread; their `names`; and `resolution`, the pixels along a side.

    Returns
    -------
    list of matplotlib Axes
        The panels drawn.

    Examples
    --------
    >>> [panel] = regression([0, 1, 2, 3], [0, 10, 20, 60], k=2, resolution=4)
    >>> panel.lines[0].get_ydata().tolist()
    [5.0, 15.0, 15.0, 40.0]
    """
    target = target or getattr(targets, "name", None) or "target"
    grid = _grid(points, options)
    values = _one_each(targets, grid).astype(float)
    if not np.isfinite(values).all():
        raise ValueError("targets must be finite numbers")
    ks, panels = _panels(k, len(values), ax)
    paint_values(panels, grid, grid.sweep(Regressor, values, ks, **options), values, target)
    return list(panels)


def paint_values(
    panels: Mapping[Axes, str],
    grid: PixelGrid,
    images: Iterable[Any],
    values: NDArray[Any],
    target: str,
) -> None:
    """Each panel has its heading, and an image or a line of predictions."""
    rows, note = style.sample(len(values))
    look, is_curve = style.dots(len(rows)), len(grid.names) == 1
    is_usual = style.in_bulk(values[:, None])
    low, high = values[is_usual].min(), values[is_usual].max()
    strays = style.strays_note(grid.in_view & (is_usual | (not is_curve)))
    _frame(panels, grid, target if is_curve else grid.names[1], note, strays)
    scale: dict[str, Any] = {"cmap": "viridis", "norm": Normalize(low, high)}
    for panel, means in zip(panels, images, strict=True):
        if is_curve:
            panel.scatter(grid.points[rows], values[rows], c=style.SKY, ec="white", **look)
            panel.plot(grid.ticks[0], means, color=style.VERMILION, lw=1.6)
            if not is_usual.all():
                panel.set_ylim(low - (high - low) / 20, high + (high - low) / 20)
        else:
            _paint(panel, grid, means, **scale)
            x, y = grid.points[rows].T
            panel.scatter(x, y, c=values[rows], ec=style.INK, **scale, **look)
    if not is_curve:
        beyond = (values.min() < low) + 2 * int(values.max() > high)
        is_below = style.is_phone(panel)
        bar = panel.figure.colorbar(
            panel.images[-1],
            ax=panel,
            aspect=25,
            location="bottom" if is_below else "right",
            extend=("neither", "min", "max", "both")[beyond],
            format=style.FullNumbers(),
        )
        style.label(style.axes(bar.ax), *((target, "") if is_below else ("", target)))


def _grid(points: ArrayLike, options: dict[str, Any]) -> PixelGrid:
    """Takes its own options out, and leaves those of the model."""
    return PixelGrid(points, options.pop("names", None), options.pop("resolution", 500))


def _one_each(targets: ArrayLike, grid: PixelGrid) -> NDArray[Any]:
    if np.shape(targets) != (len(grid.points),):
        raise ValueError(f"{len(grid.points)} points need as many targets, not {np.shape(targets)}")
    return np.asarray(targets)


def _panels(k: Ks, rows: int, ax: Panels) -> tuple[list[int], dict[Axes, str]]:
    """The k that can be drawn, and the axes and heading of each."""
    asked = np.ravel(k).tolist()
    ks = usable(asked, rows)
    if ax is None:
        panels = style.row_of_axes(len(ks), (3.5 * len(ks) + 1.5, 3.7))
    elif len(panels := np.ravel(np.array(ax)).tolist()) == len(asked):
        for panel, each in zip(panels, asked, strict=True):
            if each not in ks:
                style.title(panel, f"k = {each}", f"Left out: there are {rows:,} points")
                panel.set_axis_off()
        panels = [panel for panel, each in zip(panels, asked, strict=True) if each in ks]
    elif len(panels) != len(ks):
        raise ValueError(f"ax must hold one axes for each k: {len(asked)}, not {len(panels)}")
    return ks, {panel: f"k = {each}" for panel, each in zip(panels, ks, strict=True)}


def _frame(panels: Mapping[Axes, str], grid: PixelGrid, up: str, *notes: str) -> None:
    for number, (panel, heading) in enumerate(panels.items()):
        style.axes(panel).set(**dict(zip(("xlim", "ylim"), grid.box.T, strict=False)))
        style.label(panel, grid.names[0], "" if number else up)
        style.title(panel, heading, *notes)


def _paint(ax: Axes, grid: PixelGrid, image: Any, **scale: Any) -> None:
    (left, bottom), (right, top) = grid.box
    ax.imshow(image, extent=(left, right, bottom, top), origin="lower", aspect="auto", **scale)
