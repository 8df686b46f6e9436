"""What validation needs of any recipe: fit it to counts, and predict every pattern."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from oncomart.learn.onnx.card import Input
from oncomart.stats.types import Flags, Floats, Ints

if TYPE_CHECKING:
    from oncomart.learn.families.combined import Base
    from oncomart.learn.onnx.graph import Graph
    from oncomart.learn.recipe import Predictor, Recipe

_DECIMALS = 12


class Fitted(Protocol):
    @property
    def inputs(self) -> list[Input]: ...

    @property
    def parameters(self) -> int:
        """How many were considered, chosen or not: what the cohort must be large enough for."""

    @property
    def holds_patient_rows(self) -> bool: ...

    def probabilities(self) -> Floats:
        """For each of the trainer's rows, whether or not it had a count."""

    def predict(self, columns: Mapping[str, Floats]) -> Floats: ...

    def edges(self) -> dict[str, list[float]]:
        """The raw values at which the prediction jumps."""

    def smallest_leaf(
        self, columns: Mapping[str, Floats], count: Floats, patient: Ints | None, /
    ) -> int | None:
        """The fewest of its training patients that a leaf describes. None if it has no trees."""

    def in_graph(self, graph: "Graph") -> dict[str, str]:
        """Add the model to a graph, and return its outputs."""


class Trainer(Protocol):
    """`group` maps each pattern to one of `size` rows, which `fit` takes counts for."""

    group: Ints
    size: int
    accepted: Flags | bool = True  # the patterns that it can take

    def fit(self, counts: Floats, *, like: Fitted | None = None) -> Fitted:
        """`like` is the fit to a similar sample. It may speed the search, not change its end."""


@dataclass(frozen=True)
class TrainingData:
    """A cohort's patterns, without their outcomes, as one recipe takes them."""

    inputs: Mapping[str, Input]
    predictors: Mapping[str, "Predictor"]
    columns: Mapping[str, Floats]
    folds: Ints  # the bucket of each pattern's patients
    seed: int = 1
    bases: Sequence["Base"] = ()  # the models that the recipe names under `of`
    # For a time to an event: cut at the horizon. Counts are then of the censored, of the event,
    # and of any competing event.
    time: Floats | None = None
    horizon: float | None = None


class Family(ABC):
    settings: tuple[str, ...] = ()  # those of a recipe that not every family takes
    takes_classes, takes_time = True, False  # the kinds of outcome
    is_quick = True  # enough to cross-validate and bootstrap; the others need a holdout

    def check(self, recipe: "Recipe") -> None:  # noqa: B027
        """Raise ValueError for settings that make no sense together."""

    @abstractmethod
    def trainer(self, recipe: "Recipe", data: TrainingData) -> Trainer: ...


def settled(risk: Floats) -> Floats:
    """Risks with rounding noise removed, so that equal patients tie, and never quite 0 or 1."""
    return np.clip(np.round(risk, _DECIMALS), 10.0**-_DECIMALS, 1 - 10.0**-_DECIMALS)
