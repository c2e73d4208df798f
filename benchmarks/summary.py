"""Write the tables of docs/benchmarks.md from the data file: `python -m benchmarks.summary`."""

import re
from itertools import groupby
from statistics import geometric_mean

from benchmarks import record

PAGE = record.FILE.with_suffix(".md")
MOST_LOSSES = 3  # listed for each table


def ratio(row: dict[str, str]) -> float:
    return float(row["Ratio"].removesuffix("x"))


def _races() -> list[tuple[tuple[str, str], list[dict[str, str]]]]:
    raced = [row for row in record.rows() if "Fastest rival" in row]
    place = {(row["suite"], row["table"]): None for row in raced}
    ordered = sorted(raced, key=lambda row: list(place).index((row["suite"], row["table"])))
    return [(key, list(rows)) for key, rows in groupby(ordered, lambda x: (x["suite"], x["table"]))]


def suites() -> list[str]:
    lines = ["| Suite | Work | Rows | Worst | Mean | Best |", "|---|---|--:|--:|--:|--:|"]
    for (suite, table), rows in _races():
        ratios = [max(ratio(row), 0.005) for row in rows]
        figures = (f"{x:.3g}x" for x in (min(ratios), geometric_mean(ratios), max(ratios)))
        lines.append(f"| `{suite}` | {table} | {len(rows)} | {' | '.join(figures)} |")
    return lines


def losses() -> list[str]:
    lines = ["| Suite | Work | knear | Fastest rival | Ratio |", "|---|---|--:|---|--:|"]
    for (suite, _), rows in _races():
        lost = sorted(
            (row for row in rows if ratio(row) < 1 and "knear" not in row["Fastest rival"]),
            key=ratio,
        )
        lines += [
            f"| `{suite}` | {' | '.join(list(row.values())[2:])} |" for row in lost[:MOST_LOSSES]
        ]
        if more := lost[MOST_LOSSES:]:
            lines.append(f"| `{suite}` | {len(more)} more | | | from {more[0]['Ratio']} |")
    return lines


def table(title: str) -> list[str]:
    """The first that was printed under a title."""
    rows = [dict(list(row.items())[2:]) for row in record.rows() if row["table"] == title]
    rows = [row for row in rows if row.keys() == rows[0].keys()]
    lines = [f"| {' | '.join(cells)} |" for cells in (rows[0], *(row.values() for row in rows))]
    return [lines[0], f"|---|{'--:|' * (len(rows[0]) - 1)}", *lines[1:]]


def page() -> str:
    """A comment `<!-- rows: NAME -->` stands above each table that is written here."""

    def written(found: re.Match[str]) -> str:
        own = {"suites": suites, "losses": losses}.get(found[2])
        return "\n".join([found[1], *(own() if own else table(found[2])), ""])

    return re.sub(r"(<!-- rows: (.+) -->)\n(?:\|.*\n)*", written, PAGE.read_text("utf-8"))


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
