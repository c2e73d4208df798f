"""What the text of one cell or one column name means."""

import calendar
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, datetime, timedelta

import numpy as np

_MISSING = {"", "?", "na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "\\n", "#n/a"}
_MISSING |= {"#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!"}
PLACEHOLDERS = {"-", "--", "–", "—", ".", "none", "missing"}  # these may also name a category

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
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,20}(\.[0-9]+)?")
CLOCK = ":"  # the unit of times such as 13:05, whose values are hours
_TIME = re.compile(r"\s*(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?(?:([ap])\.?m\.?)?\s*", re.I)
_DIGIT = re.compile(r"\d")
_CURRENCY = re.compile(r"^([-+]?) ?[$€£¥₹] ?| ?[$€£¥₹]$")
WITH_CURRENCY = r".*[$€£¥₹].*"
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
    return re.sub(r"^\s*#|[\s_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name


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


def category_key(cell: str, keep_case: bool = False) -> str:
    """What two spellings of a category have in common. In short codes (Aa, AA) case counts."""
    text = " ".join(unicodedata.normalize("NFKC", cell).split())
    text = _IDLE_ENDING.sub(r"\1", text)
    is_word = len(text) > 2 or text.casefold() in ("no", "ok")
    return text.casefold() if is_word and not keep_case else text


def cell_text(cell: object) -> str:
    if isinstance(cell, float | np.floating):
        return str(cell).removesuffix(".0") if cell == cell else ""
    return "" if cell is None else str(cell)


def is_missing(cell: str, placeholders: bool = True) -> bool:
    text = cell.strip().casefold()
    return text in _MISSING or (placeholders and text in PLACEHOLDERS)


def present(cells: Iterable[str | None]) -> list[str]:
    return [cell.strip() for cell in cells if cell and not is_missing(cell)]


def number(cell: str, decimal: str, unit: str = "") -> float:
    """The cell's finite value under a decimal mark, or NaN. It may end in `unit`.

    >>> number("1.234,5 €", ","), number("12,5", ".")
    (1234.5, nan)
    """
    if decimal == "." and _PLAIN_NUMBER.fullmatch(cell):
        return float(cell)
    if not _DIGIT.search(cell):
        return math.nan
    if unit == CLOCK and (time := _TIME.fullmatch(cell)):
        return _hour(int(time[1]), time[4]) + int(time[2]) / 60 + float(time[3] or 0) / 3600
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


def unit(counts: Mapping[str, int], share: float = 0.5) -> str:
    """What follows the number in over `share` of the cells, or else a % sign that follows any.

    >>> unit({"3 kg": 1, "4.5kg": 1, "NA": 5})
    'kg'
    """
    found: Counter[str] = Counter()
    for cell, count in counts.items():
        if suffix := _UNIT.fullmatch(cell):
            found[suffix[1]] += count
        elif _TIME.fullmatch(cell):
            found[CLOCK] += count
    for name, count in found.most_common(1):
        if count > share * sum(n for cell, n in counts.items() if not is_missing(cell)):
            return name
    return "%" if "%" in found else ""


def currency(cells: Iterable[str]) -> tuple[str, str]:
    """The sign before these amounts and that after them, if they all have the same.

    >>> currency(["$5", "-$7.50"]), currency(["5 €"]), currency(["$5", "£5"])
    (('$', ''), ('', ' €'), ('', ''))
    """
    signs = {
        ("", found[0]) if found.start() else (found[0].lstrip("-+ "), "")
        for found in map(_CURRENCY.search, map(str.strip, cells))
        if found
    }
    return signs.pop() if len(signs) == 1 else ("", "")


def time_text(hours: float) -> str:
    minutes, seconds = divmod(round(hours * 3600), 60)
    return f"{minutes // 60:02}:{minutes % 60:02}" + f":{seconds:02}" * bool(seconds)


def decimal_marks(cells: Iterable[str]) -> str:
    """The marks under which most cells are numbers: both, if the cells cannot tell."""
    counts = dict.fromkeys(".,", 0)
    for cell in cells:
        for mark in counts:
            counts[mark] += not math.isnan(number(cell, mark))
        if abs(counts["."] - counts[","]) > 5:
            break
    return "".join(mark for mark in counts if counts[mark] == max(counts.values()))


def day(cell: str, order: str, last_year: int = 2068) -> float:
    """Days since 1970, or NaN. `order` ("dmy" or "mdy") settles dates such as 01/02/2024.

    A year of two digits falls in the hundred years that end with `last_year`.

    >>> day("2/1/1970", "dmy"), day("Jan 2, 1970 12:00", "dmy")
    (1.0, 1.5)
    """
    if not _DIGIT.search(text := cell.strip()):
        return math.nan
    try:
        if text[4:5] == "-" == text[7:8]:
            moment = datetime.fromisoformat(text)
        else:
            moment = _local_date(text.lower(), order, last_year)
    except (ValueError, OverflowError):
        return math.nan
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) / timedelta(days=1)


def date_text(days: float) -> str:
    moment = _EPOCH + timedelta(seconds=round(days * 86_400))
    return moment.replace(tzinfo=None).isoformat(" ").removesuffix(" 00:00:00")


def _hour(hour: float, half: str | None) -> float:
    """On the 24-hour clock. `half` says a.m. or p.m."""
    return hour % 12 + 12 * half.lower().startswith("p") if half else hour


def _local_date(text: str, order: str, last_year: int) -> datetime:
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
    hour = _hour(hour, parts["half"])
    if len(year) == 2:
        full_year = last_year - (last_year - int(year)) % 100
    else:
        full_year = datetime.strptime(year, "%Y").year
    midnight = datetime(full_year, _MONTHS.get(month) or int(month), int(date))
    return midnight + timedelta(hours=hour, minutes=minute, seconds=second)
