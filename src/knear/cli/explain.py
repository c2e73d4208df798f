"""knear explain"""

from typing import Any

from click import argument, command, option

from knear.cli.options import Read, device_option, json_flag, reads_tables
from knear.cli.terminal import say, say_json, say_table

_MOST_COLUMNS, _MOST_NEIGHBOURS = 12, 12


@command()
@argument("model")
@argument("table")
@option("--row", default=1, metavar="N", help="The row, from 1 below the header. [default: 1]")
@json_flag
@device_option
@reads_tables
def explain(read: Read, model: str, table: str, row: int, as_json: bool, device: str) -> None:
    """Show the training rows behind one prediction.

    Lists the neighbours with their votes, and each column's share of their distance. For a value it
    also says how each column adjusts each neighbour's.

    \b
    Example:
      knear explain penguins.knear new.csv --row 3
    """
    from knear.tables import load_model
    from knear.tables.model import explanation
    from knear.tables.wording import counted

    loaded, rows = load_model(model, device), read(table)
    if not 1 <= row <= rows.size:
        raise ValueError(
            f"--row {row} is not in {rows.title}, which has {counted(rows.size, 'row')}"
        )
    why = explanation.explain(loaded.predictor, loaded.schema.row(rows, row - 1), row)
    if as_json:
        say_json(why)
        return
    target = str(loaded.schema.target)
    say(f"Row {row}: {target} is predicted to be {_outcome(why['prediction'], 6)}")
    if "votes" in why:
        votes = [f"{name} {share:.0%}" for name, share in why["votes"].items() if share >= 0.005]
        say(f"Votes: {', '.join(votes)}")
    if is_adjusted := any(why.get("adjustments", {}).values()):
        mean, changes = (
            _outcome(why["unadjusted"], 6),
            _adjustments(why["adjustments"], _MOST_COLUMNS),
        )
        say(f"That is the neighbours' mean of {mean}, adjusted by {changes}")
    if why["far"]:
        say("This row is far from all of the training rows, so trust the prediction less.")
    say("")
    _list_neighbours(why, target, is_adjusted)


def _list_neighbours(why: dict[str, Any], target: str, is_adjusted: bool) -> None:
    shares, neighbours = why["shares"], why["neighbours"]
    weightiest = sorted(shares, key=shares.get, reverse=True)[:_MOST_COLUMNS]
    names = [name for name in shares if name in weightiest]
    shown, rest = neighbours[:_MOST_NEIGHBOURS], neighbours[_MOST_NEIGHBOURS:]
    heads = ["row", target, *["adjusted"] * is_adjusted, "vote", "distance"]
    blanks = [""] * (len(heads) - 1)
    rows = [[*heads, *names], ["this", *blanks, *_cells(why, names)]]
    for each in shown:
        adjusted = [_outcome(each["adjusted"], 6)] if is_adjusted else []
        vote = [*adjusted, f"{each['vote']:.0%}", f"{each['distance']:.3g}"]
        rows.append([str(each["row"]), _outcome(each["target"], 15), *vote, *_cells(each, names)])
    if rest:
        vote = [*blanks[2:], f"{sum(each['vote'] for each in rest):.0%}", ""]
        rows.append([f"{len(rest):,} more", *vote, *[""] * len(names)])
    rows.append(["share of distance", *blanks, *(f"{shares[name]:.0%}" for name in names)])
    say_table(rows, left=2)
    if any(set(each["filled"]) & set(names) for each in (why, *shown)):
        say("* missing in the table, and filled in")
    if is_adjusted:
        say("", *(f"Row {each['row']}: {_adjustments(each['adjustments'], 4)}" for each in shown))
    if len(names) < len(shares) or rest:
        say(f"--json has all {len(neighbours):,} neighbours and {len(shares):,} columns.")


def _adjustments(amounts: dict[str, float], most: int) -> str:
    """The largest by name and the others together, so that they add up."""
    ranked = sorted((pair for pair in amounts.items() if pair[1]), key=lambda pair: -abs(pair[1]))
    if len(ranked) > most:
        ranked[most - 1 :] = [("the rest", sum(amount for _, amount in ranked[most - 1 :]))]
    parts = (
        f"{amount:+,.0f} for {name}" if 100 <= abs(amount) < 1e15 else f"{amount:+.3g} for {name}"
        for name, amount in ranked
    )
    return ", ".join(parts) or "no change"


def _outcome(target: str | float, digits: int) -> str:
    return target if isinstance(target, str) else f"{target:.{digits}g}"


def _cells(row: dict[str, Any], names: list[str]) -> list[str]:
    return [row["values"][name] + "*" * (name in row["filled"]) for name in names]
