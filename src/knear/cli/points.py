"""Points as people type them on the command line."""

import math
import re

from knear.tables.spelling import NARROW

_BRACKETED = r"[(\[{]([^()\[\]{}]*)[)\]}]"


def parse_points(text: str) -> list[list[float]]:
    """They may also be pasted from a book or a program.

    >>> parse_points("2,3 5,4") == parse_points("2 3; 5 4") == parse_points("[(2, 3), (5, 4)]")
    True
    """
    text = _plain(text)
    if groups := re.findall(_BRACKETED, text):
        if stray := re.search(r"[^\s,;()\[\]{}]+", re.sub(_BRACKETED, " ", text)):
            raise ValueError(f"{stray[0]!r} stands outside the brackets of any point")
    elif "," not in text:
        groups = re.split("[;\n]", text) if re.search("[;\n]", text) else text.split()
    elif re.search(r"\S,\S", text):  # then a comma before a space only separates points
        groups = re.split(r",?[\s;]+", text)
    else:
        groups = re.split(r"[\s;]+", ",".join(cell.strip(" ") for cell in text.split(",")))
    points = [_numbers(group) for group in groups if group.strip()]
    if not points:
        raise ValueError('there are no points: type them as "2,3 5,4 9,6"')
    for number, point in enumerate(points, 1):
        if len(point) != len(points[0]):
            sizes = f"{len(points[0])} in the first point, but {len(point)} in point {number}"
            raise ValueError(f"points need equally many coordinates: there are {sizes}")
    return points


def parse_query(text: str) -> list[float]:
    return _numbers(_plain(text).strip("()[]{}"))


def _plain(text: str) -> str:
    return text.translate(NARROW).replace("、", ",").strip()


def _numbers(point: str) -> list[float]:
    cells = point.strip().removesuffix(",").split("," if "," in point else None)
    try:
        numbers = [float(cell) for cell in cells]
    except ValueError:
        numbers = [math.nan]
    if not all(map(math.isfinite, numbers)):
        raise ValueError(f"{point.strip()[:60]!r} is not a point: type finite numbers, as in 2,4.5")
    return numbers
