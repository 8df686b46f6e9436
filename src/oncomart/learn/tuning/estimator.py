"""What a model fitted by a tuned family must provide."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from oncomart.stats.types import Floats, Ints

if TYPE_CHECKING:
    from oncomart.learn.onnx.graph import Graph


class TreeNode(NamedTuple):
    node: int
    parent: int | None
    condition: str
    counts: tuple[int, ...]


class Estimator(ABC):
    holds_patient_rows = False

    @abstractmethod
    def predict(self, x: Floats) -> Floats:
        """A probability for each class."""

    @abstractmethod
    def write(self, graph: Graph, x: str) -> str:
        """Add the nodes that compute `predict`, and return the name of their result."""

    def leaves(self, x: Floats) -> Iterable[Ints]:
        """For each of its trees, the leaf that each row reaches."""
        return ()

    def nodes(self, sides: Callable[[int, float], tuple[str, str]]) -> list[TreeNode]:
        """Its diagram, given the words for each side of a feature's threshold."""
        return []

    def bounds(self) -> list[str]:
        """Each way in which the patterns were simplified to fit this model."""
        return []
