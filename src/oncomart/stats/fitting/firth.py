"""Firth's fit: the maximum of the likelihood times Jeffreys' prior, which is always finite."""

from copy import copy
from typing import NamedTuple

import numpy as np

from oncomart.stats.fitting.likelihood import Likelihood, invert
from oncomart.stats.types import Floats, NotEstimable

# Both are squared distances from the maximum, in standard errors.
CONVERGED = 1e-15
NEAR = 1e-2
LONGEST_CHANGE = 4.0  # in the log odds of a pattern that is still in doubt


class _Point(NamedTuple):
    beta: Floats
    eta: Floats
    height: float
    gradient: Floats
    curvature: Floats


def maximise_with_prior(likelihood: Likelihood) -> Floats:
    start = likelihood.cold_start()
    if not np.isfinite(eta := likelihood.linear(start)).all():
        raise NotEstimable("a predictor is missing or infinite")
    if invert(likelihood.derivatives(eta)[1]) is None:
        raise NotEstimable("a predictor is constant or a combination of the others")
    # The answer is the same on any basis, and on an orthogonal one splines lose no digits.
    basis, triangle = np.linalg.qr(likelihood.design.T)
    orthogonal = copy(likelihood)
    orthogonal.design = np.ascontiguousarray(basis.T)
    beta = _climb(orthogonal, start @ triangle.T)
    if beta is None:
        raise NotEstimable("the data separate, and Firth's fit did not converge")
    return np.linalg.solve(triangle, beta.T).T


def _climb(likelihood: Likelihood, start: Floats) -> Floats | None:
    """Damped steps on an approximate curvature, which BFGS corrects near the maximum."""
    here = _point(likelihood, start)
    for _ in range(500):
        if here is None:
            return None
        step = np.linalg.solve(here.curvature, here.gradient).astype(np.float64)
        distance = float(step @ here.gradient)
        there = (
            _step_from(likelihood, here, step, distance < NEAR) if distance > CONVERGED else None
        )
        if there is None:
            return here.beta if distance < 1e4 * CONVERGED else None
        moved, turned = (there.beta - here.beta).ravel(), here.gradient - there.gradient
        if distance < NEAR and moved @ turned > 0:
            bent = here.curvature @ moved
            gained = np.outer(turned, turned) / (moved @ turned)
            lost = np.outer(bent, bent) / (moved @ bent)
            there = there._replace(curvature=here.curvature + gained - lost)
        here = there
    return None


def _step_from(likelihood: Likelihood, here: _Point, step: Floats, near: bool) -> _Point | None:
    change = step.reshape(here.beta.shape) @ likelihood.design
    step = step / np.max(np.abs(change) / (LONGEST_CHANGE + np.abs(here.eta) / 2), initial=1)
    for _ in range(30):
        there = _point(likelihood, here.beta + step.reshape(here.beta.shape))
        if there is not None:
            # Near the top, rounding hides a gain in height but not a change of slope.
            slope_holds = there.gradient @ step > -0.5 * here.gradient @ step
            if slope_holds if near else there.height > here.height:
                return there
        step = step / 2
    return None


def _point(likelihood: Likelihood, beta: Floats) -> _Point | None:
    eta = likelihood.linear(beta)
    score, information = likelihood.derivatives(eta)
    sign, log_determinant = np.linalg.slogdet(information)
    if sign <= 0 or (inverse := invert(information)) is None:
        return None
    of_prior, curvature = likelihood.prior(eta, information, inverse)
    height = likelihood.value(eta) + log_determinant / 2
    return _Point(beta, eta, height, score + of_prior, curvature)
