"""The `knear` command. Each command imports its machinery when run, so that --help is quick.

Each command has the file of its name. They share the rest:

options.py    the options of several commands, and the reading of tables
terminal.py   printing, and the progress bar
delivery.py   checking an output's path, and writing a table there
scores.py     a fit in words, which report.py also puts in a page
points.py     points as people type them
"""

import atexit
import gc
import io
import signal
import sys
from collections.abc import Sequence

import click

import knear
from knear.cli import (
    evaluate,
    explain,
    fit,
    impute,
    join,
    outliers,
    predict,
    similar,
    tree,
    warm_up,
)
from knear.cli.terminal import note

# From kill, a closed terminal, and a closed console on Windows.
_STOPS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]


class _Commands(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        return list(self.commands)  # in the order of use

    def invoke(self, context: click.Context) -> None:
        try:
            super().invoke(context)
        except KeyboardInterrupt:  # Click would print "Aborted!" and exit with 1
            context.exit(130)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(knear.__version__, message="knear %(version)s")
def app() -> None:
    """Exact k-nearest-neighbour models and joins for tables.

    A table is CSV or other delimited text, xlsx, Parquet or ARFF, and may be compressed.
    - is standard input.

    \b
    Examples:
      knear fit penguins.csv --target species -o penguins.knear
      knear predict penguins.knear new.csv -o answers.xlsx
      knear join stops.csv towns.csv --within 10km
    """


app.add_command(fit.fit)
app.add_command(predict.predict)
app.add_command(evaluate.evaluate)
app.add_command(explain.explain)
app.add_command(join.join)
app.add_command(similar.similar)
app.add_command(outliers.outliers)
app.add_command(impute.impute)
app.add_command(tree.tree)
app.add_command(warm_up.warm_up)


def _skip_last_collection() -> None:
    """Collecting Numba's objects takes a tenth of a second, but Triton lists any that are left."""
    if "triton" not in sys.modules:
        gc.freeze()


def _interrupt(*_: object) -> None:
    """Unwind as Ctrl-C does, so that scratch files are removed."""
    for stop in _STOPS:  # a terminal and its shell each send one, and the second must not cut in
        signal.signal(stop, lambda *_: None)
    raise KeyboardInterrupt


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 2 for a user's mistake, 130 if it is stopped."""
    gc.set_threshold(1_000_000)  # imports make many objects and little garbage
    atexit.register(_skip_last_collection)
    for stop in _STOPS:
        if signal.getsignal(stop) != signal.SIG_IGN:  # as under nohup
            signal.signal(stop, _interrupt)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="knear", windows_expand_args=False)
    except SystemExit as end:
        return int(end.code or 0)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        note(f"Error: {where}{error.strerror or error}")
    except (ValueError, MemoryError) as error:
        note(f"Error: {error}")
    return 2
