"""knear outliers"""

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
@options.k_option(help="The neighbours that a row is compared with. [default: 20]")
@options.table_output
@reads_tables
def outliers(read: Read, table: str, k: int | None, output: Path | None, **roles: Any) -> None:
    """Score how far each row stands apart from its neighbours.

    The output is the table as typed, then `outlier_score`, which is about 1 for a usual row and
    larger for an outlier, and `outlier_column`, which contributes most to it.

    \b
    Example:
      knear outliers penguins.csv -o scored.xlsx
    """
    from knear.cli.delivery import delivery
    from knear.tables.match import outliers
    from knear.tables.schema.selection import Roles

    deliver = delivery(output, [table])
    deliver(outliers.outliers(read(table), Roles(**roles), k, partial(track, doing="Scoring")))
