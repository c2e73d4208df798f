"""Moved to `knear.search.ordering`."""

from knear.search.ordering import Hits as Candidates
from knear.search.ordering import offsets_of, rows_of

__all__ = ["Candidates", "offsets_of", "rows_of"]
