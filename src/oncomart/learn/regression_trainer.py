"""The recipe that the regression families share: encode, screen, select, and fit."""

from abc import abstractmethod
from contextlib import suppress
from dataclasses import replace
from typing import Self

import numpy as np

from oncomart.learn.features.design import Design, Designer
from oncomart.learn.features.selection import select
from oncomart.learn.features.terms import Term
from oncomart.learn.onnx.fitted import Fitted
from oncomart.learn.recipe import Recipe
from oncomart.learn.regression_model import Regression
from oncomart.learn.trainer import Family, Trainer, TrainingData
from oncomart.stats.fitting.likelihood import Likelihood
from oncomart.stats.fitting.penalties import Penalty
from oncomart.stats.fitting.regression import Fit, cluster_covariance
from oncomart.stats.fitting.stepwise import NestedModels
from oncomart.stats.types import Floats, Ints, NotEstimable

_FOLDS_FOR_A_PENALTY = 5


class RegressionFamily(Family):
    settings: tuple[str, ...] = ("screen", "selection", "penalty", "strength", "interactions")

    def check(self, recipe: Recipe) -> None:
        if recipe.strength is not None and not recipe.penalty:
            raise ValueError("lambda needs a penalty: ridge or lasso")
        pairs = set(map(frozenset, recipe.interactions))
        if len(pairs) < len(recipe.interactions) or any(len(pair) < 2 for pair in pairs):
            raise ValueError("an interaction names two different predictors, and is listed once")


class RegressionTrainer(Trainer):
    """Its rows keep times apart, and folds too where they choose a penalty's strength."""

    model: type[Regression]

    def __init__(self, recipe: Recipe, data: TrainingData) -> None:
        if unknown := {name for pair in recipe.interactions for name in pair} - {*data.predictors}:
            raise NotEstimable(f"its interactions name {min(unknown)}, which is not its predictor")
        self.recipe, self.data = recipe, data
        folds = data.folds % _FOLDS_FOR_A_PENALTY
        apart: list[np.ndarray] = [] if data.time is None else [data.time]
        if recipe.penalty and recipe.strength is None:
            apart.append(folds)
        designer = Designer(data, fill_with_mean=True, apart=apart, pairs=recipe.interactions)
        self.designer, self.group, self.size = designer, designer.group, designer.size
        self._folds = folds[designer.member]

    @abstractmethod
    def likelihood(self, x: Floats, counts: Floats, rows: Ints | slice = slice(None)) -> Likelihood:
        """`rows` places these patterns among the trainer's rows."""

    def alone(self, term: Term) -> Self:
        """The trainer of one predictor on the same patterns, for its crude effect."""
        return type(self)(Recipe(), replace(self.data, predictors={term.name: term.predictor}))

    def fit(self, counts: Floats, *, like: Fitted | None = None) -> Regression:
        recipe, design = self.recipe, self.designer.learn(counts @ np.ones(counts.shape[1]))
        names, blocks = list(design.blocks), list(design.blocks.values())
        needs: list[list[int]] = [[] for _ in design.terms] + [
            [names.index(term.name) for term in each.terms] for each in design.interactions
        ]
        steps: list[tuple[str, str, float]] = []

        def log(position: int, action: str, p_value: float) -> None:
            steps.append((names[position], action, p_value))

        likelihood, start = self.likelihood(design.x, counts), None
        shape = (design.x.shape[1], likelihood.outcomes)
        if isinstance(like, Regression) and like.coefficients.shape == shape:
            start = like.coefficients
        models, chosen = NestedModels(likelihood, blocks, start), list(range(len(blocks)))
        penalty, strength = recipe.penalty if recipe.strength != 0 else None, None
        if recipe.screen or recipe.selection or not penalty:
            chosen, fit = select(models, needs, recipe, log)
        main_effects = [position for each in chosen for position in needs[each]]
        if penalty and chosen:  # which may prefer a column that others determine, so it sees all
            columns = np.concatenate([[0], *(blocks[position] for position in chosen)])
            kept = [column for position in main_effects for column in blocks[position]]
            whole = Penalty(likelihood.of_columns(columns), penalty, np.isin(columns, kept))
            strength = recipe.strength or whole.cross_validated(
                self._parts(design, columns, counts)
            )
            fit = whole.fit(strength)
        else:
            columns = models.columns(chosen)
        used, in_model = set(columns.tolist()), set()
        for position in chosen:
            if position in main_effects or used.intersection(blocks[position].tolist()):
                in_model.add(names[position])
            else:
                design.left_out[names[position]] = "it only repeats other predictors"
        return self.model(
            design=design,
            terms=[term for term in design.terms if term.name in in_model],
            interactions=[each for each in design.interactions if each.name in in_model],
            columns=columns,
            fit=fit,
            counts=counts,
            parameters=models.rank - 1,
            steps=steps,
            strength=strength,
        )

    def with_patients(self, model: Regression, counts: Floats, cluster: Ints | None) -> Regression:
        """With standard errors that count patients. `counts` and `cluster` are of the patterns."""
        if cluster is None or model.fit.method != "maximum_likelihood":
            return model
        x = model.design.x[:, model.columns][self.group]
        likelihood = self.likelihood(x, counts, self.group)
        fit = Fit(likelihood, likelihood.centred(model.fit.coefficients), model.fit.method)
        try:
            return replace(model, robust_covariance=cluster_covariance(fit, cluster))
        except NotEstimable:
            return model

    def _parts(self, design: Design, columns: Ints, counts: Floats) -> list[Likelihood]:
        """The likelihood without each fold in turn. A patient's rows all share a fold."""
        x, parts, outcomes = design.x[:, columns], [], counts[:, 1:].any(axis=0)
        for fold in np.unique(self._folds[counts.any(axis=1)]):
            rest = counts * (self._folds != fold)[:, None]
            if np.array_equal(rest[:, 1:].any(axis=0), outcomes):
                with suppress(NotEstimable):
                    parts.append(self.likelihood(x, rest))
        if len(parts) < 2:
            raise NotEstimable("too few events to choose the penalty's strength: give lambda")
        return parts
