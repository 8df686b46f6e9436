"""Restricted cubic splines, as in Harrell's Regression Modeling Strategies."""

from collections.abc import Sequence

import numpy as np

from oncomart.stats.descriptive import quantiles
from oncomart.stats.types import Counts, Floats, NotEstimable

OUTER_QUANTILE = {3: 0.1, 4: 0.05, 5: 0.05, 6: 0.05, 7: 0.025}


def default_knots(values: Floats, counts: Counts, k: int) -> Floats:
    """Harrell's quantiles for 3 to 7 knots. Knots that coincide are returned once."""
    outer = OUTER_QUANTILE[k]
    knots = np.unique(quantiles(values, counts, np.linspace(outer, 1 - outer, k)))
    if len(knots) < 3:
        raise NotEstimable("too few distinct values for a spline")
    return knots


def restricted_cubic_basis(values: Floats, knots: Floats | Sequence[float]) -> Floats:
    """The values, then a column for each knot but the last two, scaled as rms scales them."""
    t = np.asarray(knots, dtype=np.float64)
    beyond = np.maximum(values - t[:, None], 0)
    cubes = beyond * beyond * beyond
    inner = t[:-2, None]
    tails = (cubes[-1] * (t[-2] - inner) - cubes[-2] * (t[-1] - inner)) / (t[-1] - t[-2])
    return np.vstack([values, (cubes[:-2] + tails) / (t[-1] - t[0]) ** 2]).T
