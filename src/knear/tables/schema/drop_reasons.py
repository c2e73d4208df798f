"""Why a column is of no use to learn from. Each test returns its reason, or an empty string.

None of them looks at the order of the rows, and a name only ever supports what the values show.
"""

import re
from collections.abc import Callable, Sequence

import numpy as np

from knear.arrays import Floats
from knear.tables import limits, spelling
from knear.tables.schema.cells import Codes

ROW_NUMBERS = "row numbers"
UNCLEAR_SERIES = "row numbers, or else a series that the target follows"
_ID_WORDS = {"id", "uuid", "guid", "rowid", "编号", "序号"}
_NUMBER_WORDS = {"number", "num", "no", "nr", "code", "key", "index"}  # not only of ids
_CODE_WORDS = {"code", "zip", "zipcode", "postcode", "plz", "fips", "sku"}
_SUBJECT_WORDS = {"patient", "subject", "participant", "person", "individual", "respondent"}
_SUBJECT_WORDS |= {"user", "customer", "client", "account", "student", "employee", "sample"}
_SERIAL = re.compile(r"(\D+)\d+")  # P017
_YEARS = 1500, 2200
_NEARLY_ALL = 0.85
_LONG_CODE = 10**6


def names_id(name: str) -> bool:
    return not _ID_WORDS.isdisjoint(spelling.words(name)[-1:])


def names_number(name: str) -> bool:
    return not (_ID_WORDS | _NUMBER_WORDS).isdisjoint(spelling.words(name)[-1:])


def names_code(name: str) -> bool:
    return not _CODE_WORDS.isdisjoint(spelling.words(name)[-1:])


def names_subject(name: str) -> bool:
    """As `patient`, `patient_id` and `Sample Number` do."""
    words = [word for word in spelling.words(name) if word not in _ID_WORDS | _NUMBER_WORDS]
    return len(words) == 1 and words[0] in _SUBJECT_WORDS


def whole_numbers(values: Floats) -> Floats:
    """The values that are present, sorted, if all of them are whole. Otherwise none."""
    present = values[~np.isnan(values)]
    return np.sort(present) if (present == np.rint(present)).all() else present[:0]


def unvarying(values: Floats) -> str:
    present = values[~np.isnan(values if values.ndim == 1 else values[:, 0])]
    if not len(present):
        return "no values"
    return "the same value throughout" if (present == present[0]).all() else ""


def row_numbers(values: Floats, name: str = "") -> str:
    """Numbers that count the rows, or the things that have a few rows each."""
    whole = whole_numbers(values)
    return ROW_NUMBERS if numbers_subjects(name, whole) else numbering(whole)


def numbers_subjects(name: str, whole: Floats) -> bool:
    is_named = len(whole) > 0 and names_subject(name)
    return is_named and is_repeating_id(name, np.unique(whole, return_counts=True)[1])


def numbering(whole: Floats) -> str:
    """Sorted whole numbers that avoid each other too well to be measurements, and are not years."""
    if len(whole) < 3 or max(-whole[0], whole[-1]) > 2**53:
        return ""
    places = whole[-1] - whole[0] + 1
    counts_all = places == len(whole) and (whole[0] in (0, 1) or len(whole) >= 10)
    chance_repeats = len(whole) ** 2 / 2 / places
    are_years = _YEARS[0] <= whole[0] and whole[-1] <= _YEARS[1]
    is_numbering = (counts_all or chance_repeats > 10) and np.diff(whole).all() and not are_years
    return ROW_NUMBERS if is_numbering else ""


def may_be_a_series(whole: Floats) -> bool:
    """Whether row numbers could also be a depth or an age, with one row for each."""
    return bool(whole[0] not in (0, 1) and whole[-1] - whole[0] + 1 == len(whole))


def serial_numbers(name: str, whole: Floats, has_bearing: Callable[[], bool]) -> str:
    """Long whole numbers, nearly all different, with two more signs of being ids.

    The signs are a name that says so, one length of seven digits or more, and no bearing on the
    target. A price or a population shows one at most.
    """
    if len(whole) < 20 or whole[0] < 0 or whole[len(whole) // 2] < 1000:
        return ""
    distinct = int(np.count_nonzero(np.diff(whole))) + 1
    if distinct < _NEARLY_ALL * len(whole):
        return ""
    low, high = whole[[len(whole) // 20, -1 - len(whole) // 20]]
    is_uniform = low >= _LONG_CODE and len(f"{low:.0f}") == len(f"{high:.0f}")
    signs = int(names_number(name) or names_subject(name)) + int(is_uniform)
    return _an_id(distinct, len(whole)) if signs == 2 or (signs and not has_bearing()) else ""


def is_repeating_id(name: str, counts: Codes, categories: Sequence[str] = ()) -> bool:
    """Whether values name things that have several rows each, as patients have visits.

    Ordinary categories are few, and have many rows each. Ids are many, have few rows each, and
    are written or named as ids. Fewer will do where the name says whose they are.
    """
    if 2 * counts[counts > 1].sum() < counts.sum():
        return False
    if names_subject(name) and len(counts) >= 10:
        return True
    if len(counts) < max(30, 2 * counts.mean()):
        return False
    stems = {found and found[1] for found in map(_SERIAL.fullmatch, categories)}
    return names_id(name) or (len(stems) == 1 and None not in stems)


def unshared(categories: Sequence[str], counts: Codes) -> str:
    """Text is of use only where many rows share it."""
    if np.mean(counts == 1) > 0.25 and " ".join(categories).count(" ") + 1 >= 4 * len(counts):
        return "free text"
    if counts.max() == 1 or len(counts) > max(10, counts.sum() / 2):
        return _an_id(len(counts), counts.sum())
    if np.sort(counts)[-limits.CATEGORIES :].sum() < counts.sum() / 2:
        return f"too many categories: {len(counts):,}"
    return ""


def _an_id(distinct: int, rows: int) -> str:
    return f"an id: {distinct:,} different values in {rows:,} rows"
