"""knear fit"""

from functools import partial
from pathlib import Path
from typing import Any

from click import Choice, argument, command, option

from knear.cli import options
from knear.cli.options import Read, columns_option, reads_tables
from knear.cli.scores import account, column_lines, task_text
from knear.cli.terminal import say_json, say_table, track

_OBJECTIVES = "accuracy", "balanced-accuracy", "f1", "log-loss", "r2", "mae"
_WEIGHTS = "uniform", "distance", "gaussian", "triangular", "epanechnikov"
_SCALINGS = "learned", "standard", "range", "none"


@command()
@argument("table")
@option("--target", required=True, metavar="COLUMN", help="What to predict: a name or position.")
@options.output_option(metavar="MODEL", help="Save the model here.")
@option("--report", type=Path, metavar="FILE.html", help="Write a page with pictures of the model.")
@options.json_flag
@option("--task", type=Choice(["classification", "regression"]), help="[default: by the target]")
@columns_option("--features", help="Use exactly these columns.")
@columns_option("--ignore", help="Leave these columns out.")
@columns_option("--categorical", help="Take these columns as categories.")
@option("--group", metavar="COLUMN", help="Hold out together the rows that share this.")
@option("--no-group", is_flag=True, help="Hold rows out singly, even if an id repeats.")
@option("--time", metavar="COLUMN", help="Tune and score on later rows only.")
@option("--weight", metavar="COLUMN", help="How much each row counts.")
@option("--optimize", type=Choice(_OBJECTIVES), help="What to tune for. [default: accuracy or r2]")
@options.k_option(help="Pin k.")
@options.p_option(help="Pin p: 1, 2, inf or between.")
@option("--weights", type=Choice(_WEIGHTS), help="Pin the vote.")
@option("--scaling", type=Choice(_SCALINGS), help="Pin the scaling. [default: learned]")
@options.device_option
@reads_tables
def fit(
    read: Read,
    table: str,
    output: Path | None,
    report: Path | None,
    as_json: bool,
    device: str,
    **asked: Any,
) -> None:
    """Tune a model on a table, and score it on held-out rows.

    Infers the task and each column's type, fills missing values, drops ids, constants and free
    text, and learns the distance and k. Pinning -p, --weights or --scaling gives the textbook
    method instead, with the rest of them tuned.

    \b
    Examples:
      knear fit penguins.csv --target species -o penguins.knear
      knear fit visits.xlsx --target cost --group patient --ignore notes
      knear fit claims.csv --target fraud --optimize f1 --time date
      knear fit iris.data --target 5 -k 7 --json
    """
    from knear.cli.delivery import check_destination
    from knear.tables.model import training
    from knear.tables.model.roles import RowRoles
    from knear.tables.model.tuning import Pins
    from knear.tables.schema.selection import Roles

    for path in output, report:
        check_destination(path, [table])
    if output and report and output.resolve() == report.resolve():
        raise ValueError("-o and --report must name different files")
    check_destination(report, [], [".html", ".htm"])
    roles = Roles._make(map(asked.pop, Roles._fields))
    if roles.group and asked["no_group"]:
        raise ValueError("give --group or --no-group, not both")
    row_roles = RowRoles(asked["weight"], asked["time"], not asked["no_group"])
    pins = Pins._make(map(asked.pop, ("k", "p", "weights", "scaling", "optimize")))
    watch = partial(track, doing="Tuning")
    source = read(table)
    result = training.fit(source, roles, row_roles, pins, watch, device, bool(report))
    if output:
        result.model.save(output)
    if report:
        from knear.cli.report import write_report

        write_report(result, pins, source.notes, report)
    if as_json:
        say_json(result.summary)
    else:
        _describe(result.summary, output)


def _describe(summary: dict[str, Any], output: Path | None) -> None:
    rows = [
        ("Task", task_text(summary)),
        *column_lines(summary),
        *account(summary).items(),
        ("Saved", str(output or "no: add -o MODEL to keep the model")),
    ]
    say_table([row for row in rows if row[1]], left=2)
