"""Screening and stepwise selection of whole predictors.

As in SAS: a predictor enters on its score test and leaves on its Wald test.
"""

from collections.abc import Callable, Sequence

from oncomart.learn.recipe import Recipe
from oncomart.stats.fitting.regression import Fit
from oncomart.stats.fitting.stepwise import NestedModels
from oncomart.stats.types import Test

Log = Callable[[int, str, float], None]  # a predictor's position, what happened, the p-value


def select(
    models: NestedModels, needs: Sequence[Sequence[int]], recipe: Recipe, log: Log
) -> tuple[list[int], Fit]:
    """The positions of the predictors to keep, and their fit.

    `needs` lists for each the others that a model must have with it: an interaction's main effects.
    """
    candidates = list(range(len(needs)))
    if recipe.screen:
        candidates = _screen(models, needs, recipe.screen, log)
    if recipe.selection is None:
        return candidates, models.fit(candidates)
    if recipe.selection == "backward":
        return _prune(models, needs, candidates, recipe.stay, log)
    chosen: list[int] = []
    fit, visited = models.fit([]), set()
    while frozenset(chosen) not in visited and len(chosen) < len(candidates):
        visited.add(frozenset(chosen))
        others = [p for p in candidates if p not in chosen and set(needs[p]) <= set(chosen)]
        tests = models.entry_tests(chosen, fit, others)
        best = min(others, key=lambda position: _strength(tests[position]))
        if tests[best].p_value >= recipe.enter:
            break
        log(best, "entered", tests[best].p_value)
        chosen, fit = _prune(models, needs, sorted([*chosen, best]), recipe.stay, log)
    return chosen, fit


def _screen(
    models: NestedModels, needs: Sequence[Sequence[int]], level: float, log: Log
) -> list[int]:
    """Each predictor is tested alone, and an interaction beside its main effects."""
    tests = models.entry_tests([], models.fit([]), [p for p, own in enumerate(needs) if not own])
    for position, own in enumerate(needs):
        if own:
            tests |= models.entry_tests(own, models.fit(own), [position])
    passed = {
        p for each, test in tests.items() if test.p_value < level for p in (each, *needs[each])
    }
    for position, test in tests.items():
        log(position, "passed screening" if position in passed else "screened out", test.p_value)
    return sorted(passed)


def _strength(test: Test) -> tuple[float, float]:
    """Strongest first. The statistic settles p-values that have underflowed to zero."""
    return test.p_value, -test.statistic


def _prune(
    models: NestedModels, needs: Sequence[Sequence[int]], chosen: list[int], stay: float, log: Log
) -> tuple[list[int], Fit]:
    while True:
        fit = models.fit(chosen)
        needed = {position for each in chosen for position in needs[each]}
        tests = {p: t for p, t in models.wald_tests(chosen, fit).items() if p not in needed}
        weak = {p: test for p, test in tests.items() if test.df and test.p_value >= stay}
        if not weak and (repeated := [p for p, test in tests.items() if not test.df]):
            # Any one of these can go without changing a risk, so the weakest alone does.
            weak = models.entry_tests([], models.fit([]), repeated)
        if not weak:
            return chosen, fit
        weakest = max(weak, key=lambda position: _strength(weak[position]))
        log(weakest, "removed", tests[weakest].p_value)
        chosen = [position for position in chosen if position != weakest]
