"""A block of an endless, seeded cohort, and the draws that every generator needs.

A file is the start of its cohort, so a longer file with the same seed extends a shorter one, and
two sources of one cohort agree whatever their lengths.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from itertools import count
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Array = NDArray[Any]
Tables = dict[str, pl.DataFrame]

FIRST_BLOCK_ROWS = 4_096
LARGEST_BLOCK_ROWS = 131_072
LAST_INDEX = 10**9 - 1
YEAR = 365.25
# Fixed, because a result may not depend on the clock.
LAST_DAY = (date(2026, 12, 18) - date(1970, 1, 1)).days
SITES = {"Synthetic North": 4, "Synthetic South": 3, "Synthetic East": 2, "Synthetic West": 2}


@dataclass(frozen=True)
class SyntheticCohort:
    """What to draw. `year` puts every record in one year; `enriched` makes rare cancers common
    enough to model in a small cohort."""

    seed: int
    year: int | None = None
    marker: str = "ca125"
    enriched: bool = False

    def blocks(self, stream: str) -> Iterator["RowBlock"]:
        start, size = 0, FIRST_BLOCK_ROWS
        for number in count():
            random = np.random.default_rng([self.seed, number, *stream.encode()])
            yield RowBlock(self, np.arange(start, start + size), random)
            start, size = start + size, min(2 * size, LARGEST_BLOCK_ROWS)


@dataclass(frozen=True)
class RowBlock:
    cohort: SyntheticCohort
    index: Array
    random: np.random.Generator

    @property
    def size(self) -> int:
        return len(self.index)

    def chance(self, probability: Array | float) -> Array:
        return self.random.random(self.size) < probability

    def event(self, log_odds: Array | float) -> Array:
        return self.random.logistic(size=self.size) < log_odds

    def normal(self, mean: Array | float, sd: Array | float) -> Array:
        return self.random.standard_normal(self.size) * sd + mean

    def integers(self, low: int, high: int) -> Array:
        """From `low` to `high`, both included."""
        return self.random.integers(low, high + 1, self.size)

    def position(self, weights: Array | list[float]) -> Array:
        """A position in `weights` for each row, in proportion to them."""
        edges = np.cumsum(weights)
        return np.searchsorted(edges / edges[-1], self.random.random(self.size), side="right")

    def label(self, weights: Mapping[Any, float]) -> pl.Series:
        return pl.Series(list(weights)).gather(self.position(list(weights.values())))

    def years(self, first: int, last: int) -> Array:
        drawn = self.integers(first, last)
        return np.full(self.size, self.cohort.year) if self.cohort.year else drawn

    def sometimes(self, values: Array | pl.Series, *, missing: float) -> pl.Series:
        return unless(self.chance(missing), values)

    def numbers(self, index: Array | None = None) -> pl.Series:
        """Digits that no other seed gives, for formats whose keys are numbers."""
        return (pl.Series(self.index if index is None else index) + self._first_number).cast(str)

    def ids(self, kind: str, index: Array | None = None) -> pl.Series:
        return f"SYN-{kind}" + self.numbers(index)

    @property
    def _first_number(self) -> int:
        return self.cohort.seed * (LAST_INDEX + 1)


def unless(unknown: Array, values: Array | pl.Series) -> pl.Series:
    """The values, null where `unknown`."""
    return pl.select(pl.when(~pl.Series(unknown)).then(pl.Series(values))).to_series()


def dates(days: Array) -> pl.Series:
    return pl.Series(days.astype(np.int32)).cast(pl.Date)


def reported(values: Array, *, floor: float, ceiling: float = np.inf) -> pl.Series:
    """Results as a laboratory prints them: `<2` below the assay's range."""
    text = (
        pl.when(pl.Series(values <= floor))
        .then(pl.lit(f"<{floor:g}"))
        .when(pl.Series(values >= ceiling))
        .then(pl.lit(f">{ceiling:g}"))
        .otherwise(pl.Series(values).cast(str))
    )
    return pl.select(text).to_series()
