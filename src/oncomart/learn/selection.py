"""Screening and stepwise selection of whole predictors.

As in SAS: a predictor enters on its score test and leaves on its Wald test.
"""

from collections.abc import Callable

import numpy as np

from oncomart.learn.spec import Recipe
from oncomart.stats.regression import Fit, fit_logistic, score_test, wald_test
from oncomart.stats.types import Floats, Ints, NotEstimable, Test

Log = Callable[[int, str, float], None]  # a predictor's position, what happened, the p-value


def columns_of(blocks: list[Ints], chosen: list[int]) -> Ints:
    return np.concatenate([[0], *(blocks[position] for position in chosen)]).astype(int)


def select(
    x: Floats,
    counts: Floats,
    blocks: list[Ints],
    recipe: Recipe,
    log: Log,
    start: Floats | None = None,
) -> tuple[list[int], Fit]:
    """The positions of the predictors to keep, and their fit.

    `blocks` lists each one's columns in `x`, and `start` is a guess at every coefficient.
    """
    steps = _Steps(x, counts, blocks, start)
    candidates = list(range(len(blocks)))
    if recipe.screen:
        null = steps.fit([])
        tests = {position: steps.entry_test([], null, position) for position in candidates}
        candidates = [p for p in candidates if tests[p].p_value < recipe.screen]
        for position, test in tests.items():
            action = "passed screening" if position in candidates else "screened out"
            log(position, action, test.p_value)
    if recipe.selection is None:
        return candidates, steps.fit(candidates)
    if recipe.selection == "backward":
        return steps.prune(candidates, recipe.stay, log)
    chosen: list[int] = []
    fit = steps.fit(chosen)
    visited = set()
    while frozenset(chosen) not in visited and len(chosen) < len(candidates):
        visited.add(frozenset(chosen))
        tests = {p: steps.entry_test(chosen, fit, p) for p in candidates if p not in chosen}
        best = min(tests, key=lambda position: _strength(tests[position]))
        if tests[best].p_value >= recipe.enter:
            break
        log(best, "entered", tests[best].p_value)
        chosen, fit = steps.prune(sorted([*chosen, best]), recipe.stay, log)
    return chosen, fit


def _strength(test: Test) -> tuple[float, float]:
    """Strongest first. The statistic settles p-values that have underflowed to zero."""
    return test.p_value, -test.statistic


class _Steps:
    def __init__(self, x: Floats, counts: Floats, blocks: list[Ints], start: Floats | None) -> None:
        occupied = counts.any(axis=1)
        self._x = np.asfortranarray(x[occupied])
        self._counts, self._blocks = counts[occupied], blocks
        self._latest = (
            np.zeros((x.shape[1], counts.shape[1] - 1)) if start is None else start.copy()
        )

    def fit(self, chosen: list[int]) -> Fit:
        columns = columns_of(self._blocks, chosen)
        fit = fit_logistic(self._x[:, columns], self._counts, start=self._latest[columns])
        self._latest[columns] = fit.coefficients
        return fit

    def entry_test(self, chosen: list[int], fit: Fit, position: int) -> Test:
        columns = columns_of(self._blocks, [*chosen, position])
        padded = np.zeros((len(columns), fit.coefficients.shape[1]))
        padded[: len(fit.coefficients)] = fit.coefficients
        try:
            return score_test(self._x[:, columns], self._counts, padded)
        except NotEstimable:
            return Test(0.0, None, 1.0)

    def prune(self, chosen: list[int], stay: float, log: Log) -> tuple[list[int], Fit]:
        while True:
            fit = self.fit(chosen)
            tests, start = {}, 1
            for position in chosen:
                width = len(self._blocks[position])
                tests[position] = wald_test(fit, np.arange(start, start + width))
                start += width
            weakest = max(tests, key=lambda position: _strength(tests[position]), default=None)
            if weakest is None or tests[weakest].p_value < stay:
                return chosen, fit
            log(weakest, "removed", tests[weakest].p_value)
            chosen = [position for position in chosen if position != weakest]
