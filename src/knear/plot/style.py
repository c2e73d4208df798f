"""What every picture shares: colours, axes, notes and the display of users' text."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.text import Text
from numpy.typing import NDArray

from knear.arrays import Floats

# Masataka Okabe and Kei Ito's palette, whose colours stay apart in all common colour blindness.
BLUE, ORANGE, GREEN, PURPLE = "#0072b2", "#e69f00", "#009e73", "#cc79a7"
SKY, VERMILION, YELLOW = "#56b4e9", "#d55e00", "#f0e442"
INK, MUTED, FAINT = "#1f2933", "#5f6b76", "#b8c0c8"

MOST_DOTS = 20_000
LARGEST = 1e150  # Matplotlib squares coordinates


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
    return ax


def label(ax: Axes, x: object, y: object) -> None:
    as_typed([ax.set_xlabel(short(x), color=INK), ax.set_ylabel(short(y), color=INK)])


def title(ax: Axes, *parts: str) -> None:
    """Head the axes with the first part. Any others say what the picture leaves out."""
    heading, *notes = "\n".join(filter(None, parts)).split("\n")
    ax.set_title(heading, loc="left", color=INK, fontsize=11, pad=7 + 11 * len(notes))
    if notes:
        place: dict[str, Any] = {"xycoords": "axes fraction", "textcoords": "offset points"}
        text = "\n".join(notes)
        as_typed([ax.annotate(text, (0, 1), (0, 4), va="bottom", color=MUTED, size=8.5, **place)])


def key(ax: Axes, marks: Sequence[Artist], names: Iterable[object]) -> None:
    """A legend to the right of the axes, where it hides nothing."""
    blanks = [" "] * len(marks)  # Matplotlib gives a meaning to a name that starts with _
    legend = ax.legend(
        marks, blanks, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=9
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(short(name))
    as_typed(legend.get_texts())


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


def short(value: object, most: int = 42) -> str:
    """`value` on one line, its middle left out if it is long: labels often differ at the end."""
    text = "".join(" " if unicodedata.category(c) in ("Cc", "Cs", "Cn") else c for c in str(value))
    return text if len(text) <= most else f"{text[: most * 2 // 3]}…{text[-(most // 3) + 1 :]}"


def as_typed(texts: Iterable[Text]) -> None:
    """Show these as they are: never as mathematics, and in a font that has their script."""
    for text in texts:
        foreign = sorted({_family_with(c) for c in text.get_text() if not c.isascii()} - {""})
        text.set(parse_math=False, usetex=False, fontfamily=[*text.get_fontfamily(), *foreign])


@cache
def _family_with(character: str) -> str:
    """An installed font family that draws `character`, sans-serif for choice, or ''."""
    upright = (f for f in font_manager.fontManager.ttflist if f.style == "normal")
    for font in sorted(upright, key=lambda f: (f.name != "DejaVu Sans", "Sans" not in f.name)):
        try:
            glyph = font_manager.get_font(font.fname).get_char_index(ord(character))
        except OSError:  # removed since Matplotlib listed it
            continue
        if glyph and font.weight == 400 and not font.name.replace(" ", "").startswith("LastResort"):
            return font.name
    return ""
