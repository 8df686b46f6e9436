"""What validation needs of any recipe: fit it to counts, and predict every pattern."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol

import numpy as np

from oncomart.learn.onnx.card import Input
from oncomart.stats.types import Floats, Ints

if TYPE_CHECKING:
    from oncomart.learn.onnx.graph import Graph

_DECIMALS = 12


class Fitted(Protocol):
    @property
    def inputs(self) -> list[Input]: ...

    @property
    def parameters(self) -> int:
        """How many were considered, chosen or not: what the cohort must be large enough for."""

    def probabilities(self) -> Floats:
        """For each of the trainer's rows, whether or not it had a count."""

    def predict(self, columns: Mapping[str, Floats]) -> Floats: ...

    def edges(self) -> dict[str, list[float]]:
        """The raw values at which the prediction jumps."""

    def in_graph(self, graph: "Graph") -> dict[str, str]:
        """Add the model to a graph, and return its outputs."""


class Trainer(Protocol):
    """`group` maps each pattern to one of `size` rows, which `fit` takes counts for."""

    group: Ints
    size: int

    def fit(self, counts: Floats, *, like: Fitted | None = None) -> Fitted:
        """`like` is the fit to a similar sample. It may speed the search, not change its end."""


def settled(risk: Floats) -> Floats:
    """Risks with rounding noise removed, so that equal patients tie, and never quite 0 or 1."""
    return np.clip(np.round(risk, _DECIMALS), 10.0**-_DECIMALS, 1 - 10.0**-_DECIMALS)
