"""Write the tables of docs/benchmarks.md from the data file: `python -m benchmarks.summary`."""

import re
from collections import defaultdict
from functools import partial
from statistics import geometric_mean

from benchmarks import record

PAGE = record.FILE.with_suffix(".md")
MOST_LOSSES = 3  # listed for each table
TOTALS = "Mean", "Seconds", "Tables"
Row = dict[str, str]


def ratio(row: Row) -> float:
    return float(row["Ratio"].removesuffix("x"))


def _races(is_against_itself: bool) -> dict[tuple[str, str], list[Row]]:
    """By suite and table."""
    races = defaultdict(list)
    for row in record.rows():
        if "Fastest rival" in row and row["Fastest rival"].startswith("knear") == is_against_itself:
            races[row["suite"], row["table"]].append(row)
    return races


def suites(is_against_itself: bool = False) -> list[str]:
    lines = ["| Suite | Work | Rows | Worst | Mean | Best |", "|---|---|--:|--:|--:|--:|"]
    for (suite, table), rows in _races(is_against_itself).items():
        ratios = list(map(ratio, rows))
        figures = (f"{x:.3g}x" for x in (min(ratios), geometric_mean(ratios), max(ratios)))
        lines.append(f"| `{suite}` | {table} | {len(rows)} | {' | '.join(figures)} |")
    return lines


def losses() -> list[str]:
    lines = ["| Suite | Work | knear | Fastest rival | Ratio |", "|---|---|--:|---|--:|"]
    for (suite, table), rows in _races(False).items():
        lost = sorted((row for row in rows if ratio(row) < 1), key=ratio)
        lines += [
            f"| `{suite}` | {table.split(',')[0]}: {' | '.join(list(row.values())[2:])} |"
            for row in lost[:MOST_LOSSES]
        ]
        if more := lost[MOST_LOSSES:]:
            lines.append(f"| `{suite}` | {len(more)} more | | | from {more[0]['Ratio']} |")
    return lines


def table(title: str) -> list[str]:
    """With ": totals" after its title, just the rows that sum it up."""
    title, wants_totals, _ = title.partition(": totals")
    rows = [dict(list(row.items())[2:]) for row in record.rows() if row["table"] == title]
    rows = [row for row in rows if not wants_totals or row["Table"].startswith(TOTALS)]
    lines = [f"| {' | '.join(cells)} |" for cells in (rows[0], *(row.values() for row in rows))]
    return [lines[0], f"|---|{'--:|' * (len(rows[0]) - 1)}", *lines[1:]]


def page() -> str:
    """A comment `<!-- rows: NAME -->` stands above each table that is written here."""

    def written(found: re.Match[str]) -> str:
        own = {"suites": suites, "features": partial(suites, True), "losses": losses}.get(found[2])
        return "\n".join([found[1], *(own() if own else table(found[2])), ""])

    return re.sub(r"(<!-- rows: (.+) -->)\n(?:\|.*\n)*", written, PAGE.read_text("utf-8"))


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
