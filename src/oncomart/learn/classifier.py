"""The families that are tuned: encode the predictors, search for settings, and fit."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from oncomart.learn.features.design import Design, Designer, design_matrix
from oncomart.learn.features.patterns import add_up, group_rows
from oncomart.learn.features.terms import Term
from oncomart.learn.features.transforms import BASES
from oncomart.learn.onnx.card import Input
from oncomart.learn.recipe import Recipe
from oncomart.learn.trainer import Family, Fitted, Trainer, TrainingData
from oncomart.learn.tuning.estimator import Estimator
from oncomart.learn.tuning.learner import Learner, learn
from oncomart.learn.tuning.ruler import Feature
from oncomart.learn.tuning.search_options import Grid, Option, Settings, read_options
from oncomart.learn.tuning.splits import Examples, Folded
from oncomart.stats.types import Floats, Ints, NotEstimable

if TYPE_CHECKING:
    from oncomart.learn.onnx.graph import Graph


MOST_PATTERNS = 60_000


class TunedFamily(Family):
    settings = ("options",)
    is_quick = False
    options: Mapping[str, Option]
    library = "numpy"  # the module that fits it
    measure = "log loss"
    two_classes_only = False
    most_patterns: int | None = MOST_PATTERNS

    def check(self, recipe: Recipe) -> None:
        read_options(self.options, recipe.options)

    def trainer(self, recipe: Recipe, data: TrainingData) -> "ClassifierTrainer":
        return ClassifierTrainer(self, read_options(self.options, recipe.options), data)

    @abstractmethod
    def grid(self, sample: Examples) -> Grid:
        """The values to search for each option that the study leaves open."""

    @abstractmethod
    def fit(self, sample: Examples, settings: Settings, seed: int) -> Estimator: ...

    def trials(
        self, sample: Examples, candidates: Sequence[Settings], x: Floats, seed: int
    ) -> Iterator[Floats]:
        """Each candidate's predictions at `x`. A family overrides this to share work."""
        return (self.fit(sample, settings, seed).predict(x) for settings in candidates)

    def finish(self, model: Estimator, folded: Folded, settings: Settings, seed: int) -> Estimator:
        """A last step for the model that is kept, which may use the splits."""
        return model

    def steps(self, sample: Examples, settings: Settings, seed: int) -> list[tuple[int, Estimator]]:
        """The model at some iterations of its training, for a loss curve."""
        return []

    def loss(self, probabilities: Floats, counts: Floats) -> float:
        return float(-np.vdot(counts, np.log(np.maximum(probabilities, 1e-300))) / counts.sum())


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
        x = design_matrix(self.design.terms, columns)[:, 1:]
        return self.learner.smallest_leaf(x, count, patient)

    def in_graph(self, graph: "Graph") -> dict[str, str]:
        features = graph.side_by_side([t.design_in_graph(graph) for t in self.design.terms])
        return {"probabilities": self.learner.write(graph, features)}


class ClassifierTrainer(Trainer):
    """Its rows keep the folds apart, because a family tunes itself on splits of them."""

    def __init__(self, family: TunedFamily, given: Grid, data: TrainingData) -> None:
        self._family, self._given, self._seed = family, given, data.seed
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
        if not design.terms:
            raise NotEstimable("none of its predictors is recorded and varies")
        folded = Folded(design.x[self._design_row, 1:], counts, self._folds)
        features = [each for term in design.terms for each in _features(term)]
        learner = learn(
            self._family,
            folded,
            self._given,
            features,
            self._seed,
            curves and bool(self._folds.any()),
        )
        return Classifier(design, learner, self._design_row)


def _features(term: Term) -> list[Feature]:
    if term.input.kind == "boolean" and term.levels == ["yes"]:
        return [Feature(term.label)]
    features = [Feature(f"{term.label}: {level}") for level in term.levels]
    if not term.class_labels:
        features[0] = Feature(term.label, BASES.get(term.predictor.transform or ""))
    return features
