"""The models that a study compares: its own recipes, published equations, and recalibrations."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from oncomart.errors import InputError
from oncomart.learn.families import family_named
from oncomart.learn.onnx.base_model import Base
from oncomart.learn.onnx.card import recoded
from oncomart.learn.onnx.fitted import settled
from oncomart.learn.onnx.runtime import StoredModel
from oncomart.learn.recipe import Recipe
from oncomart.learn.trainer import Trainer, TrainingData
from oncomart.stats.types import Flags, Floats, NotEstimable
from oncomart.studies.cohort.assembly import model_input
from oncomart.studies.cohort.study_records import Records
from oncomart.studies.equations import lacking_column, not_validated
from oncomart.studies.outcomes.kind import ModelTarget
from oncomart.studies.pattern_cohort import Cohort
from oncomart.studies.results.result_tables import Results
from oncomart.studies.study_file import Study


@dataclass(frozen=True)
class Candidate:
    name: str
    title: str
    kind: Literal["local", "published", "recalibrated"]
    recipe: Recipe
    rows: Flags  # the patterns that it applies to
    target: ModelTarget
    trainer: Trainer | None = None
    base: Base | None = None  # the equation itself, where nothing is fitted
    fixed_scores: dict[str, Floats] = field(default_factory=dict)

    @property
    def gives_probability(self) -> bool:
        return self.base is None or bool(self.base.positive)

    def counts(self, cohort: Cohort, rows: Flags | bool = True) -> Floats:
        return self.target.counts(cohort, self.rows & rows)


def find_bases(
    records: Records,
    equations: Mapping[str, StoredModel],
    stored: Callable[[str], StoredModel | None],
    results: Results,
) -> dict[str, Base]:
    """The equations that predict this study's outcome from columns that its table has, and the
    other studies' models that its recipes name and that have been trained."""
    study, bases = records.study, {}
    for name, equation in equations.items():
        if (positive := study.kind.counted_classes(equation.card)) is None:
            continue
        if reason := study.kind.mismatch(equation.card):
            if equation.card.is_imported or equation.card.horizon:
                not_validated(results, name, equation.card, reason)
        elif not (lack := lacking_column(equation.card, records)):
            bases[name] = Base(equation, positive)
        elif equation.card.is_imported:
            not_validated(results, name, equation.card, lack)
    for name in (name for recipe in study.models.values() for name in recipe.of):
        if "/" not in name and name not in equations:
            raise InputError(
                f"{study.file}: of: {name} is neither a published equation nor a study/model"
            )
        if "/" in name and (model := stored(name)):
            bases[name] = Base(model, model.card.classes[1:])
    return bases


def make_candidates(
    study: Study, cohort: Cohort, bases: Mapping[str, Base], results: Results
) -> Iterator[Candidate]:
    """A model that the data do not allow is left out, with a note."""
    for name, recipe in study.models.items():
        try:
            yield _local(study, cohort, name, recipe, bases)
        except NotEstimable as reason:
            not_fitted(results, name, recipe.title, str(reason))
    for name, base in bases.items():
        if "/" in name or name in study.models:
            continue
        try:
            yield _published(study, cohort, name, base)
        except NotEstimable as reason:
            not_validated(results, name, base.model.card, str(reason))
            continue
        for refit in ("intercept", "slope") if base.positive else ("slope",):
            how = "intercept" if refit == "intercept" else "intercept and slope"
            title = f"{base.model.card.title}, {how} refitted here"
            recipe = Recipe.model_validate(
                {"family": "combined", "of": [name], "refit": refit, "title": title}
            )
            if (own_name := f"{name}_recalibrated_{refit}") not in study.models:
                yield _local(study, cohort, own_name, recipe, bases, kind="recalibrated")


def not_fitted(results: Results, name: str, title: str | None, reason: str) -> None:
    results.within(model=name, title=title).note("not_fitted", f"{name} was not fitted: {reason}.")


def _local(
    study: Study,
    cohort: Cohort,
    name: str,
    recipe: Recipe,
    bases: Mapping[str, Base],
    kind: Literal["local", "recalibrated"] = "local",
) -> Candidate:
    rows = cohort.flags.get(f"only.{name}", np.ones(len(cohort), bool))
    predictors = study.predictors_of(recipe)
    inputs = {n: model_input(cohort.inputs[n], predictor) for n, predictor in predictors.items()}
    if absent := [base for base in recipe.of if base not in bases]:
        raise NotEstimable(f"{absent[0]} is not available for this outcome and table")
    data = TrainingData(
        cohort.inputs | inputs,
        predictors,
        cohort.columns,
        folds=cohort.bucket,
        seed=study.validation.seed,
        bases=[bases[base] for base in recipe.of],
        time=cohort.followed.time if cohort.followed else None,
        horizon=study.outcome.horizon,
    )
    trainer = family_named(recipe.family).trainer(recipe, data)
    rows = rows & trainer.accepted
    target = study.kind.target(binary=recipe.binary or recipe.family == "combined")
    title = recipe.title or name.replace("_", " ").capitalize()
    return Candidate(name, title, kind, recipe, rows, target, trainer)


def _published(study: Study, cohort: Cohort, name: str, base: Base) -> Candidate:
    card = base.model.card
    columns = recoded(card.inputs, cohort.inputs, cohort.columns)
    required = [item.name for item in card.inputs if item.if_missing == "refuse"]
    if absent := [column for column in required if np.isnan(columns[column]).all()]:
        raise NotEstimable(f"the cohort has no {' or '.join(absent)}")
    target = study.kind.target(binary=card.classes != study.kind.classes)
    outputs = base.model.outputs(columns)
    if not base.positive:
        scores = {study.positive_name: outputs["points"][:, 0]}
    else:
        counted = {study.positive_name: np.isin(card.classes, base.positive)}
        views = target.views if target.classes == card.classes else counted
        scores = {name: settled(outputs["probabilities"] @ view) for name, view in views.items()}
    rows = ~np.isnan(scores[study.positive_name])
    if len(np.unique(target.class_of[cohort.outcome[rows]])) < len(target.classes):
        raise NotEstimable("too few of the cohort are within its range")
    return Candidate(name, card.title, "published", Recipe(), rows, target, None, base, scores)
