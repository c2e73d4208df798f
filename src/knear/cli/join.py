"""knear join"""

from functools import partial
from typing import Annotated

from typer import Argument, Option

from knear.cli.options import Device, Output, Read, reads_tables
from knear.cli.terminal import track


@reads_tables
def join(
    read: Read,
    left: Annotated[str, Argument(metavar="LEFT", help="The table whose rows seek matches.")],
    right: Annotated[str, Argument(metavar="RIGHT", help="The table to find them in.")],
    on: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="The coordinates. [default: the shared columns of numbers]"),
    ] = None,
    right_on: Annotated[
        list[str] | None, Option(metavar="A,B", help="Their names in RIGHT, if they differ.")
    ] = None,
    geo: Annotated[
        bool, Option("--geo", help="Match latitude and longitude, in degrees, by great-circle km.")
    ] = False,
    k: Annotated[int, Option("-k", min=1, metavar="K", help="Matches for each left row.")] = 1,
    p: Annotated[float, Option("-p", min=1, metavar="P", help="The order of the distance.")] = 2,
    within: Annotated[
        str | None,
        Option(metavar="DISTANCE", help="The farthest match; with --geo, in km, m or mi."),
    ] = None,
    output: Output = None,
    device: Device = "cpu",
) -> None:
    """Put each row of a table beside its nearest rows in another.

    The output has both rows' columns, then `distance`. A row without a match stays, with empty
    cells.

    \b
    Examples:
      knear join stops.csv towns.csv --geo --within 10km
      knear join samples.csv references.csv --on x,y,z -k 3 -o pairs.parquet
    """
    from knear.cli.delivery import delivery
    from knear.tables import joining

    deliver = delivery(output, [left, right])
    if geo and p != 2:
        raise ValueError("-p does not apply to --geo, which measures great circles")
    match = joining.Match(on or (), right_on or (), geo, k, p, within)
    watch = partial(track, doing="Matching")
    deliver(joining.join(read(left), read(right), match, watch, device))
