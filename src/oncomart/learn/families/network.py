"""A network with one hidden layer of tanh units, which scikit-learn trains by L-BFGS."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from oncomart.learn.onnx.graph import Graph
from oncomart.learn.tuning.classifier import TunedFamily
from oncomart.learn.tuning.estimator import Estimator
from oncomart.learn.tuning.log_odds import Affine, shift_to_observed
from oncomart.learn.tuning.search_options import Grid, Option, Settings
from oncomart.learn.tuning.splits import Examples
from oncomart.stats.types import Floats


@dataclass(frozen=True)
class Network(Estimator):
    classifier: Any

    def predict(self, x: Floats) -> Floats:
        return self.classifier.predict_proba(x)

    def write(self, graph: Graph, x: str) -> str:
        from oncomart.learn.onnx.converting import applied, converted

        return applied(graph, converted(self.classifier), x)


class NeuralNetwork(TunedFamily):
    options = {
        "hidden": Option(int, 1, 500),
        "decay": Option(float, 0, 1e6),
        "iterations": Option(int, 1, 5000),
    }
    most_patterns = 20_000
    effort = 3
    library = "sklearn.neural_network"

    def grid(self, sample: Examples) -> Grid:
        inputs, most = max(sample.x.shape[1], 2), self.options["hidden"].most
        sizes = {int(min(inputs * times, most)) for times in (1, 2, 3)}
        return {"hidden": sorted(sizes), "decay": [1.0, 5.0], "iterations": [80]}

    def fit(self, sample: Examples, settings: Settings, seed: int) -> Network:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPClassifier

        x, classes, weights = sample.by_class()
        classifier = MLPClassifier(
            [settings["hidden"]],
            activation="tanh",
            solver="lbfgs",
            alpha=settings["decay"],
            max_iter=settings["iterations"],
            tol=1e-7,
            random_state=seed % 2**32,
        )
        # Stopping early is meant. Not `catch_warnings`, which other threads would undo.
        warnings.filterwarnings("ignore", category=ConvergenceWarning, module=self.library)
        classifier.fit((x - sample.mean) / sample.unit, classes, sample_weight=weights)
        first = Affine(classifier.coefs_[0], classifier.intercepts_[0])
        classifier.coefs_[0], classifier.intercepts_[0] = first.of_raw(sample.mean, sample.unit)
        logs = np.log(np.maximum(classifier.predict_proba(sample.x), 1e-300))
        shift = shift_to_observed(logs[:, 1:] - logs[:, :1], sample)
        classifier.intercepts_[-1][-len(shift) :] += shift
        return Network(classifier)

    def shortened(self, settings: Settings) -> Settings:
        return {"iterations": (settings["iterations"] + 1) // 2}

    def steps(self, sample: Examples, settings: Settings, seed: int) -> list[tuple[int, Estimator]]:
        """Each is trained from the same start, so lies on the same path."""
        stops = sorted({max(settings["iterations"] >> halvings, 1) for halvings in range(6)})
        return [(stop, self.fit(sample, {**settings, "iterations": stop}, seed)) for stop in stops]


FAMILY = NeuralNetwork()
