"""The recipe for every family but logistic regression: encode, then hand over to the family."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from oncomart.learn.families import OPTIONS, fit_family
from oncomart.learn.families.learner import Learner
from oncomart.learn.features.design import Design, Designer, design_matrix
from oncomart.learn.features.patterns import add_up, group_rows
from oncomart.learn.features.terms import Term
from oncomart.learn.features.transforms import BASES
from oncomart.learn.onnx.card import Input
from oncomart.learn.recipe import Predictor, Recipe
from oncomart.learn.trainer import Fitted
from oncomart.stats.types import Floats, Ints, NotEstimable

if TYPE_CHECKING:
    from oncomart.learn.onnx.graph import Graph


@dataclass(frozen=True)
class Classifier:
    design: Design
    learner: Learner
    design_row: Ints  # of each of the trainer's rows

    @property
    def inputs(self) -> list[Input]:
        return [term.input for term in self.design.terms]

    @property
    def parameters(self) -> int:
        return self.design.x.shape[1] - 1

    def probabilities(self) -> Floats:
        return self.learner.predict(self.design.x[:, 1:])[self.design_row]

    def predict(self, columns: Mapping[str, Floats]) -> Floats:
        return self.learner.predict(design_matrix(self.design.terms, columns)[:, 1:])

    def edges(self) -> dict[str, list[float]]:
        splits = self.learner.edges()
        found = {}
        for term, block in zip(self.design.terms, self.design.columns(), strict=True):
            on_raw_scale = not (term.class_labels or term.predictor.transform)
            own = splits.get(int(block[0]) - 1, []) if on_raw_scale else []
            found[term.name] = [*(edge for edge, _ in term.edges), *own]
        return found

    def in_graph(self, graph: "Graph") -> dict[str, str]:
        features = graph.side_by_side([t.design_in_graph(graph) for t in self.design.terms])
        return graph.embed(self.learner.to_onnx(), {"features": features})


class ClassifierTrainer:
    """Its rows keep the folds apart, because a family tunes itself on splits of them."""

    def __init__(
        self,
        recipe: Recipe,
        inputs: Mapping[str, Input],
        predictors: Mapping[str, Predictor],
        columns: Mapping[str, Floats],
        *,
        folds: Ints,
        seed: int,
    ) -> None:
        self._recipe, self._seed = recipe, seed
        self._designer = Designer(inputs, predictors, columns, fill_with_mean=False)
        options = recipe.options.values()
        is_given = len(options) == len(OPTIONS[recipe.family]) and all(map(np.isscalar, options))
        if recipe.family == "tree" and is_given:  # nothing to tune, so far fewer rows
            folds = np.zeros_like(folds)
        self.group, member = group_rows([self._designer.group, folds], len(folds))
        self.size = len(member)
        self._design_row, self._folds = self._designer.group[member], folds[member]

    def fit(
        self, counts: Floats, *, like: Fitted | None = None, curves: bool = False
    ) -> Classifier:
        totals = counts.sum(axis=1)
        design = self._designer.learn(add_up(self._design_row, totals, self._designer.size))
        if not design.terms:
            raise NotEstimable("none of its predictors is recorded and varies")
        occupied = totals > 0
        learner = fit_family(
            self._recipe.family,
            design.x[self._design_row[occupied], 1:],
            counts[occupied],
            self._folds[occupied],
            feature_names=[name for term in design.terms for name in _feature_names(term)],
            options=self._recipe.options,
            seed=self._seed,
            curves=curves,
        )
        return Classifier(design, learner, self._design_row)


def _feature_names(term: Term) -> list[str]:
    label, transform = term.input.label, term.predictor.transform
    if term.input.kind == "boolean" and term.levels == ["yes"]:
        return [label]
    names = [f"{label}: {level}" for level in term.levels]
    if not term.class_labels:
        names[0] = f"{transform}({label})" if transform in BASES else label
    return names
