from typing import NamedTuple

import numpy as np
import pytest

from oncomart.learn.families import checked, family_named
from oncomart.learn.features.patterns import add_up
from oncomart.learn.onnx.card import Card, Input
from oncomart.learn.onnx.parity import export
from oncomart.learn.onnx.runtime import StoredModel
from oncomart.learn.recipe import Predictor, Recipe
from oncomart.learn.trainer import TrainingData


class Trained(NamedTuple):
    trainer: object
    model: object
    columns: dict
    counts: np.ndarray

    @property
    def risk(self):
        return self.model.probabilities()[self.trainer.group, 1]

    def stored(self, **options):
        classes = tuple(map(str, range(self.model.probabilities().shape[1])))
        inputs = tuple(self.model.inputs)
        card = Card(name="made_up", inputs=inputs, classes=classes, predicts={"sick": ("1",)})
        return StoredModel(export(self.model, card, self.columns, **options))


def _input(name, values):
    if values.dtype == bool:
        return Input(name=name, kind="boolean", label=name)
    if values.dtype.kind in "UO":
        return Input(name=name, kind="category", label=name, levels=tuple(np.unique(values)))
    low, high = np.nanmin(values), np.nanmax(values)
    return Input(name=name, kind="number", label=name, low=low, high=high, if_missing="impute")


@pytest.fixture(scope="session")
def train():
    """Fits a recipe to rows of named columns, as a study would."""

    def fit(rows, outcome, predictors=None, *, data=None, **recipe):
        rows = {name: np.asarray(values) for name, values in rows.items()}
        inputs = {name: _input(name, values) for name, values in rows.items()}
        columns = {
            name: 1.0 * (np.unique(v, return_inverse=True)[1] if inputs[name].levels else v)
            for name, v in rows.items()
        }
        uses = {name: Predictor(**(predictors or {}).get(name, {})) for name in rows}
        outcome = np.asarray(outcome, int)
        folds, counts = np.arange(len(outcome)) % 20, np.eye(outcome.max() + 1)[outcome]
        recipe = checked(Recipe.model_validate(recipe))
        trainer = family_named(recipe.family).trainer(
            recipe, TrainingData(inputs, uses, columns, folds, **data or {})
        )
        model = trainer.fit(add_up(trainer.group, counts, trainer.size))
        return Trained(trainer, model, columns, counts)

    return fit
