"""knear tree"""

import os
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from click import IntRange, argument, command, option

from knear.cli.options import Read, columns_option, k_option, output_option, p_option, reads_tables
from knear.cli.terminal import say

if TYPE_CHECKING:
    from knear.tables.io.table import Table
    from knear.textbook import Search, Tree

MOST_NUMBERS = 4_000_000  # the textbook tree is plain Python


@command(context_settings={"ignore_unknown_options": True})  # as in "-1,2 3,4"
@argument("words", nargs=-1, required=True, metavar="POINTS")
@option("--query", metavar="X,Y", help="Search from this point.")
@k_option(default=1, help="Neighbours to find.")
@p_option(default=2, help="The order of the distance.")
@columns_option("--on", help="A table's coordinates. [default: its columns of numbers]")
@option("--levels", type=IntRange(1), default=6, metavar="N", help="Levels to print. [default: 6]")
@output_option(help="A .svg, .png or .pdf picture, or a .html page of steps.")
@reads_tables
def tree(
    read: Read,
    words: Sequence[str],
    query: str | None,
    k: int,
    p: float,
    on: Sequence[str],
    levels: int,
    output: Path | None,
) -> None:
    """Print the textbook kd-tree, and a search step by step.

    POINTS are typed out, or else name a table; - is standard input.

    \b
    Examples:
      knear tree "2,3 5,4 9,6 4,7 8,1 7,2" --query 2,4.5
      knear tree "2,3 5,4 9,6 4,7 8,1 7,2" --query 3,4.5 -k 2 -p 1 -o search.html
      knear tree towns.csv --on x,y -o partition.svg
    """
    from knear.cli.delivery import check_destination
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
        built = Tree(*_coordinates(read(points), on))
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


def _coordinates(table: "Table", on: Sequence[str]) -> tuple[Any, list[str] | None]:
    """A table's complete rows of numbers, and their columns' names."""
    from knear.tables.match import coordinates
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
    read = partial(coordinates.exact, coordinates.reader(table, places))
    points, _ = coordinates.complete_rows(table, read)
    return points, names if table.has_header else None


def _draw(subject: "Tree | Search", path: Path) -> None:
    from knear import plot
    from knear.archive import replacing

    with replacing(path) as draft:
        if path.suffix.lower() == ".html":
            draft.write_text(plot.stepping_page(subject), "utf-8")
        else:
            plot.overview(subject).savefig(draft, format=path.suffix[1:].lower(), dpi=150)
