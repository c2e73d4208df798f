"""The order of classes, and the colour and marker of each."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from numpy.typing import NDArray

from knear.arrays import Floats
from knear.plot import style

HUES = to_rgba_array(
    [style.BLUE, style.ORANGE, style.GREEN, style.PURPLE, style.SKY, style.VERMILION, style.YELLOW]
)[:, :3]
COLOURS = np.vstack([HUES, 0.55 * HUES, 0.5 + 0.5 * HUES])
# Markers, and the sizes at which they look equally heavy.
SIZES = {"o": 1, "^": 1.15, "s": 0.88, "D": 0.88, "v": 1.15, "P": 1.15, "X": 1.15}
OUTLINES = {
    name: (marker := MarkerStyle(name).scaled(size)).get_path().transformed(marker.get_transform())
    for name, size in SIZES.items()
}
MOST_IN_KEY = 14


def classes_of(labels: NDArray[Any]) -> tuple[Any, Any]:
    """The distinct labels in order, and each label's place among them."""
    complaint = "labels must be all text or all numbers, with none missing"
    try:
        classes, codes = np.unique(labels, return_inverse=True)
    except TypeError as error:
        raise ValueError(complaint) from error
    if (classes != classes).any():  # NaN
        raise ValueError(complaint)
    if all(isinstance(name, str) and name.isdecimal() for name in classes):  # "9" before "10"
        order = np.argsort([len(name) for name in classes], kind="stable")
        return classes[order], np.argsort(order)[codes]
    return classes, codes


class ClassDots:
    """Labelled points, as dots that look like their class."""

    def __init__(self, points: Floats, labels: NDArray[Any], others: Any = ()) -> None:
        """`others` are classes that need a colour even if no point has them."""
        self.classes, codes = classes_of(
            np.concatenate([labels, others]) if len(others) else labels
        )
        self.codes, self.other_codes = np.split(codes, [len(labels)])
        numbers = np.arange(len(self.classes))
        self.colours = COLOURS[numbers % len(COLOURS)]
        rows, note = style.sample(len(points))
        self.notes = [note]
        if len(numbers) > len(COLOURS):
            self.notes.append(f"{len(numbers):,} classes share {len(COLOURS)} colours")
        repeats = np.column_stack([points[rows], self.codes[rows]])  # would only shrink the dots
        rows = rows[np.sort(np.unique(repeats, axis=0, return_index=True)[1])]
        self._dots, self._look = (points[rows], self.codes[rows]), style.dots(len(rows))
        # Shapes tell classes apart where colour cannot, until the dots are too small to have any.
        shapes = "o" if self._look["rasterized"] else "".join(SIZES)
        self._markers = [shapes[(c + c // len(HUES)) % len(shapes)] for c in numbers]

    def draw(self, ax: Axes) -> None:
        (x, y), codes = self._dots[0].T, self._dots[1]
        dots = ax.scatter(x, y, c=self.colours[codes], ec=style.INK, **self._look)
        if not self._look["rasterized"]:
            dots.set_paths([OUTLINES[self._markers[code]] for code in codes])

    def draw_key(self, ax: Axes) -> None:
        """For the largest classes."""
        named = np.sort(
            np.argsort(-np.bincount(self.codes, minlength=len(self.classes)), kind="stable")[
                :MOST_IN_KEY
            ]
        )
        looks = ({"marker": self._markers[c], "color": self.colours[c]} for c in named)
        marks = [Line2D([], [], ls="", mew=0, **look) for look in looks]
        names = list(self.classes[named])
        if rest := len(self.classes) - len(named):
            marks.append(Line2D([], [], ls=""))
            names.append(f"and {rest:,} more")
        style.key(ax, marks, names)
