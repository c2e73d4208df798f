"""The rows that a command puts out: its inputs' columns side by side, and then its own."""

from collections.abc import Sequence

from knear.tables.io.table import Table
from knear.tables.spelling import distinct_names
from knear.tables.wording import listing

# SQL for the number in `cell`, or NULL if it would not read back as typed: 007, or 30 digits.
_DIGITS = r"trim(regexp_replace({}, '[-.]|e.*', '', 'g'), '0')"
PLAIN_NUMBER = rf"""CASE WHEN
    regexp_full_match(cell, '-?(0|[1-9]\d{{0,14}})(\.\d+)?(e[-+]\d\d\d?)?')
    AND (strlen(cell) <= 15 AND NOT contains(cell, 'e')
        OR {_DIGITS.format("cell")} = {_DIGITS.format("try_cast(cell AS DOUBLE)::VARCHAR")})
    THEN try_cast(cell AS DOUBLE) END"""


class Result:
    """A table of the store, which its maker fills, and the names to give its columns."""

    def __init__(self, inputs: Sequence[Table], added: Sequence[str]) -> None:
        for each in inputs:
            if each.grid.rounded:
                raise ValueError(
                    f"{each.title}: the decimals of {listing(each.grid.rounded)} have over 38 "
                    "digits, which the output would round; save them as text"
                )
        self.store = inputs[0].grid.store
        self.table = self.store.new_name()
        own = [name for each in inputs for name in _writable(each)]
        self.names = distinct_names([*distinct_names(own, str.lower, "_right"), *added], str.lower)
        # Whether a column came from a format whose text is text, even if it looks like numbers.
        self.has_type = [each.grid.header is not None for each in inputs for _ in each.names]
        self.has_type += [False] * len(added)


def _writable(table: Table) -> list[str]:
    """DuckDB cannot write two names that differ only in case."""
    names = distinct_names(table.names, str.lower)
    for old, new in zip(table.names, names, strict=True):
        if old != new:
            table.note(f"{old!r} is written as {new!r}, to differ from another in more than case")
    return names
