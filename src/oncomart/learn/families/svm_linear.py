"""The linear support vector machine."""

from oncomart.learn.families.family import Grid, Model, Settings, rounded
from oncomart.learn.families.margins import Margin, SupportVectors, fit_planes
from oncomart.learn.families.splits import Sample


class LinearMachine(SupportVectors):
    def grid(self, sample: Sample) -> Grid:
        rarer = sample.class_totals.min()
        return {"penalty": rounded(*(strength / rarer for strength in (0.1, 1, 10, 100)))}

    def fit(self, sample: Sample, settings: Settings, seed: int) -> Model:
        scaled = (sample.x - sample.mean) / sample.unit
        (plane,) = fit_planes(scaled, sample, [settings["penalty"]])
        return Margin(plane.of_raw(sample.mean, sample.unit))


FAMILY = LinearMachine()
