"""Why a column is of no use to learn from. Each test returns its reason, or an empty string."""

from collections.abc import Sequence

import numpy as np

from knear.arrays import Floats
from knear.tables import limits, spelling
from knear.tables.schema.cells import Codes

ROW_NUMBERS = "row numbers"
_ID_WORDS = {"id", "uuid", "guid", "rowid", "编号", "序号"}


def names_id(name: str) -> bool:
    return not _ID_WORDS.isdisjoint(spelling.words(name)[-1:])


def unvarying(values: Floats) -> str:
    present = values[~np.isnan(values)]
    if not len(present):
        return "no values"
    return "the same value throughout" if (present == present[0]).all() else ""


def row_numbers(values: Floats) -> str:
    """Whole numbers that count up, or avoid each other too well to be measurements."""
    whole = values[~np.isnan(values)]
    if len(whole) < 3 or (whole != whole.round()).any() or abs(whole).max() > 2**53:
        return ""
    counts_up = np.mean(np.diff(whole) == 1) > (0.8 if len(whole) >= 10 else 0.99)
    chance_repeats = len(whole) ** 2 / 2 / (np.ptp(whole) + 1)
    is_numbering = counts_up or (chance_repeats > 10 and np.diff(np.sort(whole)).all())
    return ROW_NUMBERS if is_numbering else ""


def unshared(categories: Sequence[str], counts: Codes) -> str:
    """Text is of use only where many rows share it."""
    wordy = np.mean([len(name.split()) for name in categories[:1000]]) >= 4
    if wordy and np.mean(counts == 1) > 0.25:
        return "free text"
    if counts.max() == 1 or len(counts) > max(10, counts.sum() / 2):
        return f"an id: {len(counts):,} different values in {counts.sum():,} rows"
    if np.sort(counts)[-limits.CATEGORIES :].sum() < counts.sum() / 2:
        return f"too many categories: {len(counts):,}"
    return ""
