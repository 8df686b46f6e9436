"""Models that compute log odds against the reference class, and their recalibration."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from oncomart.learn.onnx.graph import Graph
from oncomart.learn.tuning.estimator import Estimator
from oncomart.learn.tuning.splits import Examples
from oncomart.stats.fitting.regression import fit_logistic, linear_predictors
from oncomart.stats.types import Floats

MOST_CERTAIN = 30.0  # log odds; beyond about 37 a probability would round to exactly 1


class LogOddsModel(Estimator):
    @abstractmethod
    def log_odds(self, x: Floats) -> Floats:
        """A column for each class but the reference."""

    @abstractmethod
    def write_log_odds(self, graph: Graph, x: str) -> str: ...

    def predict(self, x: Floats) -> Floats:
        return probabilities(self.log_odds(x))

    def write(self, graph: Graph, x: str) -> str:
        limited = graph.op("Clip", self.write_log_odds(graph, x), -MOST_CERTAIN, MOST_CERTAIN)
        return graph.by_log_odds(limited)


def probabilities(log_odds: Floats) -> Floats:
    odds = np.ones((log_odds.shape[1] + 1, len(log_odds)))
    odds[1:] = np.exp(np.clip(log_odds.T, -MOST_CERTAIN, MOST_CERTAIN))
    return (odds / odds.sum(axis=0)).T


class Affine(NamedTuple):
    """`x @ weights + bias`."""

    weights: Floats
    bias: Floats

    def __call__(self, x: Floats) -> Floats:
        return linear_predictors(x, self.weights) + self.bias

    def of_raw(self, centre: Floats, unit: Floats) -> "Affine":
        """The same map for values that are not yet centred and scaled."""
        weights = self.weights / unit[:, None]
        return Affine(weights, self.bias - centre @ weights)


def shift_to_observed(log_odds: Floats, sample: Examples) -> Floats:
    """What to add to these log odds so that they predict as many of each class as were seen."""
    limited = np.clip(log_odds, -MOST_CERTAIN, MOST_CERTAIN)
    return fit_logistic(np.ones((len(limited), 1)), sample.counts, offset=limited).coefficients[0]
