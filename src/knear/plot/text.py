"""Users' text in a picture: short, told apart, and as it was typed."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cache
from itertools import takewhile

from matplotlib import font_manager
from matplotlib.text import Text
from rich.cells import cell_len


def width(text: str) -> int:
    """Roughly, in small letters: a capital is wider, and some scripts are twice as wide."""
    return cell_len(text) + sum(map(str.isupper, text)) // 2


def short(value: object, most: int = 42) -> str:
    """`value` on one line, its middle left out if it is long: labels often differ at the end."""
    text = "".join(" " if unicodedata.category(c) in ("Cc", "Cs", "Cn") else c for c in str(value))
    most = most * len(text) // max(width(text), len(text), 1)
    return (
        text if len(text) <= most else f"{text[: most * 2 // 3]}…{text[-max(1, most // 3 - 1) :]}"
    )


def distinct(values: Iterable[object], most: int = 42) -> list[str]:
    """Short labels that differ: those that would not, show just the part that does.

    >>> distinct(["Grade one, paid in full", "Grade two, paid in full", "Other"], 9)
    ['…one,…', '…two,…', 'Other']
    """
    texts = list(map(str, values))
    labels = [short(text, most) for text in texts]
    for label, count in Counter(labels).items():
        alike = [at for at, each in enumerate(labels) if each == label] if count > 1 else []
        group = [texts[at] for at in alike]
        start = _shared(group, most)
        end = _shared([text[start:][::-1] for text in group], most)
        for at, text in zip(alike, group, strict=True):
            own = text[start : len(text) - end]
            labels[at] = short("…" * (start > 0) + own + "…" * (end > 0), most)
    counts = Counter(labels)
    return [f"{each} #{n}" if counts[each] > 1 else each for n, each in enumerate(labels, 1)]


def _shared(texts: list[str], most: int) -> int:
    """How many first characters they have in common, back to a word's start if one is near."""
    columns = takewhile(lambda column: len(set(column)) == 1, zip(*texts, strict=False))
    shared = "".join(column[0] for column in columns)
    return max(shared.rfind(" ") + 1, len(shared) - most // 3)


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
