"""The families that are tuned: encode the predictors, search for settings, and fit."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from oncomart.learn.features.design import Design, Designer, design_matrix
from oncomart.learn.features.patterns import add_up, group_rows
from oncomart.learn.features.terms import Term
from oncomart.learn.features.transforms import BASES
from oncomart.learn.onnx.card import Input
from oncomart.learn.onnx.fitted import Fitted
from oncomart.learn.onnx.graph import Graph
from oncomart.learn.recipe import Recipe
from oncomart.learn.trainer import Family, Trainer, TrainingData
from oncomart.learn.tuning.estimator import Tunable
from oncomart.learn.tuning.learner import Learner, learn
from oncomart.learn.tuning.ruler import Feature
from oncomart.learn.tuning.search_options import Grid, Option, read_options
from oncomart.learn.tuning.splits import Folded
from oncomart.stats.types import Floats, Ints


class TunedFamily(Tunable, Family):
    settings = ("options",)
    is_quick = False
    options: Mapping[str, Option]

    def check(self, recipe: Recipe) -> None:
        read_options(self.options, recipe.options)

    def trainer(self, recipe: Recipe, data: TrainingData) -> "ClassifierTrainer":
        return ClassifierTrainer(self, read_options(self.options, recipe.options), data)


@dataclass(frozen=True)
class Classifier(Fitted):
    design: Design
    learner: Learner
    design_row: Ints  # of each of the trainer's rows
    parameters: int

    @property
    def inputs(self) -> list[Input]:
        return [term.input for term in self.design.terms]

    @property
    def holds_patient_rows(self) -> bool:
        return self.learner.model.holds_patient_rows

    def probabilities(self) -> Floats:
        return self.learner.predict(self.design.x[:, 1:])[self.design_row]

    def predict(self, columns: Mapping[str, Floats]) -> Floats:
        return self.learner.predict(design_matrix(self.design.terms, columns)[:, 1:])

    def edges(self) -> dict[str, list[float]]:
        return {term.name: [edge for edge, _ in term.edges] for term in self.design.terms}

    def smallest_leaf(
        self, columns: Mapping[str, Floats], count: Floats, patient: Ints | None
    ) -> int | None:
        if not self.learner.model.has_trees:
            return None
        x = design_matrix(self.design.terms, columns)[:, 1:]
        return self.learner.smallest_leaf(x, count, patient)

    def in_graph(self, graph: Graph) -> dict[str, str]:
        features = graph.as_columns([t.design_in_graph(graph) for t in self.design.terms])
        return {"probabilities": self.learner.write(graph, features)}


class ClassifierTrainer(Trainer):
    """Its rows keep the folds apart, because a family tunes itself on splits of them."""

    def __init__(self, family: TunedFamily, given: Grid, data: TrainingData) -> None:
        self.family, self._given, self._seed = family, given, data.seed
        self._designer, folds = Designer(data, fill_with_mean=False), data.folds
        if family.is_quick and all(len(given.get(name, ())) == 1 for name in family.options):
            folds = np.zeros_like(folds)  # nothing to tune, so far fewer rows, and no curves
        self.group, member = group_rows([self._designer.group, folds], len(folds))
        self.size = len(member)
        self._design_row, self._folds = self._designer.group[member], folds[member]

    def fit(
        self, counts: Floats, *, like: Fitted | None = None, curves: bool = False
    ) -> Classifier:
        totals = counts.sum(axis=1)
        design = self._designer.learn(add_up(self._design_row, totals, self._designer.size))
        folded = Folded(design.x[self._design_row, 1:], counts, self._folds)
        features = [each for term in design.terms for each in _features(term)]
        curves &= bool(self._folds.any())
        learner = learn(self.family, folded, self._given, features, self._seed, curves)
        return Classifier(design, learner, self._design_row, len(features))


def _features(term: Term) -> list[Feature]:
    if term.input.kind == "boolean" and term.levels == ["yes"]:
        return [Feature(term.label)]
    features = [Feature(f"{term.label}: {level}") for level in term.levels]
    if not term.class_labels:
        features[0] = Feature(term.label, BASES.get(term.predictor.transform or ""))
    return features
