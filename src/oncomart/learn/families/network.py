"""A network with one hidden layer of tanh units, trained by L-BFGS on all patterns at once."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from oncomart.learn.classifier import TunedFamily
from oncomart.learn.tuning.estimator import Estimator
from oncomart.learn.tuning.log_odds import Affine, LogOddsModel, probabilities, shift_to_observed
from oncomart.learn.tuning.options import Grid, Option, Settings
from oncomart.learn.tuning.splits import Examples
from oncomart.stats.types import Floats

if TYPE_CHECKING:
    from oncomart.learn.onnx.graph import Graph

CURVE_POINTS = 20
AT_ONCE = 2_048  # patterns whose hidden values fit in the processor's cache


@dataclass(frozen=True)
class Network(LogOddsModel):
    hidden: Affine
    output: Affine

    def log_odds(self, x: Floats) -> Floats:
        pieces = np.split(x, range(AT_ONCE, len(x), AT_ONCE))
        units = (np.tanh(piece @ self.hidden.weights + self.hidden.bias) for piece in pieces)
        return np.vstack([self.output(each) for each in units])

    def write_log_odds(self, graph: Graph, x: str) -> str:
        return self.output.write(graph, graph.op("Tanh", self.hidden.write(graph, x)))


class Training:
    """The mean log loss plus decay × |weights|² / (2 × rows), as a function of one vector."""

    def __init__(self, sample: Examples, hidden: int, decay: float) -> None:
        self.sample, self.hidden = sample, hidden
        # Rare flags are stretched so that they are learned as fast as common ones.
        self.scale = np.sqrt(sample.variance + sample.unit**2 * (1e-3 + 30 / sample.rows))
        inputs = np.column_stack([(sample.x - sample.mean) / self.scale, np.ones(len(sample.x))])
        self.inputs = inputs.astype(np.float32)
        self.shares = sample.counts.T / sample.rows
        self.classes = len(self.shares) - 1
        of_inputs = np.repeat(np.append((sample.unit / self.scale) ** 2, 0), hidden)
        of_units = np.repeat(np.append(np.ones(hidden), 0), self.classes)
        self.decay = np.append(of_inputs, of_units) * decay / sample.rows

    def start(self, seed: int) -> Floats:
        vector = np.random.default_rng(seed).normal(size=len(self.decay))
        first, second = self.layers(vector)
        first[:-1] *= (self.scale / self.sample.unit)[:, None] * 0.7 / len(first) ** 0.5
        first[-1] *= 0.3
        second *= 0.3 / self.hidden**0.5
        second[-1] = np.log(self.sample.prevalence[1:] / self.sample.prevalence[0])
        return vector

    def layers(self, vector: Floats) -> tuple[Floats, Floats]:
        """Views of each layer's weights, with its biases in the last row."""
        cut = self.inputs.shape[1] * self.hidden
        return vector[:cut].reshape(-1, self.hidden), vector[cut:].reshape(-1, self.classes)

    def loss_and_gradient(self, vector: Floats) -> tuple[float, Floats]:
        gradient = self.decay * vector
        loss = float(gradient @ vector) / 2
        first, second = self.layers(vector.astype(np.float32))
        to_first, to_second = self.layers(gradient)
        for start in range(0, len(self.inputs), AT_ONCE):
            inputs = self.inputs[start : start + AT_ONCE]
            shares = self.shares[:, start : start + AT_ONCE]
            units = np.tanh(inputs @ first)
            predicted = probabilities(units @ second[:-1] + second[-1]).T
            loss -= float(np.vdot(shares, np.log(predicted)))
            error = (predicted[1:] * shares.sum(axis=0) - shares[1:]).astype(np.float32)
            to_second[:-1] += (error @ units).T
            to_second[-1] += error.sum(axis=1)
            slopes = np.subtract(1, np.square(units, out=units), out=units)
            for class_error, weights in zip(error, second[:-1].T, strict=True):
                to_first += (inputs.T * class_error) @ slopes * weights
        return loss, gradient

    def network(self, vector: Floats) -> Network:
        first, second = self.layers(vector.copy())
        hidden = Affine(first[:-1], first[-1]).of_raw(self.sample.mean, self.scale)
        return Network(hidden, Affine(second[:-1], second[-1]))


class NeuralNetwork(TunedFamily):
    options = {
        "hidden": Option(int, 1, 500),
        "decay": Option(float, 0, 1e6),
        "iterations": Option(int, 1, 5000),
    }

    def grid(self, sample: Examples) -> Grid:
        inputs, most = max(sample.x.shape[1], 2), self.options["hidden"].most
        sizes = {int(min(inputs * times, most)) for times in (1, 2, 3)}
        return {"hidden": sorted(sizes), "decay": [1.0, 5.0], "iterations": [80]}

    def fit(self, sample: Examples, settings: Settings, seed: int) -> Estimator:
        return _train(sample, settings, seed, None)

    def steps(self, sample: Examples, settings: Settings, seed: int) -> list[tuple[int, Estimator]]:
        every = max(settings["iterations"] // CURVE_POINTS, 1)
        path: list[Estimator] = []
        final = _train(sample, settings, seed, path.append)
        return [*list(enumerate(path, 1))[:-1:every], (len(path), final)]


def _train(
    sample: Examples, settings: Settings, seed: int, watch: Callable[[Network], None] | None
) -> Network:
    from scipy import optimize

    training = Training(sample, settings["hidden"], settings["decay"])
    result = optimize.minimize(
        training.loss_and_gradient,
        training.start(seed),
        jac=True,
        method="L-BFGS-B",
        callback=None if watch is None else lambda vector: watch(training.network(vector)),
        options={"maxiter": settings["iterations"], "ftol": 1e-8, "gtol": 1e-7},
    )
    network = training.network(result.x)
    shift = shift_to_observed(network.log_odds(sample.x), sample)
    return Network(network.hidden, Affine(network.output.weights, network.output.bias + shift))


FAMILY = NeuralNetwork()
