"""Cox regression, and the risk that it gives by a horizon.

With a competing event each cause has its own model, and the risk is their product-limit estimate.
"""

from functools import cached_property

import numpy as np

from oncomart.learn.onnx.fitted import Fitted
from oncomart.learn.onnx.graph import Graph
from oncomart.learn.recipe import Recipe
from oncomart.learn.regression_model import Regression
from oncomart.learn.regression_trainer import RegressionFamily, RegressionTrainer
from oncomart.learn.trainer import TrainingData
from oncomart.stats.fitting.partial_likelihood import PartialLikelihood
from oncomart.stats.fitting.regression import joint_test, linear_predictors
from oncomart.stats.survival.horizon_accuracy import log_hazard, risk_from
from oncomart.stats.types import Floats, Ints, NotEstimable, Test

# More event times are merged, so that a risk costs the same however many patients there were.
MOST_STEPS = 128
_MOST_CERTAIN = 50.0  # log hazard
_FEW_EVENTS = 10
_TINY = 1e-12
_AT_ONCE = 250


class Cox(Regression):
    """The first row of coefficients is the log baseline cumulative hazard at the horizon."""

    link = staticmethod(log_hazard)

    def proportional_hazards(self) -> list[tuple[int, str | None, Test]]:
        """For each cause, a test of each part of the model, then of all (None), as R's cox.zph."""
        tested: dict[str | None, Ints] = {
            part.name: own - 1
            for part in self.design.parts
            if len(own := self.fitted_columns(part))
        }
        tested[None] = np.arange(len(self.columns) - 1)
        return [
            (cause, name, self._counting_patients(joint_test(score, covariance, own)))
            for cause, (score, covariance) in enumerate(self._likelihood.trends(self.fit.beta))
            for name, own in tested.items()
        ]

    def in_graph(self, graph: Graph) -> dict[str, str]:
        outputs = super().in_graph(graph)
        if "logit_error" in outputs:  # so far that of the log hazard
            risk = graph.op("MatMul", outputs["probabilities"], [[0], [1]])
            risk = graph.op("Clip", risk, _TINY, 1 - _TINY)
            hazard = graph.op("Neg", graph.op("Log", graph.op("Sub", 1, risk)))
            stretch = graph.op("Div", hazard, risk)
            outputs["logit_error"] = graph.op("Mul", outputs["logit_error"], stretch)
        return outputs

    def _risks(self, x: Floats, coefficients: Floats) -> Floats:
        eta = linear_predictors(x, coefficients)
        if eta.shape[1] == 1:
            risk = risk_from(eta[:, 0])
        else:
            hazards = np.exp(np.clip(eta, -_MOST_CERTAIN, _MOST_CERTAIN))
            pieces = np.split(hazards, range(_AT_ONCE, len(x), _AT_ONCE))
            risk = np.concatenate([self._product_limit(piece) for piece in pieces])
        return np.column_stack([1 - risk, risk])

    def _product_limit(self, hazards: Floats) -> Floats:
        shares, sizes = self._steps
        own = hazards[:, :1] * shares[0]
        either = own + hazards[:, 1:] * shares[1]
        log_free = sizes * np.log(np.maximum(1 - either / sizes, _TINY))
        after = np.exp(log_free.cumsum(axis=1))
        return (-np.diff(after, prepend=1) * own / either).sum(axis=1)

    def _risks_in_graph(self, graph: Graph, features: str, coefficients: Floats) -> str:
        eta = graph.affine(features, coefficients[1:], coefficients[0])
        if coefficients.shape[1] == 1:
            return graph.by_hazard(eta)
        (shares, sizes), across = self._steps, graph.constant(1, np.int64)
        hazards = graph.op("Exp", graph.op("Clip", eta, -_MOST_CERTAIN, _MOST_CERTAIN))
        own, either = (graph.op("MatMul", hazards, shares * [[1], [other]]) for other in (0, 1))
        free = graph.op("Max", graph.op("Sub", 1, graph.op("Div", either, sizes)), _TINY)
        log_free = graph.op("Mul", graph.op("Log", free), sizes)
        before, after = (
            graph.op("Exp", graph.op("CumSum", log_free, across, exclusive=own_step))
            for own_step in (1, 0)
        )
        leaving = graph.op("Sub", before, after)
        risk = graph.row_sums(graph.op("Div", graph.op("Mul", leaving, own), either))
        return graph.side_by_side([graph.op("Sub", 1, risk), risk])

    @cached_property
    def _steps(self) -> tuple[Floats, Floats]:
        """Each cause's share of its hazard in each step, and how many jumps a step is worth."""
        shares = self._likelihood.baseline_shares(self.fit.beta)
        step = np.arange(shares.shape[1])
        if len(step) > MOST_STEPS:
            passed = np.cumsum(shares.mean(axis=0)) - shares.mean(axis=0) / 2
            step = np.unique(np.floor(passed * MOST_STEPS), return_inverse=True)[1]
        typical = self._likelihood.observed[1:].sum(axis=1) @ shares
        sizes = np.bincount(step, typical) ** 2 / np.bincount(step, typical**2)
        return np.array([np.bincount(step, each) for each in shares]), sizes

    @property
    def _likelihood(self) -> PartialLikelihood:
        assert isinstance(self.fit.likelihood, PartialLikelihood)
        return self.fit.likelihood


class CoxTrainer(RegressionTrainer):
    model = Cox

    def __init__(self, recipe: Recipe, data: TrainingData) -> None:
        if data.time is None:
            raise NotEstimable("family cox needs an outcome with a time and a horizon")
        super().__init__(recipe, data)
        self.time = data.time[self.designer.member]

    def fit(self, counts: Floats, *, like: Fitted | None = None) -> Regression:
        try:
            return super().fit(counts, like=like)
        except NotEstimable as reason:
            if not 0 < counts[:, 2:].sum() < _FEW_EVENTS:
                raise
            raise NotEstimable(
                f"{reason}. Very few had the competing event, which has a model too"
            ) from None

    def likelihood(
        self, x: Floats, counts: Floats, rows: Ints | slice = slice(None)
    ) -> PartialLikelihood:
        has_competing = counts[:, 2:].any()  # a sample may have none
        return PartialLikelihood(x, counts if has_competing else counts[:, :2], self.time[rows])


class CoxFamily(RegressionFamily):
    takes_classes, takes_time = False, True
    trainer = CoxTrainer


FAMILY = CoxFamily()
