"""Match a data frame's columns, or a series' entries, to the points' columns by name."""

import re
from typing import Any

Names = tuple[str, ...]


def names_of(values: Any) -> Names | None:
    """The labels of a frame's columns or of a pandas series' entries. None for other arrays."""
    if hasattr(values, "columns"):
        return tuple(map(str, getattr(values, "column_names", values.columns)))  # as in Arrow
    return tuple(map(str, values.index)) if hasattr(values, "iloc") else None


def by_name(values: Any, names: Names | None, argument: str, is_square: bool = False) -> Any:
    """`values` with its labels in the order of `names`.

    Without labels on either side, or with pandas' default 0, 1, 2..., position decides. The rows
    of a square matrix, such as a covariance, move with its columns.
    """
    if names is None or (given := names_of(values)) is None or given == names:
        return values
    if sorted(given) == sorted(set(names)) and len(given) == len(names):
        places = {name: place for place, name in enumerate(given)}
        order = [places[name] for name in names]
        if hasattr(values, "iloc"):
            values = values.take(order, axis=values.ndim - 1)
            return values.iloc[order] if is_square and values.ndim == 2 else values
        return values.select(list(names))[order if is_square else slice(None)]
    if any(labels == tuple(map(str, range(len(labels)))) for labels in (given, names)):
        return values
    problems = [f"lacks column {name!r}" for name in names if name not in given]
    problems += [f"has an extra column {name!r}" for name in given if name not in names]
    raise ValueError(
        f"{argument} {[*problems, 'repeats a column name'][0]}: names must match those of the "
        "points, in any order; to match by position, pass .to_numpy()"
    )


def with_name(error: ValueError, names: Names | None) -> ValueError:
    """The same error, now giving the name of the column whose number it gave."""
    if names and (found := re.search(r"(?<=column )\d+", text := str(error))):
        name = dict(enumerate(map(repr, names))).get(int(found[0]), found[0])
        error.args = (text[: found.start()] + name + text[found.end() :],)
    return error
