"""Naive Bayes: Bernoulli for flags, normal for the rest, then recalibrated.

Related predictors, such as the levels of one category, are counted as separate evidence, which
makes the raw log odds too extreme. A logistic regression on them puts that right.
Written here because scikit-learn has none that takes both flags and numbers.
"""

from dataclasses import dataclass

import numpy as np

from oncomart.learn.onnx.graph import Graph
from oncomart.learn.tuning.classifier import TunedFamily
from oncomart.learn.tuning.estimator import Estimator
from oncomart.learn.tuning.log_odds import Affine, LogOddsModel
from oncomart.learn.tuning.search_options import Grid, Option, Settings
from oncomart.learn.tuning.splits import Examples
from oncomart.stats.fitting.regression import fit_logistic, independent_columns
from oncomart.stats.types import Floats


@dataclass(frozen=True)
class Quadratic(LogOddsModel):
    """Log odds that are linear in the centred values and their squares."""

    centre: Floats
    terms: Affine

    def log_odds(self, x: Floats) -> Floats:
        centred = x - self.centre
        return self.terms(np.hstack([centred, centred * centred]))

    def write_log_odds(self, graph: Graph, x: str) -> str:
        centred = graph.op("Sub", x, self.centre)
        squares = graph.op("Mul", centred, centred)
        return graph.affine(graph.side_by_side([centred, squares]), *self.terms)


def raw_model(sample: Examples, smoothing: float) -> Quadratic:
    """`smoothing` adds that many rows to each class at each value of a flag, and to a variance."""
    flag, varies = sample.is_flag, sample.variance > 0
    centre = np.where(flag, 0, sample.mean)
    x, rows = sample.x - centre, sample.class_totals[:, None]
    sums = sample.counts.T @ x
    mean = sums / rows
    squares = np.maximum(sample.counts.T @ (x * x) - sums * mean, 0)
    variance = np.where(varies, (squares + smoothing * sample.variance) / (rows + smoothing), 1)
    share = np.where(flag, (sums + smoothing) / (rows + 2 * smoothing), 0.5)
    linear = np.where(flag, np.log(share) - np.log1p(-share), mean / variance) * varies
    square = np.where(flag, 0, -0.5 / variance) * varies
    constant = np.where(flag, np.log1p(-share), -0.5 * (mean**2 / variance + np.log(variance)))
    weights, bias = np.hstack([linear, square]), constant @ varies + np.log(sample.prevalence)
    return Quadratic(centre, Affine((weights[1:] - weights[0]).T, bias[1:] - bias[0]))


class NaiveBayes(TunedFamily):
    options = {"smoothing": Option(float, 1e-9, 1e6)}
    most_patterns = None

    def grid(self, sample: Examples) -> Grid:
        return {"smoothing": [0.1, 1.0, 10.0]}

    def fit(self, sample: Examples, settings: Settings, seed: int) -> Estimator:
        raw = raw_model(sample, settings["smoothing"])
        design = np.column_stack([np.ones(len(sample.x)), raw.log_odds(sample.x)])
        used = independent_columns(design, sample.totals)
        coefficients = np.zeros((design.shape[1], design.shape[1] - 1))
        coefficients[used] = fit_logistic(design[:, used], sample.counts).coefficients
        intercepts, slopes = coefficients[0], coefficients[1:]
        terms = Affine(raw.terms.weights @ slopes, raw.terms.bias @ slopes + intercepts)
        return Quadratic(raw.centre, terms)


FAMILY = NaiveBayes()
