"""knear explain"""

from typing import Any

from click import argument, command, option

from knear.cli.options import Read, device_option, json_flag, reads_tables
from knear.cli.terminal import say, say_json, say_table
from knear.numerals import readable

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
    say(*verdict(why, f"Row {row}: {target}"), "")
    shown, shares = why["neighbours"][:_MOST_NEIGHBOURS], why["shares"]
    weightiest = sorted(shares, key=shares.get, reverse=True)[:_MOST_COLUMNS]
    cells, footnotes = neighbour_table(why, target, weightiest, _MOST_NEIGHBOURS)
    say_table(cells, left=2)
    if _is_adjusted(why):
        changes = (f"Row {each['row']}: {_adjustments(each['adjustments'], 4)}" for each in shown)
        footnotes += ["", *changes]
    if len(shown) < (count := len(why["neighbours"])) or len(shares) > _MOST_COLUMNS:
        footnotes.append(f"--json has all {count:,} neighbours and {len(shares):,} columns.")
    for line in footnotes:
        say(line)


def verdict(why: dict[str, Any], subject: str) -> list[str]:
    """An explanation's prediction, and how the neighbours came to it."""
    lines = [f"{subject} is predicted to be {_outcome(why['prediction'], 6)}"]
    if "votes" in why:
        votes = [f"{name} {share:.0%}" for name, share in why["votes"].items() if share >= 0.005]
        lines.append(f"Votes: {', '.join(votes)}")
    if _is_adjusted(why):
        changes = _adjustments(why["adjustments"], _MOST_COLUMNS)
        mean = _outcome(why["unadjusted"], 6)
        lines.append(f"That is the neighbours' mean of {mean}, adjusted by {changes}")
    if why["far"]:
        lines.append("This row is far from all of the training rows, so trust the prediction less.")
    return lines


def neighbour_table(
    why: dict[str, Any], target: str, columns: list[str], most_neighbours: int
) -> tuple[list[list[str]], list[str]]:
    """The rows of cells, headings first, and any footnote."""
    shares, neighbours, is_adjusted = why["shares"], why["neighbours"], _is_adjusted(why)
    names = [name for name in shares if name in columns]
    shown, rest = neighbours[:most_neighbours], neighbours[most_neighbours:]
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
    has_gaps = any(set(each["filled"]) & set(names) for each in (why, *shown))
    return rows, ["* missing in the table, and filled in"] * has_gaps


def _is_adjusted(why: dict[str, Any]) -> bool:
    return any(why.get("adjustments", {}).values())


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
    return target if isinstance(target, str) else readable(target, digits)


def _cells(row: dict[str, Any], names: list[str]) -> list[str]:
    return [row["values"][name] + "*" * (name in row["filled"]) for name in names]
