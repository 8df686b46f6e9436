"""What validation needs of any recipe: fit it to counts, and predict every pattern."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from oncomart.learn.onnx.base_model import Base
from oncomart.learn.onnx.card import Input
from oncomart.learn.onnx.fitted import Fitted
from oncomart.learn.recipe import Predictor, Recipe
from oncomart.stats.types import Flags, Floats, Ints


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
    predictors: Mapping[str, Predictor]
    columns: Mapping[str, Floats]
    folds: Ints  # the bucket of each pattern's patients
    seed: int = 1
    bases: Sequence[Base] = ()  # the models that the recipe names under `of`
    # For a time to an event: cut at the horizon. Counts are then of the censored, of the event,
    # and of any competing event.
    time: Floats | None = None
    horizon: float | None = None


class Family:
    settings: tuple[str, ...] = ()  # those of a recipe that not every family takes
    takes_classes, takes_time = True, False  # the kinds of outcome
    trainer: Callable[[Recipe, TrainingData], Trainer]
    is_quick = True  # enough to cross-validate and bootstrap; the others need a holdout

    def check(self, recipe: Recipe) -> None:
        """Raise ValueError for settings that make no sense together."""
