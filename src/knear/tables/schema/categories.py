"""Which spellings are one category, in a training table and in new rows."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import numpy as np

from knear.arrays import Floats
from knear.tables import spelling
from knear.tables.io.base import Texts
from knear.tables.schema.cells import OTHER

TRUTH = dict.fromkeys(["1", "true", "t", "yes", "y"], 1.0)
TRUTH |= dict.fromkeys(["0", "false", "f", "no", "n"], 0.0)
_COMMON = 0.1  # of the commonest spelling's rows: a rarer one is a slip of the hand
_WHOLE = re.compile(r"(-?)0*(\d+)(?:\.000)?")


class Lookup:
    """Finds a cell's place among some categories: OTHER if it has none, or NaN if it is missing."""

    def __init__(self, categories: Sequence[str], markers: Sequence[str] = ()) -> None:
        self._categories = categories
        self._marked = set(map(spelling.category_key, markers))
        self._places = {spelling.category_key(name): i for i, name in enumerate(categories)}
        self._keep_case = len(self._places) < len(categories)
        if self._keep_case:
            self._places = {spelling.category_key(x, True): i for i, x in enumerate(categories)}
        self._as_typed = {} if markers else {name: i for i, name in enumerate(categories)}

    def place(self, cell: str) -> float:
        if cell in self._as_typed:
            return self._as_typed[cell]
        if self._marked and spelling.category_key(cell) in self._marked:
            return math.nan
        if (key := spelling.category_key(cell, self._keep_case)) in self._places:
            return self._places[key]
        if spelling.is_missing(cell):
            return math.nan
        return self._by_meaning.get(self._meaning(key), OTHER)

    def is_rewritten(self, cell: str) -> bool:
        """Whether it has a place only as what a spreadsheet makes of a category."""
        is_spelled = cell in self._as_typed
        is_spelled = is_spelled or spelling.category_key(cell, self._keep_case) in self._places
        return not is_spelled and self.place(cell) >= 0

    def places(self, cells: Texts) -> Floats:
        return np.array([self.place(cell) for cell in cells.distinct], np.float64)[cells.codes]

    def _meaning(self, key: str) -> str | float:
        """What survives a spreadsheet or a data frame, which make 02134 2134, and TRUE 1."""
        key = _WHOLE.sub(r"\1\2", key) if _WHOLE.fullmatch(key) else key
        return TRUTH.get(key.casefold(), key) if self._is_truth else key

    @cached_property
    def _is_truth(self) -> bool:
        return all(key.casefold().removesuffix(".000") in TRUTH for key in self._places)

    @cached_property
    def _by_meaning(self) -> dict[str | float, float]:
        """Only for meanings that one category alone has."""
        counts = Counter(map(self._meaning, self._places))
        found: dict[str | float, float] = {self._meaning(key): i for key, i in self._places.items()}
        if len(self._categories) == 1 and 0 not in found:  # a tick: its "no" is an empty cell
            found |= {self._meaning(word): math.nan for word, truth in TRUTH.items() if not truth}
        return {meaning: place for meaning, place in found.items() if counts[meaning] < 2}


def find_categories(
    cells: Texts, markers: Sequence[str] = (), gaps: Collection[str] = ()
) -> list[str]:
    """Each category in its commonest spelling, sorted.

    A placeholder such as None is one too, unless it is among `gaps`.
    """
    marked, counts = set(map(spelling.category_key, markers)), cells.counts()
    present = {
        cell
        for cell in counts
        if not spelling.is_missing(cell, placeholders=False) and cell.strip().casefold() not in gaps
    }
    # Among two-letter codes, NA is Namibia or North America, and Na is sodium.
    for code, is_like in ("NA", str.isupper), ("Na", str.istitle):
        alike = [cell for cell in present if len(cell.strip()) == 2 and is_like(cell)]
        if 2 * len(alike) > len(present):
            present |= {cell for cell in counts if cell.strip() == code}
    spellings: dict[str, dict[str, int]] = defaultdict(dict)
    for cell in sorted(present, key=lambda cell: (counts[cell], cell)):
        if (key := spelling.category_key(cell)) not in marked:
            spellings[key][cell] = counts[cell]
    if _case_matters(spellings):
        typed = (cell for each in spellings.values() for cell in each)
        return sorted({spelling.category_key(cell, True): cell.strip() for cell in typed}.values())
    return sorted(next(reversed(each)).strip() for each in spellings.values())


def _case_matters(spellings: Mapping[str, Mapping[str, int]]) -> bool:
    """Whether common spellings differ by more than style (AaBb), or in nothing but case."""
    for key, counts in spellings.items():
        if len(counts) > 1 and key not in TRUTH:
            least = max(2, _COMMON * max(counts.values()))
            common = {spelling.category_key(x, True) for x, n in counts.items() if n >= least}
            styles = {key, key.upper(), key.title(), key.capitalize()}
            if len(common) > 1 and (len(spellings) == 1 or not common <= styles):
                return True
    return False
