"""What a model predicts everywhere: decision regions, and regression curves and surfaces."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from numpy.typing import NDArray

from knear.learn import Classifier, Regressor
from knear.plot import style
from knear.plot.grid import Grid
from knear.plot.scores import classes_of

HUES = to_rgba_array(
    [style.BLUE, style.ORANGE, style.GREEN, style.PURPLE, style.SKY, style.VERMILION, style.YELLOW]
)[:, :3]
COLOURS = np.vstack([HUES, 0.55 * HUES, 0.5 + 0.5 * HUES])
SIZES = {
    "o": 1,
    "^": 1.15,
    "s": 0.88,
    "D": 0.88,
    "v": 1.15,
    "P": 1.15,
    "X": 1.15,
}  # of equal weight
OUTLINES = {
    name: (marker := MarkerStyle(name).scaled(size)).get_path().transformed(marker.get_transform())
    for name, size in SIZES.items()
}
MOST_IN_KEY = 14

Ks = int | Sequence[int]
Panels = Axes | Sequence[Axes] | None


def regions(
    points: Any, labels: Any, k: Ks = (1, 5, 15), ax: Panels = None, **options: Any
) -> list[Axes]:
    """Draw the class that each place in the plane is given, in one panel for each k.

    `points` has two columns, and `ax` holds one axes for each k. A k above the number of points is
    left out. The options are `weights`, `ties` and those of `Index`, such as `p`; `standardise`,
    to give the columns equal spread; their `names`; and `resolution`, the pixels along a side.

    >>> panels = regions([(0, 0), (1, 1), (2, 0)], ["a", "b", "a"], k=(1, 3), resolution=50)
    >>> [panel.get_title("left") for panel in panels]
    ['k = 1', 'k = 3']
    """
    grid = Grid(points, k, **options)
    if grid.points.shape[1] != 2:
        raise ValueError("decision regions need points with two columns")
    classes, codes = classes_of(_one_each(labels, grid))
    colours = COLOURS[np.arange(len(classes)) % len(COLOURS)]
    tints = np.vstack([0.75 + 0.25 * colours, to_rgba_array(style.MUTED)[:, :3]])
    tints = np.round(255 * tints).astype(np.uint8)
    rows, note = style.sample(len(codes))
    repeats = np.column_stack([grid.points[rows], codes[rows]])  # would only shrink the dots
    rows = rows[np.sort(np.unique(repeats, axis=0, return_index=True)[1])]
    (x, y), look = grid.points[rows].T, style.dots(len(rows))
    shapes = (
        "".join(SIZES) if not look["rasterized"] else "o"
    )  # they tell classes apart where colour cannot
    markers = [shapes[(c + c // len(HUES)) % len(shapes)] for c in range(len(classes))]
    if len(classes) > len(COLOURS):
        note += f"\n{len(classes):,} classes share {len(COLOURS)} colours"
    panels = _panels(grid, ax, note.strip())
    for panel, winners in zip(panels, grid.predict(Classifier, codes), strict=True):
        border = np.diff(winners, axis=0, prepend=winners[:1]) != 0
        border |= np.diff(winners, axis=1, prepend=winners[:, :1]) != 0
        _paint(panel, grid, tints[np.where(border, -1, winners)])
        cloud = panel.scatter(x, y, c=colours[codes[rows]], ec=style.INK, **look)
        if len(shapes) > 1:
            cloud.set_paths([OUTLINES[markers[code]] for code in codes[rows]])

    named = np.sort(np.argsort(-np.bincount(codes), kind="stable")[:MOST_IN_KEY])
    marks = [Line2D([], [], ls="", marker=markers[c], color=colours[c], mew=0) for c in named]
    names = list(classes[named])
    if len(classes) > len(named):
        marks.append(Line2D([], [], ls=""))
        names.append(f"and {len(classes) - len(named):,} more")
    style.key(panels[-1], marks, names)
    return panels


def regression(
    points: Any,
    targets: Any,
    k: Ks = (1, 5, 15),
    ax: Panels = None,
    *,
    target: str | None = None,
    **options: Any,
) -> list[Axes]:
    """Draw the prediction as a curve over one column or a surface over two, a panel for each k.

    `target` names what is predicted. The other options are those of `regions`.

    >>> [panel] = regression([0, 1, 2, 3], [0, 10, 20, 60], k=2, resolution=4)
    >>> panel.lines[0].get_ydata().tolist()
    [5.0, 15.0, 15.0, 40.0]
    """
    target = target or getattr(targets, "name", None) or "target"
    grid = Grid(points, k, **options)
    values = _one_each(targets, grid).astype(float)
    if not np.isfinite(values).all():
        raise ValueError("targets must be finite numbers")
    rows, note = style.sample(len(values))
    look = style.dots(len(rows))
    panels = _panels(grid, ax, note)
    scale: dict[str, Any] = {"cmap": "viridis", "norm": Normalize(values.min(), values.max())}
    for panel, means in zip(panels, grid.predict(Regressor, values), strict=True):
        if means.ndim == 1:
            panel.scatter(grid.points[rows], values[rows], c=style.SKY, ec="white", **look)
            panel.plot(grid.ticks[0], means, color=style.VERMILION, lw=1.6)
        else:
            _paint(panel, grid, means, **scale)
            x, y = grid.points[rows].T
            panel.scatter(x, y, c=values[rows], ec=style.INK, **scale, **look)
    if len(grid.names) == 1:
        style.label(panels[0], grid.names[0], target)
    else:
        bar = panels[-1].figure.colorbar(panels[-1].images[-1], ax=panels[-1], aspect=25)
        style.label(style.axes(bar.ax), "", target)
    return panels


def _one_each(targets: Any, grid: Grid) -> NDArray[Any]:
    if np.shape(targets) != (len(grid.points),):
        raise ValueError(f"{len(grid.points)} points need as many targets, not {np.shape(targets)}")
    return np.asarray(targets)


def _panels(grid: Grid, ax: Panels, note: str) -> list[Axes]:
    count = len(grid.ks)
    panels = (
        style.row_of_axes(count, (3.5 * count + 1.5, 3.7))
        if ax is None
        else np.ravel(np.array(ax)).tolist()
    )
    if len(panels) != count:
        raise ValueError(f"ax must hold one axes for each k: {count}, not {len(panels)}")
    for panel, k in zip(panels, grid.ks, strict=True):
        style.axes(panel).set_xlim(*grid.box[:, 0])
        first = panel is panels[0]
        style.label(panel, grid.names[0], grid.names[-1] if first else "")
        style.title(panel, f"k = {k}", note)
    return panels


def _paint(ax: Axes, grid: Grid, image: Any, **scale: Any) -> None:
    (left, bottom), (right, top) = grid.box
    ax.imshow(image, extent=(left, right, bottom, top), origin="lower", aspect="auto", **scale)
