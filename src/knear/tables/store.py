"""A scratch DuckDB database that holds cells and spills to disk, so that memory stays flat."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import duckdb
from numpy.typing import NDArray

Arrays = Mapping[str, NDArray[Any]]

_BASE_MEGABYTES = 200
_THREADS = min(os.cpu_count() or 1, 4)


class Store:
    """Users' text reaches it only as data or bound parameters: columns are c0, c1 and so on."""

    def __init__(self, sql: duckdb.DuckDBPyConnection, folder: Path) -> None:
        self.sql = sql
        self._folder = folder
        self._serial = count()
        self._columns = 0

    def new_name(self) -> str:
        return f"t{next(self._serial)}"

    def new_file(self) -> Path:
        return self._folder / self.new_name()

    def make_room(self, columns: int) -> None:
        """Each thread keeps a few blocks of every column in memory, which cannot spill."""
        self._columns += columns
        megabytes = _BASE_MEGABYTES + 2 * _THREADS * self._columns
        self.sql.execute(f"SET memory_limit = '{megabytes}MB'")

    def append(self, name: str, arrays: Arrays) -> None:
        """Add rows to a table, which is made on first use. NaN and None become NULL."""
        self.sql.register("chunk", dict(arrays))
        kinds = (
            f"{column}::VARCHAR AS {column}" if array.dtype == object else column
            for column, array in arrays.items()
        )
        rows = f"SELECT {', '.join(kinds)} FROM chunk"
        self.sql.execute(f"CREATE TABLE IF NOT EXISTS {name} AS {rows} LIMIT 0")
        self.sql.execute(f"INSERT INTO {name} {rows}")
        self.sql.unregister("chunk")


@contextmanager
def open_store() -> Iterator[Store]:
    with tempfile.TemporaryDirectory(prefix="knear-") as folder:
        settings: dict[str, Any] = {
            "autoinstall_known_extensions": False,  # it would download them
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": folder,
            "threads": _THREADS,
        }
        with duckdb.connect(config=settings) as sql:
            sql.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
            yield Store(sql, Path(folder))
