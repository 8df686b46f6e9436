"""Tests of whole predictors among the nested models of one design, all at once."""

from collections.abc import Sequence

import numpy as np

from oncomart.stats.fitting.likelihood import Likelihood, invert
from oncomart.stats.fitting.regression import Fit, fit_likelihood, independent_in
from oncomart.stats.types import Floats, Ints, NotEstimable, Test

_ADDS_NOTHING = Test(0.0, 0, 1.0)


class NestedModels:
    """`blocks` lists each predictor's columns. Predictors may repeat each other: each model uses
    those of its columns that its earlier ones do not determine."""

    def __init__(
        self, likelihood: Likelihood, blocks: Sequence[Ints], start: Floats | None = None
    ) -> None:
        self._likelihood, self._blocks = likelihood, blocks
        design, self._classes = likelihood.design, likelihood.outcomes
        self._gram = likelihood.gram()
        self.rank = int(independent_in(self._gram).sum())
        self._guess = np.zeros((len(design), self._classes)) if start is None else start.copy()
        self._owner = np.full(len(design), len(blocks))
        for position, block in enumerate(blocks):
            self._owner[block] = position
        self._mean = design @ likelihood.totals / likelihood.totals.sum() + likelihood.centre
        self._level = self._mean @ self._guess

    def columns(self, chosen: Sequence[int]) -> Ints:
        """The intercept, then the columns that each chosen predictor adds."""
        columns = np.concatenate([[0], *(self._blocks[position] for position in chosen)])
        if self.rank == len(self._gram):
            return columns
        return columns[independent_in(self._gram[np.ix_(columns, columns)])]

    def fit(self, chosen: Sequence[int]) -> Fit:
        columns = self.columns(chosen)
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
        used = len(fit.coefficients)
        added = (self.columns([*chosen, other])[used:] for other in others)
        columns = np.concatenate([self.columns(chosen), *added])
        wide = self._likelihood.of_columns(columns)
        padded = np.zeros((len(columns), self._classes))
        padded[:used] = fit.coefficients
        score, information = wide.derivatives(wide.linear(wide.centred(padded)))
        by_column = np.arange(padded.size).reshape(self._classes, -1).T.ravel()
        information = information.take(by_column, 0).take(by_column, 1)
        score, cut = score[by_column], fit.coefficients.size
        explained = information[cut:, :cut] @ _inverse(information[:cut, :cut])
        return self._tests(
            others,
            self._owner[columns[used:]].repeat(self._classes),
            score[cut:] - explained @ score[:cut],
            information[cut:, cut:] - explained @ information[:cut, cut:],
        )

    def wald_tests(self, chosen: Sequence[int], fit: Fit) -> dict[int, Test]:
        """Wald's test of what each predictor adds to the other chosen ones, whose fit is given."""
        if len(fit.coefficients) == 1 + sum(len(self._blocks[position]) for position in chosen):
            return self._wald_tests(chosen, fit)
        tests = {}
        for position in chosen:
            own_last = [*(other for other in chosen if other != position), position]
            tests[position] = self._wald_tests(own_last, self.fit(own_last))[position]
        return tests

    def _wald_tests(self, chosen: Sequence[int], fit: Fit) -> dict[int, Test]:
        owner = self._owner[self.columns(chosen)]
        owners = np.concatenate([owner] * self._classes)
        return self._tests(chosen, owners, fit.coefficients.T.ravel(), fit.covariance)

    def _tests(
        self, tested: Sequence[int], owner: Ints, values: Floats, covariance: Floats
    ) -> dict[int, Test]:
        """Each owner's χ². With the terms between owners cleared, one inverse serves them all."""
        from scipy import special

        precision = _inverse(covariance * (owner[:, None] == owner))
        statistic = np.maximum(
            np.bincount(owner, values * (precision @ values), len(self._blocks)), 0
        )
        df = np.bincount(owner, minlength=len(self._blocks))
        p_value = special.chdtrc(df, statistic)
        return {
            i: Test(statistic.item(i), df.item(i), p_value.item(i)) if df[i] else _ADDS_NOTHING
            for i in tested
        }


def _inverse(matrix: Floats) -> Floats:
    if (inverse := invert(matrix)) is None:
        raise NotEstimable("a predictor is constant or a combination of the others")
    return inverse
