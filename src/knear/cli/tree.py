"""knear tree"""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from knear.cli.destination import check_destination
from knear.cli.options import Read, reads_tables
from knear.cli.terminal import say

if TYPE_CHECKING:
    from knear.tables.table import Table
    from knear.textbook import Search, Tree

MOST_NUMBERS = 4_000_000  # the textbook tree is plain Python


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
    from knear.cli.points import parse_points, parse_query
    from knear.textbook import Tree

    points = " ".join(words)
    check_destination(output, [points], [".html", ".svg", ".png", ".pdf"])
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


def _names_a_table(text: str) -> bool:
    """So that a mistyped file name is reported as one, and not as a bad point."""
    return (
        text == "-" or os.path.exists(text) or bool(re.search(r"\.[A-Za-z]{2,}$|^[A-Za-z/~]", text))
    )


def _coordinates(table: "Table", on: list[str]) -> tuple[Any, list[str] | None]:
    """A table's complete rows of numbers, and their columns' names."""
    from knear.tables import coordinates
    from knear.tables.wording import listing

    if not (places := table.columns(on)):
        numeric, counters = coordinates.candidates(table, range(len(table.names)))
        places = [i for i in numeric if not (table.has_header and i in counters)]
    names = [table.names[place] for place in places]
    if not places:
        hint = "name some with --on" if len(table.names) > 1 else "name its separator with --sep"
        raise ValueError(f"{table.title} has no column of coordinates; {hint}")
    if table.size * len(places) > MOST_NUMBERS:
        raise ValueError(f"{table.title} exceeds the textbook tree's {MOST_NUMBERS:,} numbers")
    if len(places) < len(table.names) and not on:
        table.note(f"the coordinates are {listing(names)} (--on overrides)")
    points, _ = coordinates.complete_rows(table, coordinates.reader(table, places).values)
    return points, names if table.has_header else None


def _draw(subject: "Tree | Search", path: Path) -> None:
    from knear import plot
    from knear.archive import replacing

    with replacing(path) as draft:
        if path.suffix.lower() == ".html":
            draft.write_text(plot.stepping_page(subject), "utf-8")
        else:
            plot.overview(subject).savefig(draft, format=path.suffix[1:].lower(), dpi=150)
