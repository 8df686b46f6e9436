"""What any fitted model provides, for validation and for its graph."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np

from oncomart.learn.onnx.card import Input
from oncomart.learn.onnx.graph import Graph
from oncomart.stats.types import Floats, Ints

_DECIMALS = 12


class Fitted(ABC):
    parameters: int  # considered, chosen or not: what the cohort must be large enough for

    @property
    @abstractmethod
    def inputs(self) -> list[Input]: ...

    @property
    def holds_patient_rows(self) -> bool:
        return False

    @abstractmethod
    def probabilities(self) -> Floats:
        """For each of the trainer's rows, whether or not it had a count."""

    @abstractmethod
    def predict(self, columns: Mapping[str, Floats]) -> Floats: ...

    def edges(self) -> dict[str, list[float]]:
        """The raw values at which the prediction jumps."""
        return {}

    def smallest_leaf(
        self, columns: Mapping[str, Floats], count: Floats, patient: Ints | None, /
    ) -> int | None:
        """The fewest of its training patients that a leaf describes. None if it has no trees."""
        return None

    @abstractmethod
    def in_graph(self, graph: Graph) -> dict[str, str]:
        """Add the model to a graph, and return its outputs."""


def settled(risk: Floats) -> Floats:
    """Risks with rounding noise removed, so that equal patients tie, and never quite 0 or 1."""
    return np.clip(np.round(risk, _DECIMALS), 10.0**-_DECIMALS, 1 - 10.0**-_DECIMALS)
