"""knear explain"""

from typing import Any

from click import argument, command, option

from knear.cli.options import Read, device_option, json_flag, reads_tables
from knear.cli.terminal import say, say_json, say_table

_MOST_COLUMNS, _MOST_NEIGHBOURS = 12, 40


@command()
@argument("model")
@argument("table")
@option("--row", default=1, metavar="N", help="The row, from 1 below the header. [default: 1]")
@json_flag
@device_option
@reads_tables
def explain(read: Read, model: str, table: str, row: int, as_json: bool, device: str) -> None:
    """Show the training rows behind one prediction.

    Lists the neighbours with their votes, and each column's share of their distance.

    \b
    Example:
      knear explain penguins.knear new.csv --row 3
    """
    from knear.tables import load_model
    from knear.tables.model import explanation

    loaded = load_model(model, device)
    why = explanation.explain(loaded, read(table), row)
    if as_json:
        say_json(why)
        return
    target, shares, neighbours = loaded.data.target.name, why["shares"], why["neighbours"]
    say(f"Row {row}: {target} is predicted to be {_outcome(why['prediction'], 6)}")
    if "votes" in why:
        say("Votes: " + ", ".join(f"{name} {share:.0%}" for name, share in why["votes"].items()))
    if why["far"]:
        say("This row is far from all of the training rows, so trust the prediction less.")

    weightiest = sorted(shares, key=shares.get, reverse=True)[:_MOST_COLUMNS]
    names, shown = [name for name in shares if name in weightiest], neighbours[:_MOST_NEIGHBOURS]
    rows = [["row", target, "vote", "distance", *names], ["this", "", "", "", *_cells(why, names)]]
    for each in shown:
        vote = [_outcome(each["target"], 15), f"{each['vote']:.0%}", f"{each['distance']:.3g}"]
        rows.append([str(each["row"]), *vote, *_cells(each, names)])
    rows.append(["share of distance", "", "", "", *(f"{shares[name]:.0%}" for name in names)])
    say("")
    say_table(rows, left=2)
    if any(set(each["filled"]) & set(names) for each in (why, *shown)):
        say("* missing in the table, and filled in")
    if len(names) < len(shares) or len(shown) < len(neighbours):
        say(f"--json has all {len(neighbours):,} neighbours and {len(shares):,} columns.")


def _outcome(target: str | float, digits: int) -> str:
    return target if isinstance(target, str) else f"{target:.{digits}g}"


def _cells(row: dict[str, Any], names: list[str]) -> list[str]:
    return [row["values"][name] + "*" * (name in row["filled"]) for name in names]
