"""Paired DeLong tests between models, and between a model and each single predictor."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from oncomart.learn.tuning.classifier import Classifier
from oncomart.stats.roc import auc
from oncomart.stats.types import Floats, NotEstimable
from oncomart.studies.outcomes.sample import Sample
from oncomart.studies.results.result_tables import Results, attempt, with_limits
from oncomart.studies.validation.validator import Validated, Validator


def compare(sample: Sample, other: Floats) -> dict[str, Any]:
    """`sample`'s scores against `other`'s, on the patients who have both."""
    both = sample.where(~np.isnan(other))
    rival, row = other[both.rows], dict[str, Any](both.size)
    try:
        counts = both.events, both.nonevents
        row |= {"auc_a": auc(both.score, *counts), "auc_b": auc(rival, *counts)}
        found = both.compare_aucs(rival)
    except NotEstimable as reason:
        return {**row, "reason": str(reason)}
    return {**row, "auc_difference": found.difference, "z": found.z, "p_value": found.p_value}


def report_comparisons(results: Results, validator: Validator, models: Sequence[Validated]) -> None:
    study, cohort = validator.study, validator.cohort
    # Recalibration keeps the order of patients, so it would repeat its equation's tests.
    models = [model for model in models if model.candidate.kind != "recalibrated"]
    for a, b in combinations(models, 2):
        for evaluation in _evaluations(a, b, holdout=validator.held_out is not None):
            own, other = (evaluation if m.fitted else "external" for m in (a, b))
            for view in (
                view for view in a.candidate.target.views if view in b.candidate.target.views
            ):
                row = compare(validator.sample(a, own, view), b.evaluations[other].scores[view])
                names = {"model_a": a.name, "model_b": b.name}
                results.add(
                    "comparisons", **names, evaluation=evaluation, outcome_class=view, **row
                )

    results = results.within(outcome_class=study.positive_name)
    for name in study.definitions():
        item, values = cohort.inputs[name], cohort.columns[name]
        alone = validator.scored(values)
        if len(item.levels) > 2 or not (len(alone.rows) and np.ptp(alone.score)):
            continue  # unordered levels rank nobody
        limits = with_limits("auc", attempt(alone.auc)[0], "ci")
        results.add("predictor_aucs", predictor=name, label=item.label, **limits, **alone.size)
        for model in models if name not in study.models else ():
            for evaluation in _evaluations(model, model, holdout=validator.held_out is not None):
                row = compare(validator.sample(model, evaluation), values)
                results.add(
                    "comparisons", model_a=model.name, model_b=name, evaluation=evaluation, **row
                )


def _evaluations(a: Validated, b: Validated, *, holdout: bool) -> list[str]:
    fitted = [model for model in (a, b) if model.fitted]
    if not fitted:
        return ["external"]
    on_different_rows = holdout and any(isinstance(m.fitted, Classifier) for m in fitted)
    return [fitted[0].validated_by, *([] if on_different_rows else ["apparent"])]
