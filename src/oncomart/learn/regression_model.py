"""A fitted logistic or Cox regression: its risks, their explanation, and its graph."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from oncomart.learn.features.design import Design, design_matrix
from oncomart.learn.features.interactions import Interaction
from oncomart.learn.features.terms import Term
from oncomart.learn.onnx.card import Input
from oncomart.learn.onnx.fitted import Fitted
from oncomart.learn.onnx.graph import Graph
from oncomart.stats.fitting import regression
from oncomart.stats.inference import chi_square_test
from oncomart.stats.types import Floats, Ints, Test


@dataclass(frozen=True)
class Regression(Fitted):
    """Coefficients have a column for each class but the reference, or for each cause."""

    design: Design  # of every candidate predictor
    terms: list[Term]  # those in the model
    interactions: list[Interaction]
    columns: Ints  # the columns of `design.x` that have a coefficient
    fit: regression.Fit
    counts: Floats
    parameters: int
    steps: list[tuple[str, str, float]]
    strength: float | None  # of its penalty
    # Between-patient covariance, where a patient's repeated rows make `fit.covariance` too small.
    robust_covariance: Floats | None = None

    @staticmethod
    @abstractmethod
    def link(risk: Floats) -> Floats:
        """A risk on the scale on which the terms add up."""

    @abstractmethod
    def _risks(self, x: Floats, coefficients: Floats) -> Floats: ...

    @abstractmethod
    def _risks_in_graph(self, graph: Graph, features: str, coefficients: Floats) -> str: ...

    @property
    def has_one_scale(self) -> bool:
        """Whether a risk is one sum of a part for each predictor, as a nomogram draws it."""
        return len(self.fit.beta) == 1 and not self.interactions

    @property
    def is_calibrated(self) -> bool:
        """Whether its calibration slope on its own rows is 1 by construction."""
        return (
            self.fit.method == "maximum_likelihood" and len(self.fit.beta) == 1 and bool(self.terms)
        )

    @property
    def inputs(self) -> list[Input]:
        return [term.input for term in self._graph_terms]

    @property
    def covariance(self) -> Floats:
        return self.fit.covariance if self.robust_covariance is None else self.robust_covariance

    @cached_property
    def coefficients(self) -> Floats:
        """A row for each column of `design.x`; zero where the column is not in the model."""
        full = np.zeros((self.design.x.shape[1], len(self.fit.beta)))
        full[self.columns] = self.fit.coefficients
        return full

    def block(self, part: Term | Interaction) -> Ints:
        """Its columns in `design.x`."""
        return self.design.blocks[part.name]

    def fitted_columns(self, part: Term | Interaction) -> Ints:
        """Its rows in `fit.coefficients`."""
        return np.flatnonzero(np.isin(self.columns, self.block(part)))

    def interaction_tests(self) -> dict[str, Test]:
        """The likelihood-ratio test of each. A penalised fit has none."""
        return {
            each.name: self._counting_patients(
                regression.likelihood_ratio_test(self.fit, self.fitted_columns(each))
            )
            for each in self.interactions
            if not self.fit.is_penalised
        }

    def _counting_patients(self, test: Test) -> Test:
        """Rao and Scott's correction: divided by how much repeated rows overstate precision."""
        if self.robust_covariance is None:
            return test
        effects = self.robust_covariance.diagonal() / self.fit.covariance.diagonal()
        effect = max(effects.reshape(self.fit.beta.shape)[:, 1:].mean(), 1)
        return chi_square_test(test.statistic / effect, int(test.df or 0))

    def probabilities(self) -> Floats:
        x, (kind, examples) = self.design.x, self.design.kinds
        if len(examples) == len(x):
            return self._risks(x, self.coefficients)
        return self._risks(x.take(examples, 0), self.coefficients).take(kind, 0)

    def predict(self, columns: Mapping[str, Floats]) -> Floats:
        x = design_matrix(self._graph_parts, columns)
        return self._risks(x, self.coefficients[self._graph_columns])

    def edges(self) -> dict[str, list[float]]:
        return {term.name: [edge for edge, _ in term.edges] for term in self.terms}

    def in_graph(self, graph: Graph) -> dict[str, str]:
        used = self._graph_columns
        coefficients = self.coefficients[used]
        features = graph.as_columns([part.design_in_graph(graph) for part in self._graph_parts])
        outputs = {"probabilities": self._risks_in_graph(graph, features, coefficients)}
        if coefficients.shape[1] > 1:
            return outputs
        totals = self.counts.sum(axis=1)
        centred = graph.op("Sub", features, totals @ self.design.x[:, used[1:]] / totals.sum())
        owner = np.array([self._credit(term)[used[1:]] for term in self._graph_terms]).T
        outputs["contributions"] = graph.op("MatMul", centred, owner * coefficients[1:])
        if self.fit.is_penalised:
            return outputs
        covariance = np.zeros((self.design.x.shape[1],) * 2)
        covariance[np.ix_(self.columns, self.columns)] = self.covariance
        covariance = covariance[np.ix_(used, used)]
        # x'Vx for x = (1, features), with the intercept's row and column written out.
        inner = graph.affine(features, covariance[1:, 1:], 2 * covariance[0, 1:])
        variance = graph.row_sums(graph.op("Mul", inner, features))
        outputs["logit_error"] = graph.op("Sqrt", graph.op("Add", variance, covariance[0, 0]))
        return outputs

    def _credit(self, term: Term) -> Floats:
        """Its share of each column's part in a risk: all of its own, half of an interaction's."""
        share = np.zeros(self.design.x.shape[1])
        share[self.block(term)] = 1
        for each in self.interactions:
            share[self.block(each)] = (term in each.terms) / 2
        return share

    @property
    def _graph_terms(self) -> list[Term]:
        """A graph needs an input, so a model that kept no predictor gives one no weight."""
        return self.terms or self.design.terms[:1]

    @property
    def _graph_parts(self) -> list[Term | Interaction]:
        return [*self._graph_terms, *self.interactions]

    @property
    def _graph_columns(self) -> Ints:
        return np.concatenate([[0], *map(self.block, self._graph_parts)]).astype(int)
