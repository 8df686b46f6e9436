"""Logistic regression, for two classes or more."""

from typing import TYPE_CHECKING

import numpy as np

from oncomart.learn.recipe import Recipe
from oncomart.learn.regression_model import Regression
from oncomart.learn.regression_trainer import RegressionFamily, RegressionTrainer
from oncomart.learn.trainer import Trainer, TrainingData
from oncomart.stats.calibration import logit
from oncomart.stats.fitting.likelihood import Likelihood
from oncomart.stats.fitting.logistic_likelihood import LogisticLikelihood
from oncomart.stats.fitting.regression import class_probabilities
from oncomart.stats.types import Floats, Ints

if TYPE_CHECKING:
    from oncomart.learn.onnx.graph import Graph


class Logistic(Regression):
    link = staticmethod(logit)

    def _risks(self, x: Floats, coefficients: Floats) -> Floats:
        return class_probabilities(x, coefficients)

    def _risks_in_graph(self, graph: "Graph", features: str, coefficients: Floats) -> str:
        return logistic_in_graph(graph, features, coefficients)


class LogisticTrainer(RegressionTrainer):
    model = Logistic

    def likelihood(self, x: Floats, counts: Floats, rows: Ints | slice = slice(None)) -> Likelihood:
        return LogisticLikelihood(x, counts)


class LogisticFamily(RegressionFamily):
    settings = (*RegressionFamily.settings, "points")

    def trainer(self, recipe: Recipe, data: TrainingData) -> Trainer:
        return LogisticTrainer(recipe, data)


def logistic_in_graph(graph: "Graph", features: str, coefficients: Floats) -> str:
    """Class probabilities from features, given coefficients whose first row is the intercept."""
    from sklearn.linear_model import LogisticRegression

    from oncomart.learn.onnx.converting import converted

    others = coefficients.shape[1]
    # scikit-learn keeps one row for two classes, and a row for every class otherwise.
    rows = coefficients.T if others == 1 else np.pad(coefficients.T, ((1, 0), (0, 0)))
    estimator = LogisticRegression()
    estimator.classes_ = np.arange(others + 1)
    estimator.intercept_, estimator.coef_ = rows[:, 0].copy(), rows[:, 1:].copy()
    estimator.n_features_in_ = len(coefficients) - 1
    return converted(graph, estimator, features)


FAMILY = LogisticFamily()
