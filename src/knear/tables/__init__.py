"""From tables as people save them to points, and from answers back to tables."""

from knear.tables.model.fitted import load_model

__all__ = ["load_model"]
