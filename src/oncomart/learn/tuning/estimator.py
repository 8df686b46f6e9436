"""What a model fitted by a tuned family must provide."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from oncomart.stats.types import Floats

if TYPE_CHECKING:
    from oncomart.learn.onnx.graph import Graph


class TreeNode(NamedTuple):
    node: int
    parent: int | None
    condition: str
    counts: tuple[int, ...]


class Estimator(ABC):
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

    def nodes(self, feature_names: Sequence[str]) -> list[TreeNode]:
        return []

    def bounds(self) -> list[str]:
        """Each way in which the patterns were simplified to fit this model."""
        return []
