"""A regression on other models' outputs: recalibration of one, or a combiner of several.

It adds up log odds, or for a time to an event, log cumulative hazards.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from oncomart.learn.families.logistic import logistic_in_graph
from oncomart.learn.features.patterns import group_rows
from oncomart.learn.onnx.base_model import Base
from oncomart.learn.onnx.card import Input
from oncomart.learn.onnx.fitted import Fitted
from oncomart.learn.onnx.graph import Graph
from oncomart.learn.recipe import Recipe
from oncomart.learn.trainer import Family, Trainer, TrainingData
from oncomart.stats.fitting.regression import (
    class_probabilities,
    fit_logistic,
    independent_columns,
    linear_predictors,
)
from oncomart.stats.survival.censoring import FollowUp
from oncomart.stats.survival.horizon_accuracy import recalibrate, risk_from
from oncomart.stats.types import Floats, NotEstimable


@dataclass(frozen=True)
class Combined(Fitted):
    bases: Sequence[Base]
    x: Floats
    coefficients: Floats
    parameters: int
    is_timed: bool

    @property
    def inputs(self) -> list[Input]:
        """An input that several bases share gets the narrowest of their limits."""
        merged: dict[str, Input] = {}
        for item in (item for base in self.bases for item in base.model.card.inputs):
            first = merged.setdefault(item.name, item)
            lows = [i.low for i in (first, item) if i.low is not None]
            highs = [i.high for i in (first, item) if i.high is not None]
            strictest = item if item.if_missing == "refuse" else first
            merged[item.name] = first.model_copy(
                update={
                    "low": max(lows, default=None),
                    "high": min(highs, default=None),
                    "positive": first.positive or item.positive,
                    "if_missing": strictest.if_missing,
                    "levels": tuple(level for level in first.levels if level in item.levels),
                }
            )
        return list(merged.values())

    @property
    def holds_patient_rows(self) -> bool:
        return any(base.model.card.holds_patient_rows for base in self.bases)

    def probabilities(self) -> Floats:
        return self._risks(self.x)

    def predict(self, columns: Mapping[str, Floats]) -> Floats:
        inputs = {item.name: item for item in self.inputs}
        return self._risks(_scores(self.bases, inputs, columns, self.is_timed))

    def smallest_leaf(self, *training: object) -> int | None:
        """That of its bases. One of format 1 does not say, so its leaves may be of one patient."""
        with_trees = (base.model for base in self.bases if b"TreeEnsemble" in base.model.content)
        return min((model.card.smallest_leaf or 1 for model in with_trees), default=None)

    def in_graph(self, graph: Graph) -> dict[str, str]:
        inputs = {item.name: item for item in self.inputs}
        parts = [base.score_in_graph(graph, inputs) for base in self.bases]
        for position, base in enumerate(self.bases):
            if self.is_timed and base.positive:
                hazard = graph.op("Log", graph.op("Add", graph.op("Exp", parts[position]), 1))
                parts[position] = graph.op("Log", hazard)
        scores, (intercept, *slopes) = graph.side_by_side(parts), self.coefficients
        if self.is_timed:
            total = graph.affine(scores, slopes, intercept)
            probabilities = graph.by_hazard(total)
        else:
            probabilities = logistic_in_graph(graph, scores, self.coefficients)
        refused = graph.op("IsNaN", graph.row_sums(scores))
        return {"probabilities": graph.op("Where", refused, np.nan, probabilities)}

    def _risks(self, x: Floats) -> Floats:
        if not self.is_timed:
            return class_probabilities(x, self.coefficients)
        risk = risk_from(linear_predictors(x, self.coefficients))
        return np.hstack([1 - risk, risk])


class CombinedTrainer(Trainer):
    def __init__(self, recipe: Recipe, data: TrainingData) -> None:
        self._bases, self._refit_slope = data.bases, recipe.refit == "slope"
        if not (self._refit_slope or data.bases[0].positive):
            raise NotEstimable("points need a slope as well as an intercept")
        x = _scores(data.bases, data.inputs, data.columns, data.time is not None)
        self.accepted = np.asarray(~np.isnan(x).any(axis=1))
        self.group, member = group_rows([*x.T, *([] if data.time is None else [data.time])], len(x))
        self.size, self._x = len(member), np.nan_to_num(x[member])
        self._time, self._horizon = None if data.time is None else data.time[member], data.horizon

    def fit(self, counts: Floats, *, like: Fitted | None = None) -> Combined:
        if not self._refit_slope:
            coefficients = np.append(self._regress(self._x[:, :1], counts, self._x[:, 1]), 1.0)
        elif independent_columns(self._x, counts.sum(axis=1)).all():
            coefficients = self._regress(self._x, counts, None)
        else:
            raise NotEstimable("a model that it builds on gives everyone the same answer")
        is_timed = self._time is not None
        return Combined(self._bases, self._x, coefficients[:, None], len(self._bases), is_timed)

    def _regress(self, x: Floats, counts: Floats, offset: Floats | None) -> Floats:
        if self._time is None or self._horizon is None:
            return fit_logistic(x, counts, offset=offset).coefficients[:, 0]
        row, status = np.nonzero(counts)
        follow_up = FollowUp(self._time[row], status, counts[row, status], self._horizon)
        offset = None if offset is None else offset[row]
        return recalibrate(x[row], follow_up, offset=offset).coefficients


def _scores(
    bases: Sequence[Base], inputs: Mapping[str, Input], columns: Mapping[str, Floats], timed: bool
) -> Floats:
    scores = [base.score(inputs, columns) for base in bases]
    for position, base in enumerate(bases):
        if timed and base.positive:
            scores[position] = np.log(np.log1p(np.exp(scores[position])))
    return np.column_stack([np.ones(len(scores[0])), *scores])


class Combiner(Family):
    settings = ("of", "refit")
    takes_time = True
    trainer = CombinedTrainer

    def check(self, recipe: Recipe) -> None:
        if not recipe.of:
            raise ValueError("family combined names other models under `of`")
        if recipe.refit == "intercept" and len(recipe.of) != 1:
            raise ValueError("refit: intercept needs exactly one model under `of`")


FAMILY = Combiner()
