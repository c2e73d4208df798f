"""knear join"""

from functools import partial
from pathlib import Path
from typing import Any

from click import Choice, argument, command, option

from knear.cli import options
from knear.cli.options import Read, columns_option, reads_tables
from knear.cli.terminal import track

# Each measures a pair by its own two rows, so that no other row or key changes a distance.
_METRICS = ["euclidean", "manhattan", "chebyshev", "cosine", "correlation", "hamming", "jaccard"]


@command()
@argument("left")
@argument("right", required=False)
@columns_option("--on", help="Numbers, dates or vectors. [default: the shared ones]")
@columns_option("--right-on", help="Their names in RIGHT, if they differ.")
@option("--geo/--no-geo", default=None, help="Great-circle km. [default: for lat and lon]")
@option("--metric", type=Choice(_METRICS), metavar="NAME", help=f"{', '.join(_METRICS)}.")
@options.p_option(default=2, help="The order of the distance.")
@options.chooses_matches
@option("--within", metavar="DISTANCE", help="The farthest match: 2.5, 10km or 30min.")
@option("--all", "every", is_flag=True, help="Every match within that distance.")
@options.table_output
@options.device_option
@reads_tables
def join(
    read: Read,
    left: str,
    right: str | None,
    k: int | None,
    every: bool,
    output: Path | None,
    device: str,
    **asked: Any,
) -> None:
    """Put each row of LEFT beside its nearest rows in RIGHT.

    The output has both rows' columns, then `distance`. A row without a match stays, with empty
    cells. With one table, each row gets its nearest other rows.

    \b
    Examples:
      knear join stops.csv towns.csv --within 10km
      knear join samples.csv references.csv --on x,y,z -k 3 -o pairs.parquet
      knear join trades.csv quotes.csv --on time --by ticker --within 30s
    """
    from knear.cli.delivery import delivery
    from knear.tables.match import joining, pairs

    deliver = delivery(output, filter(None, [left, right]))
    if every and (k or asked["within"] is None):
        raise ValueError("--all takes every match within a distance: give --within, and no -k")
    wanted = pairs.Wanted(None if every else k or 1, by=asked.pop("by"), once=asked.pop("once"))
    ours, watch = read(left), partial(track, doing="Matching")
    theirs = ours if right is None else read(right)
    deliver(joining.join(ours, theirs, joining.Match(**asked), wanted, watch, device))
