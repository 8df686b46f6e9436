"""Restricted cubic splines, as in Harrell's Regression Modeling Strategies."""

from collections.abc import Sequence

import numpy as np

from oncomart.stats.descriptive import quantiles
from oncomart.stats.types import Counts, Floats, NotEstimable

OUTER_QUANTILE = {3: 0.1, 4: 0.05, 5: 0.05, 6: 0.05, 7: 0.025}


def default_knots(values: Floats, counts: Counts, k: int) -> Floats:
    """Harrell's quantiles for 3 to 7 knots: of the rows or, if those tie, of distinct values."""
    distinct = np.unique(values[counts > 0])
    k = min(k, len(distinct))
    if k < 3:
        raise NotEstimable("too few distinct values for a spline")
    shares = np.linspace(OUTER_QUANTILE[k], 1 - OUTER_QUANTILE[k], k)
    knots = quantiles(values, counts, shares)
    return knots if np.diff(knots).all() else np.quantile(distinct, shares)


def restricted_cubic_basis(values: Floats, knots: Floats | Sequence[float]) -> Floats:
    """The values, then a column for each knot but the last two, scaled as rms scales them."""
    t = np.asarray(knots, dtype=np.float64)
    beyond = np.maximum(values - t[:, None], 0)
    cubes = beyond * beyond * beyond
    inner = t[:-2, None]
    tails = (cubes[-1] * (t[-2] - inner) - cubes[-2] * (t[-1] - inner)) / (t[-1] - t[-2])
    return np.vstack([values, (cubes[:-2] + tails) / (t[-1] - t[0]) ** 2]).T
