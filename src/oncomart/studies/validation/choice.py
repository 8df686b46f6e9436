"""Which model a study proposes, and whether it beats the one that scores patients now."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from oncomart.learn.onnx.base_model import Base
from oncomart.learn.onnx.card import recoded
from oncomart.learn.onnx.fitted import settled
from oncomart.learn.tuning.classifier import Classifier
from oncomart.stats.calibration import brier
from oncomart.studies.cohort.patterns_query import UNSEEN
from oncomart.studies.outcomes.sample import times_odds
from oncomart.studies.registry.model_versions import ModelRecord
from oncomart.studies.results.result_tables import SIGNIFICANCE
from oncomart.studies.validation.comparisons import compare
from oncomart.studies.validation.validator import Validated, Validator

FEWEST_EVENTS_TO_COMPARE = 50


def propose(
    validator: Validator, models: Sequence[Validated], records: Mapping[str, ModelRecord]
) -> tuple[Validated, str]:
    """The regression with the lowest validated log loss, unless another family is clearly better.

    Where there is a choice, only models count that keep no patient's rows, passed their checks,
    and score the most patients.
    """
    models = [model for model in models if not records[model.name].holds_patient_rows] or models
    models = [model for model in models if not records[model.name].failed_checks] or models
    samples = {model.name: validator.sample(model) for model in models}
    most = max(sample.size["n"] for sample in samples.values())
    models = [model for model in models if samples[model.name].size["n"] == most]
    how = validator.validated_by.replace("_", "-")
    if not all(samples[model.name].fewest_patients for model in models):
        return models[0], "There are too few records to validate any model."
    if len(models) == 1:
        return models[0], "It is the only model that qualifies."
    loss = {model.name: samples[model.name].log_loss() for model in models}
    ranked = sorted(models, key=lambda model: round(loss[model.name], 10))
    plain = [model for model in ranked if not isinstance(model.fitted, Classifier)]
    best = ranked[0]
    reason = f"Its {how} log loss, {loss[best.name]:.4f}, is the lowest of {len(models)} models"
    if not plain or plain[0] is best:
        return best, f"{reason}."
    view = validator.study.positive_name
    test = compare(samples[best.name], plain[0].evaluations[plain[0].validated_by].scores[view])
    if test.get("auc_difference", 0) > 0 and test["p_value"] < SIGNIFICANCE:
        gain = f"{test['auc_difference']:.3f} above {plain[0].name}'s (p = {test['p_value']:.2g})"
        return best, f"{reason}, and its AUC is {gain}."
    return plain[0], (
        f"It is the regression with the lowest {how} log loss, {loss[plain[0].name]:.4f}. "
        f"{best.name} has {loss[best.name]:.4f}, but its AUC is not significantly higher."
    )


def challenge(validator: Validator, challenger: Validated, champion: Base) -> dict[str, Any]:
    """Compare on patients whom the champion never saw, each predicted by a fit of the challenger
    that did not see them either."""
    cohort = validator.cohort
    unseen = cohort.flags.get(UNSEEN, np.zeros(len(cohort), bool))
    inputs = recoded(champion.model.card.inputs, cohort.inputs, cohort.columns)
    rival = settled(champion.model.outputs(inputs)["probabilities"][:, 1:].sum(axis=1))
    sample = validator.sample(challenger).where(unseen & ~np.isnan(rival))
    row: dict[str, Any] = {**sample.size, "is_better": False}
    if sample.fewest_patients < FEWEST_EVENTS_TO_COMPARE:
        needed = f"{FEWEST_EVENTS_TO_COMPARE} with the outcome and as many without"
        verdict = f"Too few new patients to compare: it takes {needed}."
        return {**row, "verdict": verdict, "summary": verdict}
    test = compare(sample, rival)
    rival_as_sampled = times_odds(rival[sample.rows], 1 / sample.sampling.factor)
    row |= {
        "auc": test["auc_a"],
        "champion_auc": test["auc_b"],
        "p_value": test.get("p_value"),
        "brier": brier(*sample.as_sampled),
        "champion_brier": brier(rival_as_sampled, sample.events, sample.nonevents),
    }
    row["is_better"] = (
        test.get("auc_difference", 0) > 0
        and test["p_value"] < SIGNIFICANCE
        and row["brier"] <= row["champion_brier"]
    )
    finding = "Better" if row["is_better"] else "Not shown to be better"
    figures = (
        f"AUC {row['auc']:.3f} against {row['champion_auc']:.3f}, "
        f"Brier score {row['brier']:.4f} against {row['champion_brier']:.4f}."
    )
    verdict = f"{finding} on {row['n']:,} new records: {figures}"
    return {**row, "verdict": verdict, "summary": f"{finding} on new records: {figures}"}
