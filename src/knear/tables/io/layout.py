"""Trimming titles, comments, margins and totals off a grid, to leave the table itself."""

from knear.tables.io import aligned, header, odd_rows
from knear.tables.io.base import Dialect
from knear.tables.io.grid import Grid, Row, cell_count
from knear.tables.wording import counted, listing


def trim(grid: Grid, dialect: Dialect) -> list[str] | None:
    """Returns the names in the header, if there is one."""
    may_skip = dialect.odd_rows != "keep"
    if may_skip and grid.sep:
        odd_rows.drop_comments(grid)
    top, has_header = _drop_titles(grid, dialect.header)
    _drop_empty_rows(grid, cell_count(top))
    if has_header and may_skip:
        odd_rows.drop_repeats(grid, top)
        odd_rows.drop_subheaders(grid, dialect)
    names = [cell.strip() for cell in top if cell is not None]
    if has_header:
        names = _column_names(grid, names, dialect.row_names)
    _refuse_long_rows(grid, len(names))
    named = dict(zip(grid.columns, names, strict=False))
    _drop_margins(grid, named)
    if may_skip:
        odd_rows.drop_totals(grid, dialect)
    _refuse_short_rows(grid)
    return [named.get(column, "") for column in grid.columns] if has_header else None


def _drop_titles(grid: Grid, has_header: bool | None) -> tuple[Row, bool]:
    """Returns the table's first row, and whether that is a header, which is dropped too."""
    places = grid.filled(range(grid.size))
    head = grid.text(places)
    # Blanks cut a title into as many cells as it has words.
    skipped = _wordy_titles(head) if grid.sep == aligned.SEPARATOR else 0
    place, first = header.locate(head[skipped:], has_header)
    top = skipped + (first if place is None else place)
    grid.narrow(range(places[top] + (place is not None), grid.size))
    if top:
        grid.notes.append(f"skipped {counted(top, 'row')} above the table")
    if place is None and has_header is None:
        grid.notes.append("it has no header, so columns go by position (--header overrides)")
    return head[top], place is not None


def _wordy_titles(head: list[Row]) -> int:
    """How many first rows are too wide or narrow to be a header, and too wordy to be data."""
    for place, row in enumerate(head):
        lack = cell_count(head[-1]) - cell_count(row)
        if lack in (0, 1) or (lack < 0 and 2 * sum(map(header.is_figures, row)) >= cell_count(row)):
            return place
    return 0


def _drop_empty_rows(grid: Grid, width: int) -> None:
    """Those below the table, and blank lines. A whole row of empty cells in it keeps its place."""
    size = max(grid.filled(reversed(range(grid.size))), default=-1) + 1
    if size < grid.size and width > 1:
        grid.notes.append(f"skipped {counted(grid.size - size, 'empty row')} below the table")
    grid.narrow(range(size))
    if grid.empty_rows and width > 1:
        short = grid.rows_where(f"{grid.columns[width - 1]} IS NULL")
        if blank := [row for row in short if row in grid.empty_rows]:
            grid.remove(blank)


def _column_names(grid: Grid, names: list[str], row_names: bool) -> list[str]:
    """Without the # of a comment, and with room for the row names that R's write.table adds."""
    if names[0].startswith("#") and (bare := names[0].lstrip("# ")):
        grid.notes.append(f"read the name {names[0]!r} as {bare!r}")
        names = [bare, *names[1:]]
    extra = grid.columns[len(names) :][:1]
    if _first_filled(grid, extra) is None or grid.first_row(f"{extra[0]} IS NULL") is not None:
        return names
    query = f"SELECT count(DISTINCT {grid.columns[0]}) {grid.source()}"
    if not (row_names or (grid.is_quoted and grid.store.run(query).fetchall() == [(grid.size,)])):
        raise ValueError(
            f"its rows have more than the {counted(len(names), 'cell')} of its header; add "
            "--row-names if the first column has no name, or quote the cells that hold a separator"
        )
    grid.notes.append("the header is one cell short, so the first column names the rows")
    return ["", *names]


def _first_filled(grid: Grid, columns: list[str]) -> int | None:
    return grid.first_row(f"trim(concat({', '.join(columns)})) <> ''") if columns else None


def _refuse_long_rows(grid: Grid, width: int) -> None:
    """All rows may end with a separator, but where only some do, their cells may have shifted."""
    row = _first_filled(grid, extra := grid.columns[width:])
    cause = "quote the cell that holds a separator, or name another with --sep"
    if row is None and extra and (other := grid.first_row(f"{extra[0]} IS NULL")) is not None:
        row = grid.first_row(f"{extra[0]} IS NOT NULL")
        cause = f"unlike row {other + 1}, it ends with a separator: end them alike, or {cause}"
    if row is not None:
        cells = counted(width, "cell")
        raise ValueError(f"row {row + 1} has more than the {cells} of the first; {cause}")


def _refuse_short_rows(grid: Grid) -> None:
    if (row := grid.first_row(f"{grid.columns[-1]} IS NULL")) is not None:
        cells = [cell for cell in grid.text([row])[0] if cell is not None]
        raise ValueError(
            f"row {row + 1} ({listing(cells, 3)}) has {counted(len(cells), 'cell')}, "
            f"but the table has {len(grid.columns)} columns; complete it or remove it"
        )


def _drop_margins(grid: Grid, top: dict[str, str]) -> None:
    """Columns at either side that have neither a name nor values."""
    for end in 0, -1:
        while len(grid.columns) > 1 and not top.get(column := grid.columns[end]):
            if _first_filled(grid, [column]) is not None:
                break
            del grid.columns[end]
