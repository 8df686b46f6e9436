"""Logistic regression, for two classes or more."""

import numpy as np

from oncomart.learn.onnx.graph import Graph
from oncomart.learn.regression_model import Regression
from oncomart.learn.regression_trainer import RegressionFamily, RegressionTrainer
from oncomart.stats.calibration import logit
from oncomart.stats.fitting.likelihood import Likelihood
from oncomart.stats.fitting.logistic_likelihood import LogisticLikelihood
from oncomart.stats.fitting.regression import class_probabilities
from oncomart.stats.types import Floats, Ints


def logistic_in_graph(graph: Graph, features: str, coefficients: Floats) -> str:
    """Class probabilities from features, given coefficients whose first row is the intercept."""
    every_class = np.pad(coefficients, ((0, 0), (1, 0)))
    return graph.op("Softmax", graph.affine(features, every_class[1:], every_class[0]), axis=1)


class Logistic(Regression):
    link = staticmethod(logit)
    _risks = staticmethod(class_probabilities)
    _risks_in_graph = staticmethod(logistic_in_graph)


class LogisticTrainer(RegressionTrainer):
    model = Logistic

    def likelihood(self, x: Floats, counts: Floats, rows: Ints | slice = slice(None)) -> Likelihood:
        return LogisticLikelihood(x, counts)


class LogisticFamily(RegressionFamily):
    settings = (*RegressionFamily.settings, "points")
    trainer = LogisticTrainer


FAMILY = LogisticFamily()
