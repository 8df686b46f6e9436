from typing import NamedTuple

import numpy as np
import pytest
from scipy.special import expit

from oncomart.learn.families import family_named
from oncomart.learn.tuning.learner import learn
from oncomart.learn.tuning.ruler import Feature
from oncomart.learn.tuning.search_options import read_options
from oncomart.learn.tuning.splits import Folded

NAMES = [Feature(name) for name in ("age", "marker", "smoker", "rare")]


class Rows(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    folds: np.ndarray
    risk: np.ndarray

    @property
    def counts(self):
        return np.eye(self.y.max() + 1)[self.y]


@pytest.fixture(scope="session")
def draw():
    """Invented rows with whole-year ages, so that patterns repeat and distances tie."""

    def rows(size, seed, classes=2):
        random = np.random.default_rng(seed)
        age, marker = random.integers(50, 76, size), random.binomial(9, 0.35, size) * 0.7
        smoker, rare = random.random(size) < 0.3, random.random(size) < 0.03
        risk = expit(-8.5 + 0.08 * age + 0.45 * marker + 0.8 * smoker + 1.5 * rare)
        y = 1 * (random.random(size) < risk)
        if classes == 3:
            y *= 1 + (random.random(size) < expit(marker - 3))
        x = np.column_stack([age, marker, smoker, rare])
        return Rows(x, y, random.integers(0, 20, size), risk)

    return rows


@pytest.fixture(scope="session")
def fit():
    def tuned(name, x, counts, folds=None, *, curves=False, **options):
        folds = np.arange(len(x)) % 20 if folds is None else folds
        family = family_named(name)
        options = ({"trees": 12} if name == "forest" else {}) | options  # for speed
        given = read_options(family.options, options)
        return learn(family, Folded(x, counts, folds), given, NAMES[: x.shape[1]], 1, curves)

    return tuned
