"""knear tree"""

import math
import os
import re
import unicodedata
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from knear.cli.options import Read, reads_tables
from knear.cli.terminal import say

if TYPE_CHECKING:
    from knear.tables.table import Table
    from knear.textbook import Search, Tree

MOST_NUMBERS = 4_000_000  # the textbook tree is plain Python
_BRACKETED = r"[(\[{]([^()\[\]{}]*)[)\]}]"


@reads_tables
def tree(
    read: Read,
    words: Annotated[
        list[str],
        Argument(metavar="POINTS", help='Points such as "2,3 5,4", or a table; - for stdin.'),
    ],
    query: Annotated[str | None, Option(metavar="X,Y", help="Search from this point.")] = None,
    k: Annotated[int, Option("-k", min=1, metavar="K", help="Neighbours to find.")] = 1,
    p: Annotated[float, Option("-p", min=1, metavar="P", help="The order of the distance.")] = 2,
    on: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="A table's coordinates. [default: its columns of numbers]"),
    ] = None,
    levels: Annotated[int, Option(min=1, metavar="N", help="The most levels to print.")] = 6,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="A .svg, .png or .pdf picture, or a .html page of steps."),
    ] = None,
) -> None:
    """Print the textbook kd-tree of some points, and tell a search through it step by step.

    \b
    Examples:
      knear tree "2,3 5,4 9,6 4,7 8,1 7,2" --query 2,4.5
      knear tree "2,3 5,4 9,6 4,7 8,1 7,2" --query 3,4.5 -k 2 -p 1 -o search.html
      knear tree towns.csv --on x,y -o partition.svg
    """
    from knear.tables.output import check_destination
    from knear.textbook import Tree

    points = " ".join(words)
    check_destination(output, [points], is_table=False)
    if output and output.suffix.lower() not in (".html", ".svg", ".png", ".pdf"):
        raise ValueError(f"cannot write {output}: end its name with .html, .svg, .png or .pdf")
    place = None if query is None else parse_query(query)
    if not _names_a_table(points):
        if on:
            raise ValueError("--on chooses among a table's columns, but the points were typed out")
        built = Tree(parse_points(points))
    else:
        built = Tree(*_coordinates(read(points), on or []))
    search = None if place is None else built.search(place, k, p)
    if output:
        _draw(search or built, output)

    say(*built.outline(levels))
    if (height := len(built.points).bit_length()) > levels:
        say(f"These are the top {levels} of {height} levels; --levels {height} prints them all.")
    if search:
        say("", *search.lines())


def parse_points(text: str) -> list[list[float]]:
    """Points as people type them, or paste them from a book or a program.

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
        groups = re.split(r"[\s;]+", re.sub(r" *, *", ",", text))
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
    """With the full-width signs of East Asian keyboards, and a typeset minus, in ASCII."""
    wide = (unicodedata.east_asian_width(c) == "F" for c in text)
    narrow = (unicodedata.normalize("NFKC", c) if w else c for c, w in zip(text, wide, strict=True))
    return "".join(narrow).replace("−", "-").replace("、", ",").strip()


def _numbers(point: str) -> list[float]:
    cells = point.strip().removesuffix(",").split("," if "," in point else None)
    try:
        numbers = [float(cell) for cell in cells]
    except ValueError:
        numbers = [math.nan]
    if not all(map(math.isfinite, numbers)):
        raise ValueError(f"{point.strip()[:60]!r} is not a point: type finite numbers, as in 2,4.5")
    return numbers


def _names_a_table(text: str) -> bool:
    """So that a mistyped file name is reported as one, and not as a bad point."""
    return (
        text == "-" or os.path.exists(text) or bool(re.search(r"\.[A-Za-z]{2,}$|^[A-Za-z/~]", text))
    )


def _coordinates(table: "Table", on: list[str]) -> tuple[Any, list[str] | None]:
    """A table's complete rows of numbers, and their columns' names."""
    import numpy as np

    from knear.tables import columns
    from knear.tables.inference import counts_rows, names_id
    from knear.tables.table import counted, listing

    def measures(column: int) -> bool:
        name, (values, odd) = table.names[column], columns.number_reader(table, column)(rows[:1000])
        numbering = names_id(name) or (table.has_header and len(name) > 1 and counts_rows(values))
        return bool(np.sum(~np.isnan(values)) > odd.sum()) and not numbering

    rows = range(table.size)
    places = table.columns(on) or list(filter(measures, range(len(table.names))))
    names = [table.names[place] for place in places]
    if not places:
        raise ValueError(f"{table.title} has no column of coordinates; name some with --on")
    if table.size * len(places) > MOST_NUMBERS:
        raise ValueError(f"{table.title} exceeds the textbook tree's {MOST_NUMBERS:,} numbers")
    if len(places) < len(table.names) and not on:
        table.note(f"the coordinates are {listing(names)} (--on overrides)")
    readers = {place: columns.number_reader(table, place) for place in places}
    points = np.column_stack(
        [columns.values(table, *each, rows, "is not a number") for each in readers.items()]
    )
    complete = ~np.isnan(points).any(axis=1)
    if missing := int(np.sum(~complete)):
        table.note(f"left out {counted(missing, 'row')} with a missing coordinate")
    return points[complete], names if table.has_header else None


def _draw(subject: "Tree | Search", path: Path) -> None:
    from knear import plot
    from knear.archive import replacing

    with replacing(path) as draft:
        if path.suffix.lower() == ".html":
            draft.write_text(plot.stepping_page(subject), "utf-8")
        else:
            plot.overview(subject).savefig(draft, format=path.suffix[1:].lower(), dpi=150)
