"""Screening and stepwise selection of whole predictors.

As in SAS: a predictor enters on its score test and leaves on its Wald test.
"""

from collections.abc import Callable

from oncomart.learn.recipe import Recipe
from oncomart.stats.fitting.regression import Fit
from oncomart.stats.fitting.stepwise import NestedModels
from oncomart.stats.types import Test

Log = Callable[[int, str, float], None]  # a predictor's position, what happened, the p-value


def select(
    models: NestedModels, candidates: list[int], recipe: Recipe, log: Log
) -> tuple[list[int], Fit]:
    """The positions of the predictors to keep, and their fit."""
    if recipe.screen or recipe.selection == "forward":
        fit = models.fit([])
        tests = models.entry_tests([], fit, candidates)
    if recipe.screen:
        candidates = [p for p in candidates if tests[p].p_value < recipe.screen]
        for position, test in tests.items():
            action = "passed screening" if position in candidates else "screened out"
            log(position, action, test.p_value)
    if recipe.selection is None:
        return candidates, models.fit(candidates)
    if recipe.selection == "backward":
        return _prune(models, candidates, recipe.stay, log)
    chosen: list[int] = []
    visited = set()
    while frozenset(chosen) not in visited and len(chosen) < len(candidates):
        visited.add(frozenset(chosen))
        others = [position for position in candidates if position not in chosen]
        if chosen:
            tests = models.entry_tests(chosen, fit, others)
        best = min(others, key=lambda position: _strength(tests[position]))
        if tests[best].p_value >= recipe.enter:
            break
        log(best, "entered", tests[best].p_value)
        chosen, fit = _prune(models, sorted([*chosen, best]), recipe.stay, log)
    return chosen, fit


def _strength(test: Test) -> tuple[float, float]:
    """Strongest first. The statistic settles p-values that have underflowed to zero."""
    return test.p_value, -test.statistic


def _prune(models: NestedModels, chosen: list[int], stay: float, log: Log) -> tuple[list[int], Fit]:
    while True:
        fit = models.fit(chosen)
        tests = models.wald_tests(chosen, fit)
        weak = {p: test for p, test in tests.items() if test.df and test.p_value >= stay}
        if not weak and (repeated := [p for p, test in tests.items() if not test.df]):
            # Any one of these can go without changing a risk, so the weakest alone does.
            weak = models.entry_tests([], models.fit([]), repeated)
        if not weak:
            return chosen, fit
        weakest = max(weak, key=lambda position: _strength(weak[position]))
        log(weakest, "removed", tests[weakest].p_value)
        chosen = [position for position in chosen if position != weakest]
