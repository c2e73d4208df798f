"""What the commands that read tables share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Protocol

from typer import Argument, Option

from knear.cli.terminal import note

if TYPE_CHECKING:
    from knear.tables.table import Table

TableFile = Annotated[
    str,
    Argument(metavar="TABLE", help="CSV or other delimited text, xlsx or Parquet; - for stdin."),
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model saved by `knear fit -o`.")]
Output = Annotated[
    Path | None,
    Option("--output", "-o", help="A .csv, .tsv, .parquet or .xlsx file. [default: CSV to stdout]"),
]
Device = Annotated[Literal["cpu", "cuda"], Option(help="Where to search; answers are the same.")]
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]

_DIALECT = {
    "sep": Annotated[str | None, Option(metavar="CHAR", help="';', tab, space (any run)...")],
    "encoding": Annotated[str | None, Option(metavar="NAME", help="Such as utf-8, cp1252 or gbk.")],
    "sheet": Annotated[
        str | None, Option(metavar="NAME", help="A workbook's sheet, or its number.")
    ],
    "header": Annotated[bool | None, Option(help="Whether a row names the columns.")],
    "decimal": Annotated[Literal[".", ","] | None, Option(help="The decimal mark.")],
    "dates": Annotated[Literal["dmy", "mdy"] | None, Option(help="How to read 01/02/2024.")],
}


class Read(Protocol):
    def __call__(self, path: str, /) -> "Table": ...


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options on how files are written, and a `Read` as its first argument.

    The guesses made in reading are printed when the command ends.
    """

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        from knear.tables.dialect import Dialect
        from knear.tables.store import open_store
        from knear.tables.table import Table

        dialect = Dialect(**{name: arguments.pop(name) for name in _DIALECT})
        tables = []

        def read(path: str) -> Table:
            tables.append(Table(store, path, dialect))
            return tables[-1]

        with open_store() as store:
            command(read, **arguments)
        for table in tables:
            for guess in table.notes:
                note(f"Note: {table.title}: {guess}")

    _, *own = inspect.signature(command).parameters.values()
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in _DIALECT.items()
    ]
    run.__dict__["__signature__"] = inspect.Signature([*own, *shared])
    run.__annotations__ = {each.name: each.annotation for each in (*own, *shared)}
    return run
