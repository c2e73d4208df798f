"""The options that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from click import BadParameter, Choice, Context, IntRange, Parameter, option

from knear.cli.terminal import note

if TYPE_CHECKING:
    from knear.tables.io.table import Table

Read = Callable[[str], "Table"]


def _checked_order(_: Context, __: Parameter, p: float | None) -> float | None:
    if p is not None and not p >= 1:  # a range would let nan through
        raise BadParameter(f"{p:g} is not a number from 1 to inf.")
    return p


k_option = functools.partial(option, "-k", "--k", type=IntRange(1), metavar="K", show_default=True)
p_option = functools.partial(
    option, "-p", "--p", type=float, callback=_checked_order, metavar="P", show_default=True
)
columns_option = functools.partial(option, multiple=True, metavar="A,B")
output_option = functools.partial(option, "-o", "--output", type=Path, metavar="FILE")
table_output = output_option(help="A .csv, .tsv, .parquet or .xlsx file. [default: CSV to stdout]")
json_flag = option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
device_option = option(
    "--device", type=Choice(["cpu", "cuda"]), default="cpu", help="Where to search; same answers."
)


def _together(
    *options: Callable[[Any], Any],
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return functools.partial(functools.reduce, lambda inner, each: each(inner), options[::-1])


chooses_matches = _together(
    k_option(help="Matches for each left row. [default: 1]"),
    columns_option("--by", help="Match only rows that are equal in these columns."),
    option("--once", is_flag=True, help="Use each right row at most once, closest pairs first."),
)
chooses_columns = _together(
    columns_option("--on", "--features", "features", help="Use only these columns."),
    columns_option("--ignore", help="Leave these columns out."),
    columns_option("--categorical", help="Take these columns' numbers as names."),
)


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options on how files are written, and a `Read` as its first argument.

    The guesses made in reading are printed when the command ends.
    """

    @option("--sep", metavar="CHAR", help="';', tab, space (any run)...")
    @option("--encoding", metavar="NAME", help="Such as utf-8, cp1252 or gbk.")
    @option("--sheet", metavar="NAME", help="A workbook's sheet, or its number.")
    @option("--header/--no-header", default=None, help="Whether a row names the columns.")
    @option("--row-names", is_flag=True, help="The header has no cell for the first column.")
    @option("--odd-rows", type=Choice(["skip", "keep"]), help="For units, totals and comments.")
    @option("--decimal", type=Choice([".", ","]), help="The decimal mark.")
    @option("--dates", type=Choice(["dmy", "mdy"]), help="How to read 01/02/2024.")
    @option(
        "--missing",
        multiple=True,
        metavar="MARKER",
        help="Marks a missing cell: -999, or COLUMN=0 for one column. May be repeated.",
    )
    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        from knear.tables.io.base import Dialect
        from knear.tables.io.store import open_store
        from knear.tables.io.table import Table

        dialect = Dialect._make(map(arguments.pop, Dialect._fields))
        tables = []

        def read(path: str) -> Table:
            tables.append(Table(store, path, dialect))
            return tables[-1]

        with open_store() as store:
            command(read, **arguments)
        for table in tables:
            for guess in table.notes:
                note(f"Note: {table.title}: {guess}")

    return run
