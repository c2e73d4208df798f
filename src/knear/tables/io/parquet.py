"""A Parquet file, or a folder of them, as a grid of cells."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from knear.tables.io.grid import Grid
from knear.tables.io.packed import signature
from knear.tables.io.store import Store

SIGNATURE = b"PAR1"
# DuckDB would make a column of any KEY=VALUE in a path, even that of the temporary folder.
_READ = "read_parquet($paths, hive_partitioning = false, union_by_name = true)"
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def load_folder(store: Store, folder: Path) -> Grid:
    """Its parts in the order of their names. A subfolder called KEY=VALUE gives a column."""
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    # Writers leave their own records in files such as _SUCCESS and .part-0.crc.
    parts = [path for path in files if not any(name[0] in "._" for name in path.parts)]
    parts.sort(key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), path.as_posix()))
    others = [path for path in parts if not signature(folder / path).startswith(SIGNATURE)]
    if others or not parts:
        cause = f"{others[0]} is not one" if others else "it has none"
        raise ValueError(f"a folder must hold Parquet files only, and {cause}")
    copies = [shutil.copyfile(folder / path, store.new_file()) for path in parts]
    keys = [dict(re.findall(r"([^/=]+)=([^/]*)/", path.as_posix())) for path in parts]
    return load_parquet(store, copies, keys)


def load_parquet(store: Store, copies: Sequence[Path], keys: Sequence[dict[str, str]] = ()) -> Grid:
    """`keys` has, for each file, the values of columns that it does not store."""
    parameters: dict[str, Any] = {"paths": [str(copy) for copy in copies]}
    types = store.types(_READ, **parameters)
    query = "SELECT name, precision > 38 FROM parquet_schema($paths)"  # more is read as DOUBLE
    stored = dict(store.run(query, **parameters).fetchall())
    # DuckDB takes V for a repeat of v, and calls it V_1.
    names = [each if each in stored else each.rpartition("_")[0] for each in types]
    own, added = ", ".join(f"c{i}" for i in range(len(names))), ""
    for key in dict.fromkeys(key for each in keys for key in each if key not in stored):
        values = [unquote(each.get(key, "")).replace(_NO_VALUE, "") for each in keys]
        parameters[column := f"c{len(names)}"] = values
        added += f", ${column}[file_index::BIGINT + 1] AS {column}"
        names.append(unquote(key))
    store.admit(len(names))
    name = store.new_name()
    store.run(f"CREATE TABLE {name} AS SELECT *{added} FROM {_READ} AS _({own})", **parameters)
    typed = {f"c{i}" for i, kind in enumerate(types.values()) if kind != "VARCHAR"}
    return Grid(store, name, names, typed, [each for each in stored if stored[each]])
