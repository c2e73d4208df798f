"""knear similar"""

from functools import partial
from pathlib import Path
from typing import Any

from click import FloatRange, argument, command, option

from knear.cli import options
from knear.cli.options import Read, reads_tables
from knear.cli.terminal import note, track


@command()
@argument("left")
@argument("right", required=False)
@options.chooses_columns
@option("--model", metavar="MODEL", help="Measure as this fitted model does.")
@options.chooses_matches
@option("--within", type=FloatRange(0), metavar="DISTANCE", help="The farthest match.")
@options.table_output
@options.device_option
@reads_tables
def similar(
    read: Read,
    left: str,
    right: str | None,
    model: str | None,
    within: float | None,
    output: Path | None,
    device: str,
    **asked: Any,
) -> None:
    """Put each row of LEFT beside the rows of RIGHT that are most like it.

    Numbers, dates, categories and vectors all count, each on the scale of its own spread. With one
    table, each row gets the most similar other rows. With --once, the balance of each column is
    printed.

    \b
    Examples:
      knear similar diamonds.csv --by cut -k 5
      knear similar treated.csv controls.csv --ignore outcome --once
    """
    from knear.cli.delivery import delivery
    from knear.tables import load_model
    from knear.tables.match import pairs, similar
    from knear.tables.schema.selection import Roles

    deliver = delivery(output, filter(None, [left, right, model]))
    wanted = pairs.Wanted(asked.pop("k") or 1, by=asked.pop("by"), once=asked.pop("once"))
    if within is not None:
        wanted = wanted._replace(within=within)
    if model and any(asked.values()):
        raise ValueError(
            "a model brings its own columns: leave out --on, --ignore and --categorical"
        )
    basis = load_model(model, device) if model else Roles(**asked)
    ours, watch = read(left), partial(track, doing="Matching")
    theirs = ours if right is None else read(right)
    result, balances = similar.similar(ours, theirs, basis, wanted, watch, device)
    deliver(result)
    if balances:
        note("Balance (left mean less right, in standard deviations):")
        note("before   after")
        for name, before, after in balances:
            note(f"{before:z6.2f}  {after:z6.2f}  {name}")
