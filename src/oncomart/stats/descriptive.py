"""Summaries and tests for a table of baseline characteristics. Missing values are left out."""

import math
from collections.abc import Sequence

import numpy as np

from oncomart.stats.inference import chi_square_test, two_sided_p
from oncomart.stats.types import Counts, Floats, Ints, NotEstimable, Test


def quantiles(values: Floats, counts: Counts, probabilities: Floats | Sequence[float]) -> Floats:
    """R's default (type 7) quantiles of the rows that the patterns stand for."""
    values, counts = _present(values, counts)
    order = np.argsort(values)
    reached = np.cumsum(counts[order])
    position = (reached[-1] - 1) * np.asarray(probabilities, dtype=np.float64)
    below, above = (
        values[order[np.searchsorted(reached, row, side="right")]]
        for row in (np.floor(position), np.ceil(position))
    )
    return below + (position - np.floor(position)) * (above - below)


def quantile_groups(values: Floats, counts: Counts, groups: int) -> Ints:
    """Each value's group, the lowest first. Equal values stay together, so some may be empty."""
    return np.searchsorted(quantiles(values, counts, np.arange(1, groups) / groups), values)


def mean_and_sd(values: Floats, counts: Counts) -> tuple[float, float | None]:
    """One row has a mean but no standard deviation."""
    rows, mean, squares = _moments(values, counts)
    return mean, math.sqrt(squares / (rows - 1)) if rows > 1 else None


def t_test(values: Floats, counts: Counts) -> Test:
    """Welch's test of the first class's mean less the second's."""
    rows, means, squares = np.array([_moments(values, column) for column in counts.T]).T
    if rows.min() < 2 or not squares.any():
        raise NotEstimable("each group needs two rows, and the values must vary")
    variances = squares / (rows - 1) / rows
    t = float((means[0] - means[1]) / math.sqrt(variances.sum()))
    df = float(variances.sum() ** 2 / np.sum(variances**2 / (rows - 1)))
    return Test(t, df, two_sided_p(t, df))


def anova(values: Floats, counts: Counts) -> Test:
    """The one-way F test. Its `df` is that between groups; within them it is rows less groups."""
    from scipy import special

    known = ~np.isnan(values)
    groups = [_moments(values, column) for column in counts.T if column[known].any()]
    if len(groups) < 2:
        raise NotEstimable("there must be two groups to compare")
    rows, means, squares = np.array(groups).T
    if not squares.any():
        raise NotEstimable("the values do not vary within any group")
    between, within = len(rows) - 1, rows.sum() - len(rows)
    spread = rows @ (means - rows @ means / rows.sum()) ** 2
    f = float(spread / between / (squares.sum() / within))
    return Test(f, between, float(special.fdtrc(between, within, f)))


def chi_square(table: Counts) -> Test:
    """Pearson's test without continuity correction, ignoring empty rows and columns."""
    cells = np.asarray(table, dtype=np.float64)
    cells = cells[cells.any(axis=1)][:, cells.any(axis=0)]
    if min(cells.shape) < 2:
        raise NotEstimable("there must be two levels and two groups to compare")
    expected = np.outer(cells.sum(axis=1), cells.sum(axis=0)) / cells.sum()
    df = (cells.shape[0] - 1) * (cells.shape[1] - 1)
    return chi_square_test(np.sum((cells - expected) ** 2 / expected), df)


def _present(values: Floats, counts: Counts) -> tuple[Floats, Counts]:
    present = np.flatnonzero((counts > 0) & ~np.isnan(values))
    if not len(present):
        raise NotEstimable("there are no values")
    return values[present], counts[present]


def _moments(values: Floats, counts: Counts) -> tuple[float, float, float]:
    """Rows, mean, and sum of squares about it, which is exactly zero for a constant."""
    values, counts = _present(values, counts)
    rows, least = float(counts.sum()), values.min()
    mean = float(least + counts @ (values - least) / rows)
    return rows, mean, float(counts @ (values - mean) ** 2)
