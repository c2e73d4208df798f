"""A scratch DuckDB database that holds cells and spills to disk, so that memory stays flat."""

import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import duckdb
from numpy.typing import NDArray

from knear.tables import limits
from knear.threads import capped

NUMBER_TYPES = "DOUBLE", "BIGINT", "INTEGER"  # not FLOAT, whose 0.1 is meant as its text shows it
_LEAST_MEGABYTES, _MOST_MEGABYTES = 256, 65_536
_MOST_THREADS = 4  # each holds blocks that cannot spill


class Store:
    """Users' text reaches it only as data or bound parameters: columns are c0, c1 and so on."""

    def __init__(self, database: duckdb.DuckDBPyConnection, folder: Path) -> None:
        self._database, self.folder = database, folder
        self._serial = count()
        self._appended: set[str] = set()
        self._allow(_LEAST_MEGABYTES)
        [(cores,)] = self.run("SELECT current_setting('threads')").fetchall()
        self._threads = min(capped(cores), _MOST_THREADS)
        self.run(f"SET threads = {self._threads}")

    def new_name(self) -> str:
        return f"t{next(self._serial)}"

    def new_file(self) -> Path:
        return self.folder / self.new_name()

    def admit(self, columns: int) -> None:
        """Make room for a table this wide: each column holds blocks that cannot spill."""
        limits.check(columns, limits.COLUMNS, "columns")
        self._allow(self._megabytes + columns // 2)

    def run(self, statement: str, **parameters: Any) -> duckdb.DuckDBPyConnection:
        """A statement that needs more memory gets it by running out."""
        while True:
            try:
                return self._database.execute(statement, parameters)
            except duckdb.IOException as error:
                if failed_write := re.search(r'Could not write file .*": ([^"]+)', str(error)):
                    raise OSError(failed_write[1]) from error
                raise
            except duckdb.OutOfMemoryException as error:
                if self._megabytes >= _MOST_MEGABYTES:
                    raise MemoryError(
                        "there is too little memory or temporary disk space"
                    ) from error
                self._allow(2 * self._megabytes)

    def run_serially(self, statement: str, **parameters: Any) -> None:
        """For one that cannot use a second thread, and would still set up each column for it."""
        self.run("SET threads = 1")
        self.run(statement, **parameters)
        self.run(f"SET threads = {self._threads}")

    def types(self, table: str, **parameters: Any) -> dict[str, str]:
        """Each column's name, and its SQL type."""
        described = self.run(f"DESCRIBE FROM {table}", **parameters).fetchall()
        return {name: kind for name, kind, *_ in described}

    def size(self, table: str) -> int:
        return int(self.run(f"SELECT count(*) FROM {table}").fetchall()[0][0])

    def append(
        self, name: str, arrays: Mapping[str, NDArray[Any]], query: str, **parameters: Any
    ) -> None:
        """Add a query's rows to a table, which is made on first use.

        The query sees `arrays` as the table `chunk`, with NULL for NaN.
        """
        self._database.register("chunk", dict(arrays))
        action = f"INSERT INTO {name}" if name in self._appended else f"CREATE TABLE {name} AS"
        self.run(f"{action} {query}", **parameters)
        self._appended.add(name)
        self._database.unregister("chunk")

    def _allow(self, megabytes: int) -> None:
        self._megabytes = megabytes
        self._database.execute(f"SET memory_limit = '{megabytes}MB'")


@contextmanager
def open_store() -> Iterator[Store]:
    with tempfile.TemporaryDirectory(prefix="knear-") as folder:
        settings: dict[str, Any] = {
            "autoinstall_known_extensions": False,  # it would download them
            "autoload_known_extensions": False,
            "disabled_optimizers": "common_subexpressions",  # quadratic in the columns
            "python_enable_replacements": False,
            "temp_directory": folder,
        }
        with duckdb.connect(config=settings) as database:
            database.execute("SET enable_progress_bar = false")
            database.execute("SET TimeZone = 'UTC'")  # so that text is the same on any machine
            try:
                yield Store(database, Path(folder))
            except RuntimeError as error:
                if str(error) == "Query interrupted":  # what DuckDB makes of Ctrl-C
                    raise KeyboardInterrupt from None
                raise
