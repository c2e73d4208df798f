"""The `knear` command. Each command imports its machinery when run, so that --help is quick."""

import atexit
import gc
import io
import signal
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

import knear
from knear.cli import evaluate, explain, fit, join, predict, tree, warm_up
from knear.cli.terminal import note

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command()(fit.fit)
app.command()(predict.predict)
app.command()(evaluate.evaluate)
app.command()(explain.explain)
app.command()(join.join)
app.command(context_settings={"ignore_unknown_options": True})(tree.tree)  # as in "-1,2 3,4"
app.command()(warm_up.warm_up)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"knear {knear.__version__}")
        raise typer.Exit


@app.callback()
def _knear(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Exact k-nearest-neighbour models and joins for CSV, xlsx and Parquet tables.

    \b
    Examples:
      knear fit penguins.csv --target species -o penguins.knear
      knear predict penguins.knear new.csv -o answers.xlsx
      knear join stops.csv towns.csv --geo --within 10km
    """


def _skip_last_collection() -> None:
    """Collecting Numba's objects takes a tenth of a second, but Triton lists any that are left."""
    if "triton" not in sys.modules:
        gc.freeze()


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status: 2 for a user's mistake, 130 if it is stopped."""
    gc.set_threshold(1_000_000)  # imports make many objects and little garbage
    atexit.register(_skip_last_collection)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that scratch files are removed
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="knear", windows_expand_args=False)
    except SystemExit as stop:
        return int(stop.code or 0)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        note(f"Error: {where}{error.strerror or error}")
    except (ValueError, MemoryError) as error:
        note(f"Error: {error}")
    return 2
