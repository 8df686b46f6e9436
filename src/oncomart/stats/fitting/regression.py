"""Unpenalised binary and multinomial logistic regression on patterns.

`x` has one row a pattern and the intercept in its first column. `counts` has one column a class,
the reference first.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np

from oncomart.stats.fitting.firth import maximise_penalised
from oncomart.stats.fitting.likelihood import (
    Likelihood,
    Separated,
    invert,
    maximise,
    risks,
    typical_row,
)
from oncomart.stats.inference import chi_square_test, two_sided_p, wald_interval
from oncomart.stats.types import Counts, Estimate, Flags, Floats, Ints, NotEstimable, Test

Method = Literal["maximum_likelihood", "firth"]

# A column is aliased when earlier ones leave less than this share of its sum of squares.
ALIASED = 1e-10
LARGEST_EXPONENT = 700


class Fit:
    """Coefficients, with a column for each class but the reference. The rest is found on demand."""

    def __init__(self, likelihood: Likelihood, beta: Floats, method: Method) -> None:
        self._likelihood, self._beta = likelihood, beta
        self.coefficients = likelihood.uncentred(beta)
        self.method = method

    @cached_property
    def covariance(self) -> Floats:
        """Ordered by class, then by column."""
        return self._likelihood.covariance(self._beta)

    @cached_property
    def standard_errors(self) -> Floats:
        return np.sqrt(self.covariance.diagonal()).reshape(self._beta.shape).T

    @cached_property
    def log_likelihood(self) -> float:
        """Without Firth's penalty."""
        return self._likelihood.value(self._likelihood.log_odds(self._beta))

    @property
    def residuals(self) -> Floats:
        """Observed less expected counts, for the patterns that have rows."""
        return self._likelihood.residuals(risks(self._likelihood.log_odds(self._beta))).T


def fit_logistic(
    x: Floats, counts: Counts, *, offset: Floats | None = None, start: Floats | None = None
) -> Fit:
    """Maximum likelihood, or Firth's fit when the data separate.

    >>> fit = fit_logistic(np.array([[1.0, 0], [1, 1]]), np.array([[8, 2], [2, 8]]))
    >>> round(math.exp(fit.coefficients[1, 0]), 6)
    16.0
    """
    return fit_likelihood(Likelihood(x, counts, offset), start)


def fit_likelihood(likelihood: Likelihood, start: Floats | None) -> Fit:
    """As `fit_logistic`, for patterns that several nested fits share."""
    try:
        beta = None if start is None else maximise(likelihood, likelihood.centred(start))
        if beta is None:
            beta = maximise(likelihood, likelihood.cold_start())
    except Separated:
        beta = None
    if beta is not None:
        return Fit(likelihood, beta, "maximum_likelihood")
    return Fit(likelihood, maximise_penalised(likelihood), "firth")


def linear_predictors(x: Floats, coefficients: Floats) -> Floats:
    """`x @ coefficients`, with equal rows exactly tied, which BLAS does not promise."""
    return np.einsum("np,kp->kn", np.ascontiguousarray(x), np.ascontiguousarray(coefficients.T)).T


def class_probabilities(x: Floats, coefficients: Floats) -> Floats:
    eta = np.zeros((coefficients.shape[1] + 1, len(x)))
    eta[1:] = linear_predictors(x, coefficients).T
    eta -= eta.max(axis=0)
    odds = np.exp(eta, out=eta)
    odds /= odds.sum(axis=0)
    return odds.T


def independent_columns(x: Floats, totals: Counts) -> Flags:
    """The intercept, and each column that earlier ones do not determine on the rows present."""
    present = x.take(np.flatnonzero(totals > 0), axis=0)
    if not len(present):
        return np.zeros(x.shape[1], dtype=bool)
    present = present - typical_row(present)
    return independent_in(present.T @ present)


def independent_in(gram: Floats) -> Flags:
    """As `independent_columns`, from the columns' sums of products."""
    least = ALIASED * gram.diagonal()
    keep = np.ones(len(gram), dtype=bool)
    try:
        if (np.linalg.cholesky(gram).diagonal() ** 2 > least).all():
            return keep
    except np.linalg.LinAlgError:
        pass  # some column is aliased, and elimination finds which
    for column in range(len(gram)):
        keep[column] = gram[column, column] > least[column]
        if keep[column]:
            gram = gram - np.outer(gram[column], gram[column] / gram[column, column])
    return keep


def odds_ratio(coefficient: float, se: float, df: float | None = None) -> tuple[Estimate, float]:
    """The ratio and its p-value. Both are Wald's, so the interval never contradicts the test."""
    if not se > 0:
        raise NotEstimable("the coefficient has no standard error")
    limits = np.array(wald_interval(coefficient, se, df))
    if not np.abs(limits).max() < LARGEST_EXPONENT:
        raise NotEstimable("the odds ratio for one unit is too extreme to write: use another unit")
    return Estimate(*np.exp(limits).tolist()), two_sided_p(coefficient / se, df)


def wald_test(fit: Fit, columns: Sequence[int] | Ints) -> Test:
    """Whether these columns' coefficients are zero in every class."""
    tested = np.arange(fit.coefficients.size).reshape(-1, len(fit.coefficients))[:, columns].ravel()
    beta = fit.coefficients.T.ravel()[tested]
    precision = invert(fit.covariance[tested][:, tested])
    if precision is None or not len(tested):
        raise NotEstimable("there are no independent coefficients to test")
    return chi_square_test(float(beta @ precision @ beta), len(tested))


def score_test(x: Floats, counts: Counts, coefficients: Floats) -> Test:
    """Rao's test of the design `x` at a nested model's coefficients, padded with zeros.

    The degrees of freedom are the number of zeros outside the intercept.
    """
    likelihood = Likelihood(x, counts)
    risk = risks(likelihood.log_odds(likelihood.centred(coefficients)))
    inverse = invert(likelihood.information(risk, likelihood.totals))
    df = int((~coefficients[1:].any(axis=1)).sum()) * coefficients.shape[1]
    if inverse is None or not df:
        raise NotEstimable("the added predictors are constant or combinations of the others")
    score = likelihood.score(risk)
    return chi_square_test(float(score @ inverse @ score), df)


def global_tests(x: Floats, counts: Counts, fit: Fit) -> dict[str, Test]:
    """The model against the intercept alone."""
    df = fit.coefficients[1:].size
    if not df:
        raise NotEstimable("the model has no predictors")
    totals = counts.sum(axis=0)
    null = np.zeros_like(fit.coefficients)
    null[0] = np.log(totals[1:] / totals[0])
    gain = fit.log_likelihood - null_log_likelihood(counts)
    return {
        "likelihood_ratio": chi_square_test(2 * gain, df),
        "score": score_test(x, counts, null),
        "wald": wald_test(fit, range(1, x.shape[1])),
    }


def null_log_likelihood(counts: Counts) -> float:
    totals = counts.sum(axis=0)
    totals = totals[totals > 0]
    return float(totals @ np.log(totals / totals.sum()))


def nagelkerke_r2(fit: Fit, counts: Counts) -> float:
    null, rows = null_log_likelihood(counts), float(counts.sum())
    return math.expm1(2 * (null - fit.log_likelihood) / rows) / math.expm1(2 * null / rows)


def heuristic_shrinkage(chi2: float, df: float) -> float:
    """(χ² - (df - 1)) / χ², as Xu et al. (2012) report it."""
    if not chi2 > 0:
        raise NotEstimable("the model explains nothing")
    return (chi2 - (df - 1)) / chi2


def cluster_scores(x: Floats, residuals: Floats, cluster: Ints, clusters: int) -> Floats:
    """Each cluster's total of x × residual, ordered like the covariance."""
    terms = (residual * column for residual in residuals.T for column in x.T)
    return np.column_stack([np.bincount(cluster, term, clusters) for term in terms])


def cluster_covariance(x: Floats, counts: Counts, fit: Fit, cluster: Ints) -> Floats:
    """The sandwich covariance when rows of one cluster, such as a patient, are not independent.

    Takes the patterns that `fit` was fitted on. For a Firth fit it is the model's own covariance:
    a separated group has no residuals, so the sandwich would claim to know it almost exactly.
    """
    if fit.method == "firth":
        return fit.covariance
    present = counts.any(axis=1)
    codes = cluster[present]
    clusters = np.count_nonzero(sizes := np.bincount(codes))
    if clusters <= fit.coefficients.size:
        raise NotEstimable("there are no more patients than coefficients")
    influence = cluster_scores(x[present], fit.residuals, codes, len(sizes)) @ fit.covariance
    return influence.T @ influence * clusters / (clusters - 1)
