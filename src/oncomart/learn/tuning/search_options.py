"""A family's options, each of which a study gives as one value or as a list to search."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

Settings = Mapping[str, Any]
Grid = Mapping[str, Sequence[Any]]

MOST_CANDIDATES = 200


class Option(NamedTuple):
    kind: type
    least: float
    most: float


def read_options(known: Mapping[str, Option], options: Mapping[str, Any]) -> Grid:
    grid = {}
    for name, given in options.items():
        if name not in known:
            raise ValueError(f"this family has no option {name}; it has {', '.join(known)}")
        kind, least, most = known[name]
        numbers = [_number(v) for v in (given if isinstance(given, list | tuple) else [given])]
        if not numbers or not all(least <= n <= most and kind(n) == n for n in numbers):
            what = "a whole number" if kind is int else "a number"
            raise ValueError(f"{name} must be {what} from {least:,} to {most:,}, or a list of them")
        grid[name] = sorted(set(map(kind, numbers)))
    if math.prod(map(len, grid.values())) > MOST_CANDIDATES:
        raise ValueError(f"the options make more than {MOST_CANDIDATES} combinations to search")
    return grid


def rounded(*values: float) -> list[float]:
    """Two significant digits, so that a chosen setting can be read and typed."""
    return sorted({float(f"{value:.2g}") for value in values})


def _number(value: Any) -> float:
    """YAML reads 1e-3 as text, so text is accepted."""
    try:
        return math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
