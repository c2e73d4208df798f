"""knear join"""

from functools import partial
from pathlib import Path
from typing import Any

from click import argument, command, option

from knear.cli import options
from knear.cli.options import Read, columns_option, reads_tables
from knear.cli.terminal import track


@command()
@argument("left")
@argument("right")
@columns_option("--on", help="The coordinates. [default: the shared columns of numbers]")
@columns_option("--right-on", help="Their names in RIGHT, if they differ.")
@option("--geo/--no-geo", default=None, help="Great-circle km. [default: for lat and lon]")
@options.k_option(default=1, help="Matches for each left row.")
@options.p_option(default=2, help="The order of the distance.")
@option("--within", metavar="DISTANCE", help="The farthest match; with --geo, in km, m or mi.")
@options.table_output
@options.device_option
@reads_tables
def join(read: Read, left: str, right: str, output: Path | None, device: str, **asked: Any) -> None:
    """Put each row of LEFT beside its nearest rows in RIGHT.

    The output has both rows' columns, then `distance`. A row without a match stays, with empty
    cells.

    \b
    Examples:
      knear join stops.csv towns.csv --geo --within 10km
      knear join samples.csv references.csv --on x,y,z -k 3 -o pairs.parquet
    """
    from knear.cli.delivery import delivery
    from knear.tables.match import joining

    deliver = delivery(output, [left, right])
    watch = partial(track, doing="Matching")
    deliver(joining.join(read(left), read(right), joining.Match(**asked), watch, device))
