"""The classifiers other than logistic regression, all trained on patterns with counts.

A family is an entry in `OPTIONS` and a module of the same name that defines `FAMILY`.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from oncomart.learn.families.learner import Learner
    from oncomart.stats.types import Counts, Floats, Ints


class Option(NamedTuple):
    kind: type
    least: float
    most: float


OPTIONS = {
    "tree": {
        "max_depth": Option(int, 1, 16),
        "min_leaf": Option(int, 1, 10**9),
        "complexity": Option(float, 0, 1),
    },
    "knn": {"neighbours": Option(int, 1, 10**9)},
    "naive_bayes": {"smoothing": Option(float, 1e-9, 1e6)},
    "svm_linear": {"penalty": Option(float, 1e-12, 1e6)},
    "svm_kernel": {"gamma": Option(float, 1e-6, 1e3), "penalty": Option(float, 1e-12, 1e6)},
    "network": {
        "hidden": Option(int, 1, 500),
        "decay": Option(float, 0, 1e6),
        "iterations": Option(int, 1, 5000),
    },
    "boosting": {
        "max_depth": Option(int, 1, 8),
        "learning_rate": Option(float, 1e-3, 1),
        "rounds": Option(int, 1, 2000),
    },
}
FAMILY_NAMES = tuple(OPTIONS)
MOST_CANDIDATES = 200


def check_options(family: str, options: Mapping[str, Any]) -> None:
    """Each option is one value, or a list of values to search."""
    if family not in OPTIONS:
        raise ValueError(f"family must be one of {', '.join(FAMILY_NAMES)}")
    known = OPTIONS[family]
    for name, given in options.items():
        if name not in known:
            raise ValueError(f"family {family} has no option {name}; it has {', '.join(known)}")
        kind, least, most = known[name]
        numbers = [_number(value) for value in _listed(given)]
        if not numbers or not all(least <= n <= most and kind(n) == n for n in numbers):
            what = "a whole number" if kind is int else "a number"
            raise ValueError(f"{name} must be {what} from {least:,} to {most:,}, or a list of them")
    if math.prod(len(_listed(given)) for given in options.values()) > MOST_CANDIDATES:
        raise ValueError(f"the options make more than {MOST_CANDIDATES} combinations to search")


def fit_family(
    family: str,
    x: Floats,
    counts: Counts,
    folds: Ints,
    *,
    feature_names: Sequence[str],
    options: Mapping[str, Any],
    seed: int,
    chosen: Mapping[str, Any] | None = None,
    curves: bool = False,
) -> Learner:
    """Tune on splits made from `folds`, unless settings are already `chosen`, then fit on all.

    `x` has no intercept and no missing values, and `counts` has a column for each class.
    """
    from oncomart.learn.families.learner import learn
    from oncomart.learn.families.splits import Cohort

    given = options if chosen is None else chosen
    check_options(family, given)
    grid = {
        name: sorted({OPTIONS[family][name].kind(_number(value)) for value in _listed(values)})
        for name, values in given.items()
    }
    module = import_module(f"{__name__}.{family}")
    return learn(module.FAMILY, Cohort(x, counts, folds), grid, feature_names, seed, curves)


def _listed(given: Any) -> Sequence[Any]:
    return given if isinstance(given, list | tuple) else [given]


def _number(value: Any) -> float:
    """YAML reads 1e-3 as text, so text is accepted."""
    try:
        return math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan
