"""Writing a result as CSV, TSV, Parquet or xlsx, with users' text kept as text."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from knear.tables.io.result import PLAIN_NUMBER, Result
from knear.tables.io.store import NUMBER_TYPES

SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".xlsx", "")

# SQL for `cell` with an apostrophe before a formula. Two quick tests spare most cells the patterns.
_DISARMED = r"""CASE WHEN (cell < '.' OR cell >= '=' AND cell < 'A')
    AND try_cast(cell AS DOUBLE) IS NULL AND regexp_matches(cell, '^(\s*[-+=@]|[\t\r])')
    AND NOT regexp_full_match(cell, '\s*[-+]([$€£]?[\d.,][\d .,]*([eE][-+]?\d+)? ?[%€]?)?\s*')
    THEN '''' || cell ELSE nullif(cell, '') END"""
_MOST_PATTERNS = 50
_PROBED_ROWS = 100  # enough to rule out most columns of text


def write(result: Result, path: Path, suffix: str) -> None:
    """In the format that a file name's suffix asks for."""
    if suffix == ".xlsx":
        from knear.tables.io.workbook import write_workbook  # slow to import, and seldom needed

        write_workbook(result, path)
    elif suffix == ".parquet":
        _write_parquet(result, path)
    else:
        _write_text(result, path, "\t" if suffix == ".tsv" else ",")


def _write_text(result: Result, path: Path, sep: str) -> None:
    types = result.store.types(result.table)
    texts = {name: f"{name}::VARCHAR" for name in types if types[name] not in NUMBER_TYPES}
    disarmed = {name: _DISARMED.replace("cell", text) for name, text in texts.items()}
    source = result.table
    if len(texts) > _MOST_PATTERNS:  # share one expression, which runs slower but plans at once
        listed = f"list_transform([{', '.join(texts.values())}], lambda cell: {_DISARMED})"
        source = f"(SELECT *, {listed} AS texts FROM {source})"
        disarmed = {name: f"texts[{place}]" for place, name in enumerate(texts, 1)}
    cells = (disarmed.get(name, name) for name in types)
    query = f"SELECT {_DISARMED} FROM unnest($names) AS _(cell)"
    names = [name for (name,) in result.store.run(query, names=result.names).fetchall()]
    _copy(result, _named(cells, names), source, path, f"FORMAT csv, DELIMITER '{sep}'")


def _write_parquet(result: Result, path: Path) -> None:
    """A column of text becomes numbers if all of its cells are plain ones."""
    types = result.store.types(result.table)
    untyped = (name for name, has_type in zip(types, result.has_type, strict=True) if not has_type)
    texts = [name for name in untyped if types[name] == "VARCHAR"]
    probed = _number_types(result, texts, f"LIMIT {_PROBED_ROWS}")
    found = _number_types(result, [name for name in texts if probed.get(name, True)])
    cells = (f"try_cast({name} AS {found[name]})" if found.get(name) else name for name in types)
    _copy(result, _named(cells, result.names), result.table, path, "FORMAT parquet")


def _number_types(result: Result, columns: Sequence[str], limit: str = "") -> dict[str, str | None]:
    """The SQL type that holds each column's cells, or None. An empty column is left out."""
    if not columns:
        return {}
    query = f"""SELECT name, CASE WHEN bool_and(({PLAIN_NUMBER}) IS NOT NULL)
            THEN if(bool_or(contains(cell, '.') OR contains(cell, 'e')), 'DOUBLE', 'BIGINT') END
        FROM (SELECT {", ".join(columns)} FROM {result.table} {limit})
        UNPIVOT (cell FOR name IN (COLUMNS(*))) WHERE cell <> '' GROUP BY name"""
    return dict(result.store.run(query).fetchall())


def _named(cells: Iterable[str], names: Iterable[str]) -> str:
    quoted = ('"{}"'.format(name.replace('"', '""').replace("\0", "")) for name in names)
    return ", ".join(f"{cell} AS {name}" for cell, name in zip(cells, quoted, strict=True))


def _copy(result: Result, columns: str, source: str, path: Path, options: str) -> None:
    result.store.run(
        f"COPY (SELECT {columns} FROM {source}) TO $path ({options}, USE_TMP_FILE false)",
        path=str(path.absolute()),
    )
