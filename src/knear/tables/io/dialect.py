"""What the user says of how a file is written."""

from typing import NamedTuple


class Dialect(NamedTuple):
    """Whatever is None is inferred."""

    sep: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    header: bool | None = None
    decimal: str | None = None
    dates: str | None = None
    missing: tuple[str, ...] = ()  # more markers of a missing cell: MARKER, or COLUMN=MARKER
    odd_rows: str | None = None  # "skip" or "keep" the rows that may not be data
    row_names: bool = False  # whether the header may lack a cell for the first column
