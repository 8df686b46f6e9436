"""What a family of classifiers, and a model fitted by one, must provide."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from oncomart.learn.families.splits import Cohort, Sample
from oncomart.stats.types import Floats

if TYPE_CHECKING:
    from oncomart.learn.onnx.graph import Graph

Settings = Mapping[str, Any]
Grid = Mapping[str, Sequence[Any]]

MOST_PATTERNS = 60_000


class Node(NamedTuple):
    node: int
    parent: int | None
    condition: str
    counts: tuple[int, ...]


class Model(ABC):
    holds_patient_rows = False
    is_exact = False  # whether a prediction is a look-up, with no sum whose order could vary

    @abstractmethod
    def predict(self, x: Floats) -> Floats:
        """A probability for each class."""

    @abstractmethod
    def write(self, graph: Graph, x: str) -> str:
        """Add the nodes that compute `predict`, and return the name of their result."""

    def edges(self) -> dict[int, list[float]]:
        """For each feature, the values at which the prediction jumps."""
        return {}

    def nodes(self, feature_names: Sequence[str]) -> list[Node]:
        return []

    def bounds(self) -> list[str]:
        """Each way in which the patterns were simplified to fit this model."""
        return []


class Family(ABC):
    measure = "log loss"
    two_classes_only = False
    most_patterns: int | None = MOST_PATTERNS

    @abstractmethod
    def grid(self, sample: Sample) -> Grid:
        """The values to search for each option that the study leaves open."""

    @abstractmethod
    def fit(self, sample: Sample, settings: Settings, seed: int) -> Model: ...

    def trials(
        self, sample: Sample, candidates: Sequence[Settings], x: Floats, seed: int
    ) -> Iterator[Floats]:
        """Each candidate's predictions at `x`. A family overrides this to share work."""
        return (self.fit(sample, settings, seed).predict(x) for settings in candidates)

    def finish(self, model: Model, cohort: Cohort, settings: Settings, seed: int) -> Model:
        """A last step for the model that is kept, which may use the splits."""
        return model

    def steps(self, sample: Sample, settings: Settings, seed: int) -> list[tuple[int, Model]]:
        """The model at some iterations of its training, for a loss curve."""
        return []

    def loss(self, probabilities: Floats, counts: Floats) -> float:
        return float(-np.vdot(counts, np.log(np.maximum(probabilities, 1e-300))) / counts.sum())


def rounded(*values: float) -> list[float]:
    """Two significant digits, so that a chosen setting can be read and typed."""
    return sorted({float(f"{value:.2g}") for value in values})
