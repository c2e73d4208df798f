"""The most that a table may hold. Anything larger is refused before work on it starts."""

from knear.checks import LARGEST_COORDINATE

COLUMNS = 16_384  # a spreadsheet's width
LINE_BYTES = 2_000_000  # of a row of text, and so of any cell
UNPACKED_BYTES = 2_000_000_000  # of a workbook or a compressed file
NUMBER = LARGEST_COORDINATE
CLASSES = 10_000
CATEGORIES = 100  # per column: rarer ones are pooled


def check(amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise ValueError(f"it has {amount:,} {unit}, and the limit is {limit:,}")
