"""What both support vector machines share: the fit, and the step from margins to probabilities.

The loss is the squared hinge with the classes weighted equally; unweighted, a rare outcome gives
a margin of -1 everywhere. A sigmoid fitted to held-out margins restores the true prevalence.
Written here because scikit-learn's kernel machine takes time that is quadratic in the patterns.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from oncomart.learn.onnx.graph import Graph
from oncomart.learn.tuning.classifier import TunedFamily
from oncomart.learn.tuning.estimator import Estimator
from oncomart.learn.tuning.log_odds import Affine, LogOddsModel, shift_to_observed
from oncomart.learn.tuning.search_options import Settings
from oncomart.learn.tuning.splits import Examples, Folded
from oncomart.stats.fitting.regression import fit_logistic
from oncomart.stats.roc import auc
from oncomart.stats.types import Floats


@dataclass(frozen=True)
class Margin(LogOddsModel):
    plane: Affine

    def log_odds(self, x: Floats) -> Floats:
        return self.plane(x)

    def write_log_odds(self, graph: Graph, x: str) -> str:
        return graph.affine(x, *self.plane)


def fit_planes(features: Floats, sample: Examples, penalties: Sequence[float]) -> Iterator[Affine]:
    """For each penalty, the least mean squared hinge plus penalty × |weights|², by Newton."""
    design = np.column_stack([np.ones(len(features)), features])
    negative, positive = (sample.counts / (2 * sample.class_totals)).T
    beta, margin = np.zeros(design.shape[1]), np.zeros(len(design))
    weight = negative + positive
    rooted = design * np.sqrt(weight)[:, None]
    gram = rooted.T @ rooted

    def objective(beta: Floats, margin: Floats, penalty: float) -> float:
        short, over = np.maximum(1 - margin, 0), np.maximum(1 + margin, 0)
        return positive @ short**2 + negative @ over**2 + penalty * beta[1:] @ beta[1:]

    for penalty in penalties:
        ridge = np.diag(np.append(1e-12, np.full(len(beta) - 1, penalty)))
        for _ in range(100):
            up, down = positive * (margin < 1), negative * (margin > -1)
            # Few patterns cross their margin in a step, so the Gram matrix is only corrected.
            moved = np.flatnonzero(up + down != weight)
            gram += design[moved].T * (up + down - weight)[moved] @ design[moved]
            weight = up + down
            step = np.linalg.solve(gram + ridge, (up - down) @ design) - beta
            change, before = design @ step, objective(beta, margin, penalty)
            for _ in range(30):
                if (after := objective(beta + step, margin + change, penalty)) <= before:
                    break
                step, change = step / 2, change / 2
            beta, margin = beta + step, margin + change
            if before - after <= 1e-7 * before:
                break
        yield Affine(beta[1:, None], beta[:1])


class SupportVectors(TunedFamily):
    measure = "1 - AUC"  # margins are not probabilities until the last step
    two_classes_only = True

    def loss(self, probabilities: Floats, counts: Floats) -> float:
        return 1 - auc(probabilities[:, 1], counts[:, 1], counts[:, 0])

    def finish(self, model: Estimator, folded: Folded, settings: Settings, seed: int) -> Estimator:
        assert isinstance(model, Margin)
        margins, counts = [], []
        for split in folded.splits:
            training, validation = (side.thinned(self.most_patterns, seed) for side in split[:2])
            predicted = self.fit(training, settings, seed).predict(validation.x)
            margins.append(np.log(predicted[:, 1] / predicted[:, 0]))
            counts.append(validation.counts)
        slope = _sigmoid_slope(np.concatenate(margins), np.vstack(counts))
        sample = folded.whole.thinned(self.most_patterns, seed)
        shift = shift_to_observed(slope * model.log_odds(sample.x), sample)
        plane = Affine(slope * model.plane.weights, slope * model.plane.bias + shift)
        return replace(model, plane=plane)


def _sigmoid_slope(margin: Floats, counts: Floats) -> float:
    """Never below zero: margins that fail on held-out rows give no signal, not an inverted one."""
    design = np.column_stack([np.ones(len(margin)), margin])
    if np.ptp(margin) < 1e-9:
        return 0.0
    return max(float(fit_logistic(design, counts).coefficients[1, 0]), 0.0)
