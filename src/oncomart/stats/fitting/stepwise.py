"""Tests of whole predictors among the nested models of one design, all at once."""

from collections.abc import Sequence

import numpy as np
import scipy

from oncomart.stats.fitting.likelihood import Likelihood, invert, risks
from oncomart.stats.fitting.regression import Fit, fit_likelihood
from oncomart.stats.types import Counts, Floats, Ints, NotEstimable, Test


def columns_of(blocks: Sequence[Ints], chosen: Sequence[int]) -> Ints:
    """The intercept, then the columns of each chosen predictor."""
    return np.concatenate([[0], *(blocks[position] for position in chosen)]).astype(int)


class NestedModels:
    """`blocks` lists each predictor's columns in `x`, and together they must be independent."""

    def __init__(
        self, x: Floats, counts: Counts, blocks: Sequence[Ints], start: Floats | None = None
    ) -> None:
        self._likelihood, self._blocks = Likelihood(x, counts), blocks
        self._classes = counts.shape[1] - 1
        self._guess = np.zeros((x.shape[1], self._classes)) if start is None else start.copy()
        self._owner = np.zeros(x.shape[1], dtype=np.int64)
        for position, block in enumerate(blocks):
            self._owner[block] = position
        self._mean = self._likelihood.design @ self._likelihood.totals / counts.sum()
        self._mean += self._likelihood.centre
        self._level = self._mean @ self._guess

    def fit(self, chosen: Sequence[int]) -> Fit:
        columns = columns_of(self._blocks, chosen)
        # Start from each coefficient's latest value, with the mean log odds kept as they were.
        start, mean = self._guess[columns], self._mean[columns]
        start[0] += self._level - mean @ start
        fit = fit_likelihood(self._likelihood.of_columns(columns), start if chosen else None)
        self._guess[columns], self._level = fit.coefficients, mean @ fit.coefficients
        return fit

    def entry_tests(
        self, chosen: Sequence[int], fit: Fit, others: Sequence[int]
    ) -> dict[int, Test]:
        """Rao's score test of adding each other predictor to the fit of the chosen ones.

        The chosen ones' own scores are projected out, as they are not zero at a Firth fit.
        """
        columns, used = columns_of(self._blocks, [*chosen, *others]), len(fit.coefficients)
        wide = self._likelihood.of_columns(columns)
        padded = np.zeros((len(columns), self._classes))
        padded[:used] = fit.coefficients
        risk = risks(wide.log_odds(wide.centred(padded)))
        by_column = np.arange(padded.size).reshape(self._classes, -1).T.ravel()
        information = wide.information(risk, wide.totals).take(by_column, 0).take(by_column, 1)
        score, cut = wide.score(risk)[by_column], fit.coefficients.size
        explained = information[cut:, :cut] @ _inverse(information[:cut, :cut])
        return self._tests(
            others,
            self._owner[columns[used:]].repeat(self._classes),
            score[cut:] - explained @ score[:cut],
            information[cut:, cut:] - explained @ information[:cut, cut:],
        )

    def wald_tests(self, chosen: Sequence[int], fit: Fit) -> dict[int, Test]:
        """Wald's test of each predictor in the fit of the chosen ones."""
        owner = self._owner[columns_of(self._blocks, chosen)]
        owner[0] = len(self._blocks)
        owners = np.concatenate([owner] * self._classes)
        return self._tests(chosen, owners, fit.coefficients.T.ravel(), fit.covariance)

    def _tests(
        self, tested: Sequence[int], owner: Ints, values: Floats, covariance: Floats
    ) -> dict[int, Test]:
        """Each owner's χ². With the terms between owners cleared, one inverse serves them all."""
        precision = _inverse(covariance * (owner[:, None] == owner))
        statistic = np.maximum(np.bincount(owner, values * (precision @ values)), 0)
        df = np.bincount(owner)
        p_value = scipy.special.chdtrc(df, statistic)
        return {i: Test(statistic.item(i), df.item(i), p_value.item(i)) for i in tested}


def _inverse(matrix: Floats) -> Floats:
    if (inverse := invert(matrix)) is None:
        raise NotEstimable("a predictor is constant or a combination of the others")
    return inverse
