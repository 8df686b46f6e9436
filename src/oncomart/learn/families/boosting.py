"""Gradient-boosted trees on the log loss, by scikit-learn's histogram method."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby, pairwise
from typing import Any

import numpy as np

from oncomart.learn.onnx.graph import Graph
from oncomart.learn.tuning.classifier import TunedFamily
from oncomart.learn.tuning.estimator import Estimator
from oncomart.learn.tuning.log_odds import LogOddsModel, probabilities, shift_to_observed
from oncomart.learn.tuning.search_options import Grid, Option, Settings
from oncomart.learn.tuning.splits import Examples
from oncomart.stats.descriptive import quantiles
from oncomart.stats.types import Floats, Ints

MOST_BINS = 255
RIDGE = 3.0  # in units of information: about twice as many events
MOST_COPIES = 20_000
LEAF_STEP = 2.0**-16  # ONNX's float32 sums multiples of this exactly


@dataclass(frozen=True)
class Boosted(LogOddsModel):
    classifier: Any
    shift: Floats
    is_binned: bool

    has_trees = True

    def log_odds(self, x: Floats) -> Floats:
        sums = pairwise(chain([0], self.classifier.staged_decision_function(x)))
        return sum((_on_steps(b - a).reshape(-1, 1) for a, b in sums), start=self.shift)

    def write_log_odds(self, graph: Graph, x: str) -> str:
        from oncomart.learn.onnx.converting import applied

        return graph.affine(applied(graph, self._converted, x), [[0], [1]], self.shift)

    def leaves(self, x: Floats) -> Iterable[Ints]:
        """From its graph, since scikit-learn cannot name a row's leaf."""
        from oncomart.learn.onnx.converting import leaves_reached

        return leaves_reached(self._converted, x)

    @cached_property
    def _converted(self) -> Any:
        from oncomart.learn.onnx.converting import converted, tree_lists

        model = converted(self.classifier, single=True, raw_scores=True)
        values = tree_lists(model)["class_weights"].floats
        values[:] = _on_steps(np.array(values))
        return model

    def bounds(self) -> list[str]:
        return [f"splits were sought at {MOST_BINS} quantiles of a predictor"] * self.is_binned


class Boosting(TunedFamily):
    options = {
        "max_depth": Option(int, 1, 8),
        "learning_rate": Option(float, 1e-3, 1),
        "min_leaf": Option(int, 1, 10**9),
        "rounds": Option(int, 1, 2000),
    }
    library = "sklearn.ensemble"
    two_classes_only = True
    effort = 2

    def grid(self, sample: Examples) -> Grid:
        return {
            "max_depth": [1, 3],
            "learning_rate": [0.2],
            "min_leaf": [20],
            "rounds": [5, 15, 40, 80, 150],
        }

    def fit(self, sample: Examples, settings: Settings, seed: int) -> Estimator:
        classifier = _boost(sample, settings, seed)
        shift = shift_to_observed(classifier.decision_function(sample.x)[:, None], sample)
        return Boosted(classifier, shift, any(len(np.unique(v)) > MOST_BINS for v in sample.x.T))

    def trials(
        self, sample: Examples, candidates: Sequence[Settings], x: Floats, seed: int
    ) -> Iterator[Floats]:
        for _, group in groupby(candidates, lambda c: {**c, "rounds": None}):
            alike = {settings["rounds"]: settings for settings in group}
            classifier = _boost(sample, alike[max(alike)], seed)
            stages = classifier.staged_decision_function(np.vstack([x, sample.x]))
            for rounds, scores in enumerate(stages, 1):
                if rounds in alike:
                    at_x, own = np.split(scores.reshape(-1, 1), [len(x)])
                    yield probabilities(at_x + shift_to_observed(own, sample))


def _boost(sample: Examples, settings: Settings, seed: int) -> Any:
    """On even odds, where no Newton step overshoots however rare the outcome is."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    x, classes, weights = sample.by_class()
    for values in x.T:  # its own weighted quantiles take longer than the whole fit
        if len(np.unique(values)) > MOST_BINS:
            kept = np.unique(
                quantiles(values, weights, (np.arange(MOST_BINS) + 0.5) / MOST_BINS).round()
            )
            values[:] = kept[np.searchsorted((kept[1:] + kept[:-1]) / 2, values)]
    # Its least leaf counts patterns, so where those are few, a common one goes in several times.
    copies = np.clip(
        weights.astype(int), 1, np.clip(MOST_COPIES // len(x), 1, settings["min_leaf"])
    )
    weights = weights / copies * (sample.class_totals.min() / sample.class_totals)[classes]
    return HistGradientBoostingClassifier(
        max_depth=settings["max_depth"],
        learning_rate=settings["learning_rate"],
        max_iter=settings["rounds"],
        max_leaf_nodes=None,
        min_samples_leaf=settings["min_leaf"],
        l2_regularization=RIDGE,
        max_bins=MOST_BINS,
        early_stopping=False,
        random_state=seed % 2**32,
    ).fit(*(each.repeat(copies, axis=0) for each in (x, classes, weights)))


def _on_steps(values: Floats) -> Floats:
    """Leaves' values as the graph holds them."""
    return np.round(values.astype(np.float32).astype(float) / LEAF_STEP) * LEAF_STEP


FAMILY = Boosting()
