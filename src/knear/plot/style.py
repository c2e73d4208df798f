"""What every picture shares: colours, axes, notes and keys."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import XAxis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, ScalarFormatter
from numpy.typing import NDArray

from knear.arrays import Flags, Floats
from knear.numerals import readable
from knear.plot.text import as_typed, distinct, short, width

# Masataka Okabe and Kei Ito's palette, whose colours stay apart in all common colour blindness.
BLUE, ORANGE, GREEN, PURPLE = "#0072b2", "#e69f00", "#009e73", "#cc79a7"
SKY, VERMILION, YELLOW = "#56b4e9", "#d55e00", "#f0e442"
INK, MUTED, FAINT = "#1f2933", "#5f6b76", "#b8c0c8"

MOST_DOTS = 20_000
LARGEST = 1e150  # Matplotlib squares coordinates
SMALLEST_TEXT = 8.5  # points, which is just over 11 pixels
PHONE_CHARACTERS = 40  # in a line of small text


class PhoneFigure(Figure):
    """One narrow picture, whose title and key take its whole width, above and below the axes."""


class FullNumbers(ScalarFormatter):
    """Ticks that read 250,000, with no power of ten or offset in a corner."""

    def __init__(self) -> None:
        super().__init__(useOffset=False)
        self.set_powerlimits((-6, 12))

    def __call__(self, x: float, pos: int | None = None) -> str:
        text = super().__call__(x, pos)
        return (
            readable(x, 12).replace("-", "−")
            if 1e4 <= abs(x) < 1e12 and not self.get_offset()
            else text
        )

    def format_ticks(self, values: list[float]) -> list[str]:
        """Along the bottom, only as many as have room."""
        labels = super().format_ticks(values)
        if not isinstance(self.axis, XAxis) or len(values) < 2:
            return labels
        ax = self.axis.axes
        gap = ax.bbox.width * 72 / ax.figure.dpi * (values[1] - values[0]) / np.ptp(ax.get_xlim())
        stride = math.ceil(5.5 * (max(map(len, labels)) + 1) / abs(gap))
        return [text * ((at - 1) % stride == 0) for at, text in enumerate(labels)]


def is_phone(ax: Axes) -> bool:
    return isinstance(ax.figure, PhoneFigure)


def few_ticks(most: int) -> MaxNLocator:
    return MaxNLocator(most, steps=[1, 2, 5, 10])


def row_of_axes(count: int, size: tuple[float, float]) -> list[Axes]:
    """The axes of a new pyplot figure, side by side."""
    from matplotlib import pyplot  # it picks a window system, which the pages never need

    figure = pyplot.figure(figsize=size, layout="constrained")
    return list(figure.subplots(1, count, sharey=True, squeeze=False)[0])


def axes(ax: Axes | None, size: tuple[float, float] = (6, 4.5)) -> Axes:
    """`ax`, or new axes of this size, with a quiet frame."""
    ax = ax or row_of_axes(1, size)[0]
    ax.spines[:].set_color(FAINT)
    ax.tick_params(color=FAINT, labelcolor=MUTED, labelsize=9)
    for axis in ax.xaxis, ax.yaxis:
        if axis.isDefault_majfmt and axis.get_scale() == "linear":
            axis.set_major_formatter(FullNumbers())
    if is_phone(ax):
        ax.xaxis.set_major_locator(few_ticks(4))
    return ax


def label(ax: Axes, x: object, y: object) -> None:
    most = 27 if is_phone(ax) else 42
    as_typed([ax.set_xlabel(short(x, most), color=INK), ax.set_ylabel(short(y, most), color=INK)])


def title(ax: Axes, *parts: str) -> None:
    """Head the axes with the first part. Any others say what the picture leaves out."""
    heading, notes = parts[0], list(filter(None, parts[1:]))
    if is_phone(ax):
        lines = (line for part in parts for line in textwrap.wrap(part, PHONE_CHARACTERS))
        as_typed([ax.figure.suptitle("\n".join(lines), x=0.02, ha="left", color=INK, size=9)])
        return
    ax.set_title(heading, loc="left", color=INK, fontsize=11, pad=7 + 11 * len(notes))
    if notes:
        place: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points"}
        text = "\n".join(notes)
        note = ax.annotate(text, (0, 1), (0, 4), va="bottom", size=SMALLEST_TEXT, **place)
        note.set_color(MUTED)
        as_typed([note])


def key(ax: Axes, marks: Sequence[Artist], names: Iterable[object]) -> None:
    """A legend beside or below the axes, where it hides nothing."""
    blanks = [" "] * len(marks)  # Matplotlib gives a meaning to a name that starts with _
    look: dict[str, Any] = {"frameon": False, "fontsize": 9}
    if isinstance(figure := ax.figure, PhoneFigure):
        labels = distinct(names, PHONE_CHARACTERS - 8)
        columns = max(1, PHONE_CHARACTERS // (max(map(width, labels)) + 8))
        figure.set_figheight(figure.get_figheight() + 0.2 * -(-len(labels) // columns))
        legend = figure.legend(marks, blanks, loc="outside lower left", ncols=columns, **look)
    else:
        labels = distinct(names)
        legend = ax.legend(marks, blanks, loc="upper left", bbox_to_anchor=(1, 1), **look)
    for text, name in zip(legend.get_texts(), labels, strict=True):
        text.set_text(name)
    as_typed(legend.get_texts())


def in_bulk(points: Floats) -> Flags:
    """Which rows are not strays, such as a 9999 among ages, that would flatten the others.

    A stray lies beyond the central 96% of a column by over twice their range.

    >>> in_bulk(np.array([[*range(9), 9999]]).T).sum().item()
    9
    """
    trimmed = max(1, len(points) // 50) * (len(points) >= 10)
    low, high = np.sort(points, axis=0)[[trimmed, -1 - trimmed]]
    reach = np.where(high > low, 2 * (high - low), np.inf)
    return np.asarray(~((points < low - reach) | (points > high + reach)).any(axis=1))


def strays_note(in_view: Flags) -> str:
    count = np.count_nonzero(~in_view)
    return f"{count:,} far point{'s lie' if count > 1 else ' lies'} outside" if count else ""


def padded(points: Floats, share: float) -> Floats:
    """The corners of a box around `points`, with a margin even where they are all equal."""
    if not abs(points).max() < LARGEST:
        raise ValueError(f"coordinates and distances beyond {LARGEST:g} cannot be drawn")
    low, high = points.min(axis=0), points.max(axis=0)
    margin = share * np.where(high > low, high - low, (high - low).max() or 10)
    margin = np.maximum(margin, np.maximum(1e-12 * abs(high), 1 / LARGEST))
    return np.array([low - margin, high + margin])


def sample(rows: int, most: int = MOST_DOTS) -> tuple[NDArray[np.int64], str]:
    """The rows to draw, in an order that favours no class, and a note if they are not all."""
    chosen = np.random.default_rng(0).choice(rows, min(rows, most), replace=False)
    return chosen, f"{most:,} of {rows:,} points drawn" if rows > most else ""


def dots(count: int) -> dict[str, Any]:
    """Settings for a scatter of this many points that neither hides them nor bloats an SVG."""
    area = float(np.clip(7000 / max(count, 1), 2.5, 34))
    return {"s": area, "linewidths": 0.3 if area > 8 else 0.12, "rasterized": count > 1500}
