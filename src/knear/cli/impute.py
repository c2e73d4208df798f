"""knear impute"""

from functools import partial
from pathlib import Path
from typing import Any

from click import argument, command

from knear.cli import options
from knear.cli.options import Read, reads_tables
from knear.cli.terminal import track


@command()
@argument("table")
@options.chooses_columns
@options.k_option(help="The rows that fill each cell. [default: 10, or fewer in a small table]")
@options.table_output
@reads_tables
def impute(read: Read, table: str, k: int | None, output: Path | None, **roles: Any) -> None:
    """Fill each missing cell from the nearest rows that have it.

    Numbers and dates take the mean, and categories a vote. Every other cell stays as typed. For
    each column, it prints how many cells it filled, and how well that works on cells that it hid.

    \b
    Example:
      knear impute penguins.csv -o filled.csv
    """
    from knear.cli.delivery import delivery
    from knear.tables.match import impute
    from knear.tables.schema.selection import Roles

    deliver = delivery(output, [table])
    deliver(impute.impute(read(table), Roles(**roles), k, partial(track, doing="Filling")))
