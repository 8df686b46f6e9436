"""The linear support vector machine."""

from oncomart.learn.tuning.estimator import Estimator
from oncomart.learn.tuning.margins import Margin, SupportVectors, fit_planes
from oncomart.learn.tuning.search_options import Grid, Option, Settings, rounded
from oncomart.learn.tuning.splits import Examples


class LinearMachine(SupportVectors):
    options = {"penalty": Option(float, 1e-12, 1e6)}

    def grid(self, sample: Examples) -> Grid:
        rarer = sample.class_totals.min()
        return {"penalty": rounded(*(strength / rarer for strength in (0.1, 1, 10, 100)))}

    def fit(self, sample: Examples, settings: Settings, seed: int) -> Estimator:
        scaled = (sample.x - sample.mean) / sample.unit
        (plane,) = fit_planes(scaled, sample, [settings["penalty"]])
        return Margin(plane.of_raw(sample.mean, sample.unit))


FAMILY = LinearMachine()
