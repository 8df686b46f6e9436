"""Random-effects pooling of one figure over hospitals (Debray et al., BMJ 2017;356:i6460)."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from oncomart.stats.inference import Z_95, wald_interval
from oncomart.stats.types import Estimate, Floats, NotEstimable

_SEARCH_POINTS = 200


class Pooled(NamedTuple):
    value: float
    ci_low: float
    ci_high: float
    prediction_low: float  # for a new hospital
    prediction_high: float
    tau2: float  # the variance between hospitals, on the pooling scale


class Scale(NamedTuple):
    """Where a figure is near normal, and its standard error there from its 95% interval."""

    to: Callable[[Floats], Floats]
    back: Callable[[Floats], Floats]
    error: Callable[[Floats, Floats, Floats], Floats]


def _margin(value: Floats, low: Floats, high: Floats) -> Floats:
    return np.maximum(high - value, value - low) / Z_95  # one limit may have been cut at 0 or 1


_PLAIN = Scale(np.asarray, np.asarray, _margin)
_LOGIT = Scale(special.logit, special.expit, lambda v, *ends: _margin(v, *ends) / (v * (1 - v)))
_LOG = Scale(np.log, np.exp, lambda _, low, high: np.log(high / low) / (2 * Z_95))
SCALES = {
    "auc": _LOGIT,
    "c_index": _LOGIT,
    "observed_over_expected": _LOG,
    "calibration_slope": _PLAIN,
}


def can_pool(metric: str, estimate: Estimate) -> bool:
    """False without an interval, or at the end of its scale, as with an AUC of 1."""
    value, variance = _on_scale(metric, [estimate])
    return bool(np.isfinite(value[0]) and 0 < variance[0] < np.inf)


def pool(metric: str, estimates: Sequence[Estimate]) -> Pooled:
    """Each estimate must pass `can_pool`."""
    found = random_effects(*_on_scale(metric, estimates))
    return Pooled(*SCALES[metric].back(np.array(found)).tolist())._replace(tau2=found.tau2)


def random_effects(values: Floats, variances: Floats) -> Pooled:
    """REML, with Hartung and Knapp's intervals on k - 1 degrees of freedom, as metafor gives.

    >>> found = random_effects(np.array([1.0, 2.0, 3.0]), np.full(3, 0.25))
    >>> round(found.value, 6), round(found.tau2, 6)
    (2.0, 0.75)
    """
    df = len(values) - 1
    if df < 1:
        raise NotEstimable("pooling takes two hospitals or more")
    tau2 = _restricted_variance(values, variances)
    weights = 1 / (variances + tau2)
    mean = float(np.average(values, weights=weights))
    variance = np.average((values - mean) ** 2, weights=weights) / df
    _, *interval = wald_interval(mean, variance**0.5, df)
    _, *prediction = wald_interval(mean, (variance + tau2) ** 0.5, df)
    return Pooled._make([mean, *interval, *prediction, tau2])


def _restricted_variance(values: Floats, variances: Floats) -> float:
    """The likelihood may have two peaks, so a grid finds the higher before it is refined."""

    def deviance(tau2: float) -> float:
        weights = 1 / (variances + tau2)
        gaps = values - np.average(values, weights=weights)
        return weights @ gaps**2 - np.log(weights).sum() + np.log(weights.sum())

    most = np.ptp(values) ** 2 + variances.max()
    grid = np.append(0, np.geomspace(variances.min() * 1e-4, most, _SEARCH_POINTS))
    best = int(np.argmin([deviance(tau2) for tau2 in grid]))
    around = grid[max(best - 1, 0)], grid[min(best + 1, _SEARCH_POINTS)]
    found = optimize.minimize_scalar(deviance, bounds=around, options={"xatol": most * 1e-12})
    return float(found.x) if found.fun < deviance(0) - 1e-12 else 0.0


def _on_scale(metric: str, estimates: Sequence[Estimate]) -> tuple[Floats, Floats]:
    value, low, high = np.array(estimates, float).reshape(-1, 3).T
    with np.errstate(all="ignore"):
        return SCALES[metric].to(value), SCALES[metric].error(value, low, high) ** 2
