"""Moved to `knear.search.protocol`."""

from knear.search.protocol import Nearest, Request, Within

__all__ = ["Nearest", "Request", "Within"]
