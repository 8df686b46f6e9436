"""What a tuned family and its models must provide."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from oncomart.learn.onnx.graph import Graph
from oncomart.learn.parallel import started
from oncomart.learn.tuning.search_options import Grid, Settings
from oncomart.learn.tuning.splits import Examples, Folded
from oncomart.stats.types import Floats, Ints

_PATTERNS_FOR_THREADS = 5_000


class TreeNode(NamedTuple):
    node: int
    parent: int | None
    condition: str
    counts: tuple[int, ...]


class Estimator(ABC):
    holds_patient_rows = False
    has_trees = False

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


class Tunable(ABC):
    library = "numpy"  # the module that fits it
    effort = 1  # beside the others: the greatest start first
    measure = "log loss"
    two_classes_only = False
    most_patterns: int | None = 60_000

    @abstractmethod
    def grid(self, sample: Examples) -> Grid:
        """The values to search for each option that the study leaves open."""

    @abstractmethod
    def fit(self, sample: Examples, settings: Settings, seed: int) -> Estimator: ...

    def trials(
        self, sample: Examples, candidates: Sequence[Settings], x: Floats, seed: int
    ) -> Iterator[Floats]:
        """Each candidate's predictions at `x`. A family overrides this to share work."""
        shorter = self.shortened(candidates[0])
        if any(len({each[name] for each in candidates}) > 1 for name in shorter):
            shorter = {}
        fits = [partial(self.fit, sample, {**each, **shorter}, seed) for each in candidates]
        with started(fits, worth_it=len(sample.x) > _PATTERNS_FOR_THREADS, in_threads=True) as done:
            yield from (model.predict(x) for model in done)

    def shortened(self, settings: Settings) -> Settings:
        """Cheaper values, which rank the other options much the same. Unused if searched."""
        return {}

    def finish(self, model: Estimator, folded: Folded, settings: Settings, seed: int) -> Estimator:
        """A last step for the model that is kept, which may use the splits."""
        return model

    def steps(self, sample: Examples, settings: Settings, seed: int) -> list[tuple[int, Estimator]]:
        """The model at some iterations of its training, for a loss curve."""
        return []

    def loss(self, probabilities: Floats, counts: Floats) -> float:
        return float(-np.vdot(counts, np.log(np.maximum(probabilities, 1e-300))) / counts.sum())
