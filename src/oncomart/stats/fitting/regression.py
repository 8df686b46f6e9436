"""Fits of a likelihood on patterns, and their tests.

`x` has one row a pattern and the intercept in its first column. `counts` has one column a class,
the reference first.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np

from oncomart.stats.fitting.firth import maximise_with_prior
from oncomart.stats.fitting.likelihood import (
    Likelihood,
    Separated,
    invert,
    maximise,
    typical_row,
)
from oncomart.stats.fitting.logistic_likelihood import LogisticLikelihood
from oncomart.stats.inference import chi_square_test, two_sided_p, wald_interval
from oncomart.stats.types import Counts, Estimate, Flags, Floats, Ints, NotEstimable, Test

Method = Literal["maximum_likelihood", "firth", "ridge", "lasso"]

# A column is aliased when earlier ones leave less than this share of its sum of squares.
ALIASED = 1e-10
LARGEST_EXPONENT = 700
SHRUNK = "a penalty biases coefficients on purpose, so they have no valid interval or test"


class Fit:
    """Coefficients, with a column for each outcome. The rest is found on demand."""

    def __init__(self, likelihood: Likelihood, beta: Floats, method: Method) -> None:
        self.likelihood, self.beta, self.method = likelihood, beta, method

    @cached_property
    def coefficients(self) -> Floats:
        return self.likelihood.uncentred(self.beta)

    @property
    def is_penalised(self) -> bool:
        return self.method in ("ridge", "lasso")

    @cached_property
    def covariance(self) -> Floats:
        """Ordered by outcome, then by column."""
        if self.is_penalised:
            raise NotEstimable(SHRUNK)
        moves, information = self.likelihood.sensitivity(self.beta)
        return moves @ information @ moves.T

    @cached_property
    def log_likelihood(self) -> float:
        """Without any penalty."""
        return self.likelihood.value(self.likelihood.linear(self.beta))


def fit_logistic(
    x: Floats, counts: Counts, *, offset: Floats | None = None, start: Floats | None = None
) -> Fit:
    """Maximum likelihood, or Firth's fit when the data separate.

    >>> fit = fit_logistic(np.array([[1.0, 0], [1, 1]]), np.array([[8, 2], [2, 8]]))
    >>> round(math.exp(fit.coefficients[1, 0]), 6)
    16.0
    """
    return fit_likelihood(LogisticLikelihood(x, counts, offset), start)


def fit_likelihood(likelihood: Likelihood, start: Floats | None) -> Fit:
    """`start` is a guess at the coefficients."""
    try:
        beta = None if start is None else maximise(likelihood, likelihood.centred(start))
        if beta is None:
            beta = maximise(likelihood, likelihood.cold_start())
    except Separated:
        beta = None
    if beta is not None:
        return Fit(likelihood, beta, "maximum_likelihood")
    if len(parts := likelihood.apart()) > 1:
        return Fit(likelihood, np.vstack([fit_likelihood(p, None).beta for p in parts]), "firth")
    return Fit(likelihood, maximise_with_prior(likelihood), "firth")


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


def wald_ratio(coefficient: float, se: float, df: float | None = None) -> tuple[Estimate, float]:
    """An odds or hazard ratio and its p-value. Both are Wald's, so they never disagree."""
    if not se > 0:
        raise NotEstimable("the coefficient has no standard error")
    limits = np.array(wald_interval(coefficient, se, df))
    if not np.abs(limits).max() < LARGEST_EXPONENT:
        raise NotEstimable("the ratio for one unit is too extreme to write: use another unit")
    return Estimate(*np.exp(limits).tolist()), two_sided_p(coefficient / se, df)


def wald_test(fit: Fit, columns: Sequence[int] | Ints) -> Test:
    """Whether these columns' coefficients are zero in every class."""
    tested = np.arange(fit.coefficients.size).reshape(-1, len(fit.coefficients))[:, columns].ravel()
    return joint_test(fit.coefficients.T.ravel(), fit.covariance, tested)


def joint_test(values: Floats, covariance: Floats, tested: Ints) -> Test:
    """Whether the `tested` values are all zero."""
    precision = invert(covariance[np.ix_(tested, tested)])
    if precision is None or not len(tested):
        raise NotEstimable("there are no independent coefficients to test")
    return chi_square_test(float(values[tested] @ precision @ values[tested]), len(tested))


def likelihood_ratio_test(fit: Fit, columns: Ints) -> Test:
    """Against the fit without these columns."""
    if fit.is_penalised:
        raise NotEstimable(SHRUNK)
    others = np.setdiff1d(np.arange(len(fit.coefficients)), columns)
    nested = fit_likelihood(fit.likelihood.of_columns(others), None)
    return chi_square_test(
        2 * (fit.log_likelihood - nested.log_likelihood), fit.beta[:, columns].size
    )


def global_tests(fit: Fit) -> dict[str, Test]:
    """The model against no predictors."""
    likelihood, slopes = fit.likelihood, np.arange(1, len(fit.coefficients))
    if not len(slopes):
        raise NotEstimable("the model has no predictors")
    score, information = likelihood.derivatives(likelihood.linear(likelihood.cold_start()))
    ratio = likelihood_ratio_test(fit, slopes)
    rao = joint_test(score, information, np.arange(len(score))).statistic
    return {
        "likelihood_ratio": ratio,
        "score": chi_square_test(rao, fit.beta[:, 1:].size),
        "wald": wald_test(fit, slopes),
    }


def nagelkerke_r2(fit: Fit) -> float:
    likelihood, rows = fit.likelihood, float(fit.likelihood.totals.sum())
    null = likelihood.value(likelihood.linear(likelihood.cold_start()))
    if not null < 0:
        raise NotEstimable("there is nothing to explain")
    return math.expm1(2 * (null - fit.log_likelihood) / rows) / math.expm1(2 * null / rows)


def heuristic_shrinkage(chi2: float, df: float) -> float:
    """(χ² - (df - 1)) / χ², as Xu et al. (2012) report it."""
    if not chi2 > 0:
        raise NotEstimable("the model explains nothing")
    return (chi2 - (df - 1)) / chi2


def cluster_covariance(fit: Fit, cluster: Ints | None) -> Floats:
    """The sandwich covariance when rows of one cluster, such as a patient, are not independent.

    For a Firth fit it is the model's own covariance: a separated group has no residuals, so the
    sandwich would claim to know it almost exactly.
    """
    if cluster is None or fit.method != "maximum_likelihood":
        return fit.covariance
    likelihood = fit.likelihood
    codes = cluster[likelihood.rows]
    clusters = np.count_nonzero(np.bincount(codes))
    if clusters <= fit.beta.size:
        raise NotEstimable("there are no more patients than coefficients")
    sums = [np.bincount(codes, each) for each in likelihood.scores(likelihood.linear(fit.beta))]
    influence = likelihood.sensitivity(fit.beta)[0] @ np.array(sums)
    return influence @ influence.T * clusters / (clusters - likelihood.corrects_for_few_clusters)
