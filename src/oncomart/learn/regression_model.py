"""What the regression families share: encode, screen, select, fit, and explain a risk."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from oncomart.learn.features.design import Design, Designer, design_matrix
from oncomart.learn.features.selection import select
from oncomart.learn.features.terms import Term
from oncomart.learn.onnx.card import Input
from oncomart.learn.recipe import Recipe
from oncomart.learn.trainer import Fitted, Trainer, TrainingData
from oncomart.stats.fitting.likelihood import Likelihood
from oncomart.stats.fitting.regression import (
    Fit,
    cluster_covariance,
    fit_likelihood,
)
from oncomart.stats.fitting.stepwise import NestedModels
from oncomart.stats.types import Floats, Ints, NotEstimable

if TYPE_CHECKING:
    from oncomart.learn.onnx.graph import Graph


@dataclass(frozen=True)
class Regression(ABC):
    """Coefficients have a column for each class but the reference."""

    trainer: "RegressionTrainer"
    design: Design  # of every candidate predictor
    terms: list[Term]  # those in the model
    columns: Ints  # the columns of `design.x` that have a coefficient
    fit: Fit
    counts: Floats
    parameters: int
    steps: list[tuple[str, str, float]]
    # Between-patient covariance, where a patient's repeated rows make `fit.covariance` too small.
    robust_covariance: Floats | None = None

    holds_patient_rows = False

    @staticmethod
    @abstractmethod
    def link(risk: Floats) -> Floats:
        """A risk on the scale on which the terms add up."""

    @abstractmethod
    def _risks(self, x: Floats, coefficients: Floats) -> Floats: ...

    @abstractmethod
    def _risks_in_graph(self, graph: "Graph", features: str, coefficients: Floats) -> str: ...

    @property
    def has_one_scale(self) -> bool:
        """Whether a risk is one sum of a part for each predictor, as a nomogram draws it."""
        return self.fit.coefficients.shape[1] == 1

    def with_patients(self, group: Ints, counts: Floats, cluster: Ints | None) -> Self:
        """With standard errors that count patients. Each pattern has a trainer's row in `group`."""
        if cluster is None:
            return self
        x = self.design.x[:, self.columns][group]
        fit = fit_likelihood(self.trainer.likelihood(x, counts), self.fit.coefficients)
        try:
            return replace(self, robust_covariance=cluster_covariance(x, counts, fit, cluster))
        except NotEstimable:
            return self

    @property
    def inputs(self) -> list[Input]:
        return [term.input for term in self._graph_terms]

    @property
    def covariance(self) -> Floats:
        return self.fit.covariance if self.robust_covariance is None else self.robust_covariance

    @cached_property
    def coefficients(self) -> Floats:
        """A row for each column of `design.x`; zero where the column is not in the model."""
        full = np.zeros((self.design.x.shape[1], self.fit.coefficients.shape[1]))
        full[self.columns] = self.fit.coefficients
        return full

    def block(self, term: Term) -> Ints:
        """A term's columns in `design.x`."""
        return self.design.columns()[[t.name for t in self.design.terms].index(term.name)]

    @property
    def is_calibrated(self) -> bool:
        return (
            self.fit.method == "maximum_likelihood"
            and self.counts.shape[1] == 2
            and bool(self.terms)
        )

    def probabilities(self) -> Floats:
        return self._risks(self.design.x, self.coefficients)

    def predict(self, columns: Mapping[str, Floats]) -> Floats:
        x = design_matrix(self._graph_terms, columns)
        return self._risks(x, self.coefficients[self._graph_columns])

    def edges(self) -> dict[str, list[float]]:
        return {term.name: [edge for edge, _ in term.edges] for term in self.terms}

    def in_graph(self, graph: "Graph") -> dict[str, str]:
        used = self._graph_columns
        coefficients = self.coefficients[used]
        features = graph.side_by_side([t.design_in_graph(graph) for t in self._graph_terms])
        outputs = {"probabilities": self._risks_in_graph(graph, features, coefficients)}
        if coefficients.shape[1] > 1:
            return outputs
        totals = self.counts.sum(axis=1)
        mean = totals @ self.design.x[:, used[1:]] / totals.sum()
        owner = np.array([np.isin(used[1:], self.block(term)) for term in self._graph_terms]).T
        centred = graph.op("Sub", features, mean)
        outputs["contributions"] = graph.op("MatMul", centred, owner * coefficients[1:])
        covariance = np.zeros((self.design.x.shape[1],) * 2)
        covariance[np.ix_(self.columns, self.columns)] = self.covariance
        covariance = covariance[np.ix_(used, used)]
        # x'Vx for x = (1, features), with the intercept's row and column written out.
        inner = graph.op(
            "Add", graph.op("MatMul", features, covariance[1:, 1:]), 2 * covariance[0, 1:]
        )
        variance = graph.row_sums(graph.op("Mul", inner, features))
        outputs["logit_error"] = graph.op("Sqrt", graph.op("Add", variance, covariance[0, 0]))
        return outputs

    @property
    def _graph_terms(self) -> list[Term]:
        """A graph needs an input, so a model that kept no predictor gives one no weight."""
        return self.terms or self.design.terms[:1]

    @property
    def _graph_columns(self) -> Ints:
        return np.concatenate([[0], *map(self.block, self._graph_terms)]).astype(int)


class RegressionTrainer(Trainer):
    model: type[Regression]

    def __init__(self, recipe: Recipe, data: TrainingData) -> None:
        self._recipe, self.data = recipe, data
        self.designer = Designer(data, fill_with_mean=True)
        self.group, self.size = self.designer.group, self.designer.size

    @abstractmethod
    def likelihood(self, x: Floats, counts: Floats) -> Likelihood: ...

    def alone(self, term: Term) -> Self:
        """The trainer of one predictor on the same patterns, for its crude effect."""
        return type(self)(Recipe(), replace(self.data, predictors={term.name: term.predictor}))

    def fit(self, counts: Floats, *, like: Fitted | None = None) -> Regression:
        design = self.designer.learn(counts @ np.ones(counts.shape[1]))
        if not design.terms:
            raise NotEstimable("none of its predictors is recorded and varies")
        steps: list[tuple[str, str, float]] = []

        def log(position: int, action: str, p_value: float) -> None:
            steps.append((design.terms[position].name, action, p_value))

        start = None
        if isinstance(like, Regression) and like.design.x.shape == design.x.shape:
            start = like.coefficients
        blocks = design.columns()
        models = NestedModels(self.likelihood(design.x, counts), blocks, start)
        chosen, fit = select(models, list(range(len(blocks))), self._recipe, log)
        columns, terms = models.columns(chosen), []
        used = set(columns.tolist())
        for position in chosen:
            if used.isdisjoint(blocks[position].tolist()):
                design.left_out[design.terms[position].name] = "it only repeats other predictors"
            else:
                terms.append(design.terms[position])
        return self.model(self, design, terms, columns, fit, counts, models.rank - 1, steps)
