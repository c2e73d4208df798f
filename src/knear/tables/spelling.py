"""What the text of one cell or one column name means."""

import calendar
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime, timedelta

_MISSING = {"", "?", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "\\n", "#n/a"}
_MISSING |= {"#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!"}
_PLACEHOLDERS = {"-", "--", "–", "—", ".", "none", "missing"}  # these may also name a class

_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:[1-9]\d{{0,2}}(?:[{other} '’]\d{{2,3}})*[{other} '’]\d{{3}}|\d*)"
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, other in (".,", ",.")
}
# The full-width signs of East Asian keyboards, and a typeset minus, in ASCII.
NARROW = {0xFF00 + offset: 0x20 + offset for offset in range(1, 95)} | {ord("−"): ord("-")}
_UNIT = re.compile(r"\s*[-+−]?\d[\d\s.,]*+(%|[^\d\s.,%$€£¥₹:/+-][^\s\d]*)\s*")
_DIGIT = re.compile(r"\d")
_CURRENCY = re.compile(r"^([-+]?) ?[$€£¥₹] ?| ?[$€£¥₹]$")
# That of 12.0 or "Yes.", but not of 12,000.
_IDLE_ENDING = re.compile(r"^(?!-?[1-9]\d{0,2}[.,]000$)(-?\d+)[.,]0+$|(?<=[^\W\d]{2})\.$")

_MONTHS = {
    name.lower(): number
    for names in (calendar.month_name, calendar.month_abbr)
    for number, name in enumerate(names)
}
_DATE = re.compile(
    r"(?P<a>\w+)[-/. 年]+(?P<b>\w+)[-/., 月]+(?P<c>\d{1,4})日?"
    r"(?:[t, ]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?)?"
)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def name_key(name: str) -> str:
    """What two spellings of a column's name have in common."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name


def distinct_names(names: Iterable[str], key: Callable[[str], str], suffix: str = "") -> list[str]:
    """`names`, with a suffix and then a number on each whose key repeats."""
    taken: dict[str, str] = {}
    for name in names:
        free, number = name + suffix * (key(name) in taken), 2
        while key(free) in taken:
            free, number = f"{name}{suffix}_{number}", number + 1
        taken[key(free)] = free
    return list(taken.values())


def words(name: str) -> list[str]:
    """
    >>> words("pickupLat (deg)")
    ['pickup', 'lat', 'deg']
    """
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def category_key(cell: str) -> str:
    """What two spellings of a category have in common. In short codes (Aa, AA) case counts."""
    text = " ".join(unicodedata.normalize("NFKC", cell).split())
    text = _IDLE_ENDING.sub(r"\1", text)
    return text.casefold() if len(text) > 2 or text.casefold() in ("no", "ok") else text


def other_reading(key: str) -> str:
    """What a category also answers to, unless another does: 1.000 is only rarely a thousand.

    >>> other_reading("1.000"), other_reading("1"), other_reading("1,000")
    ('1', '1.000', '1,000')
    """
    if not (whole := re.fullmatch(r"(-?\d+)(\.000)?", key)):
        return key
    return whole[1] if whole[2] else f"{key}.000"


def is_missing(cell: str, placeholders: bool = True) -> bool:
    text = cell.strip().casefold()
    return text in _MISSING or (placeholders and text in _PLACEHOLDERS)


def present(cells: Iterable[str | None]) -> list[str]:
    return [cell.strip() for cell in cells if cell and not is_missing(cell)]


def number(cell: str, decimal: str, unit: str = "") -> float:
    """The cell's finite value under a decimal mark, or NaN. It may end in `unit`.

    >>> number("1.234,5 €", ","), number("12,5", ".")
    (1234.5, nan)
    """
    if not _DIGIT.search(cell):
        return math.nan
    if unit != "%":  # that sign is part of the number
        cell = cell.strip().removesuffix(unit)
    text = _CURRENCY.sub(r"\1", " ".join(cell.translate(NARROW).split()), count=1)
    digits = text.removesuffix("%").rstrip()
    if not _NUMBER[decimal].fullmatch(digits):
        return math.nan
    plain = re.sub(rf"[^-+\deE{decimal}]", "", digits).replace(",", ".")
    try:
        value = float(plain if digits == text else f"{plain}e-2")
    except ValueError:
        return math.nan
    return value if math.isfinite(value) else math.nan


def unit(cells: Sequence[str]) -> str:
    """What follows the number in most cells, or else a % sign that follows any.

    >>> unit(["3 kg", "4.5kg", "NA"])
    'kg'
    """
    found = Counter(each[1] for each in map(_UNIT.fullmatch, cells) if each)
    usual = (name for name, count in found.items() if 2 * count > len(present(cells)))
    return next(usual, "%" if "%" in found else "")


def decimal_marks(cells: Iterable[str]) -> str:
    """The marks under which most cells are numbers: both, if the cells cannot tell."""
    counts = dict.fromkeys(".,", 0)
    for cell in cells:
        for mark in counts:
            counts[mark] += not math.isnan(number(cell, mark))
        if abs(counts["."] - counts[","]) > 5:
            break
    return "".join(mark for mark in counts if counts[mark] == max(counts.values()))


def day(cell: str, order: str) -> float:
    """Days since 1970, or NaN. `order` ("dmy" or "mdy") settles dates such as 01/02/2024.

    >>> day("2/1/1970", "dmy"), day("Jan 2, 1970 12:00", "dmy")
    (1.0, 1.5)
    """
    if not _DIGIT.search(text := cell.strip()):
        return math.nan
    try:
        is_iso = text[4:5] == "-" == text[7:8]
        moment = datetime.fromisoformat(text) if is_iso else _local_date(text.lower(), order)
    except (ValueError, OverflowError):
        return math.nan
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) / timedelta(days=1)


def date_text(days: float) -> str:
    moment = _EPOCH + timedelta(seconds=round(days * 86_400))
    return moment.replace(tzinfo=None).isoformat(" ").removesuffix(" 00:00:00")


def _local_date(text: str, order: str) -> datetime:
    if not (parts := _DATE.fullmatch(text)):
        raise ValueError(text)
    a, b, c = parts.group("a", "b", "c")
    if len(a) == 4 and a.isdigit():
        year, month, date = a, b, c
    elif a in _MONTHS or (order == "mdy" and b not in _MONTHS):
        month, date, year = a, b, c
    else:
        date, month, year = a, b, c
    hour, minute, second = (float(parts[unit] or 0) for unit in ("hour", "minute", "second"))
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    full_year = datetime.strptime(year, "%y" if len(year) == 2 else "%Y").year
    midnight = datetime(full_year, _MONTHS.get(month) or int(month), int(date))
    return midnight + timedelta(hours=hour, minutes=minute, seconds=second)
