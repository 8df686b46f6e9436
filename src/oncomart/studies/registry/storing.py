"""Checking a validated model, exporting it, and recording what it may be used for."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from oncomart.files import write_bytes
from oncomart.learn.classifier import Classifier
from oncomart.learn.onnx.card import Card, recoded
from oncomart.learn.onnx.parity import export
from oncomart.learn.published import origin_of
from oncomart.learn.regression_model import Regression
from oncomart.learn.trainer import Fitted
from oncomart.stats.roc import auc
from oncomart.studies.registry import model_versions
from oncomart.studies.registry.model_versions import ModelRecord, Version
from oncomart.studies.results.paper_tools import report_nomogram
from oncomart.studies.results.result_tables import Results, attempt
from oncomart.studies.validation import promotion_checks
from oncomart.studies.validation.validator import Validated, Validator
from oncomart.workspace import Workspace

_ENRICHED = (
    "So many of the cohort have the outcome that it looks sampled by outcome, which would inflate "
    "every probability. State the true `prevalence` in the study, or raise `enriched_above`."
)


@dataclass(frozen=True)
class Store:
    workspace: Workspace
    validator: Validator
    version: Version
    folder: Path
    leaks: dict[str, str]

    def keep(self, results: Results, model: Validated) -> None:
        """Describe a model in the results. One fitted here is also exported, and has a record."""
        cohort, candidate = self.validator.cohort, model.candidate
        counts = candidate.counts(cohort, model.training)
        is_event = candidate.target.is_event(cohort, self.validator.study.positive_name)
        row: dict[str, Any] = {"can_score": False, "can_look_up": True, "family": "published"}
        if model.fitted:
            self.version.models[model.name], card, row = self._export(results, model, model.fitted)
        elif candidate.base:
            card = candidate.base.model.card
            row |= origin_of(candidate.base.model).model_dump(include={"fingerprint", "recipe"})
            for text in card.notes:
                results.note("published", text)
        results.add(
            "models",
            title=candidate.title,
            kind=candidate.kind,
            classes=", ".join(card.classes) or None,
            n=counts.sum(),
            events=counts[is_event].sum(),
            validated_by=model.validated_by,
            threshold=model.threshold,
            source=card.source or None,
            **row,
        )
        for item in card.inputs:
            gaps = np.isnan(cohort.columns[item.name]) if item.name in cohort.columns else False
            described = item.model_dump(include={"name", "kind", "label", "unit", "if_missing"})
            imputed = (counts.sum(axis=1) * gaps).sum() if item.if_missing == "impute" else 0
            results.add("inputs", accepted=item.accepted, imputed=imputed, **described)

    def _export(
        self, results: Results, model: Validated, fitted: Fitted
    ) -> tuple[ModelRecord, Card, dict[str, Any]]:
        study, cohort, sampling = (
            self.validator.study,
            self.validator.cohort,
            self.validator.sampling,
        )
        candidate, recipe = model.candidate, model.candidate.recipe
        parameters = fitted.parameters
        row: dict[str, Any] = {}
        if isinstance(fitted, Classifier):
            learner = fitted.learner
            row = {"settings": json.dumps(learner.chosen), "bounds": learner.bounds}
        holds_rows = fitted.holds_patient_rows
        counts = candidate.counts(cohort, model.training)
        events = promotion_checks.check_events(
            study.kind, cohort, counts, candidate.target.classes, parameters
        )
        leakage = promotion_checks.check_leakage(study.predictors_of(recipe), self.leaks)
        record = ModelRecord(
            auc=attempt(lambda: auc(*self.validator.sample(model).merged))[0],
            threshold=model.threshold,
            failed_checks=[check["message"] for check in (events, leakage) if not check["passed"]],
            holds_patient_rows=holds_rows,
        )
        scores_outcome = candidate.target.views[study.positive_name][1:].all()
        if not leakage["passed"]:
            record.no_lookup = leakage["message"]
        elif sampling.odds_factor is None:
            record.no_lookup = _ENRICHED
        elif sampling.enriched and not scores_outcome:
            record.no_lookup = (
                "The stated prevalence is of one class, so the others cannot be corrected."
            )
        if recipe.only:
            record.no_scoring = f"It is fitted on a part of the cohort only ({recipe.only.label})."
        elif not scores_outcome:
            record.no_scoring = (
                f"Scores are of {study.positive_name} alone, which takes a binary model."
            )
        elif min(map(cohort.patients, counts.T > 0)) < promotion_checks.FEWEST_TO_SCORE:
            record.no_scoring = (
                f"Scoring takes {promotion_checks.FEWEST_TO_SCORE} {cohort.units} in each class."
            )

        factor = sampling.odds_factor or 1.0
        card = Card(
            name=f"{study.name}/{model.name}",
            title=candidate.title,
            inputs=tuple(fitted.inputs),
            classes=candidate.target.classes,
            factors=tuple(item.name for item in fitted.inputs)
            if isinstance(fitted, Regression)
            else (),
            threshold=model.threshold if scores_outcome else None,
            probability_label=study.outcome.probability_label,
            notes=tuple(check["summary"] for check in (events, leakage) if not check["passed"]),
            synthetic=self.version.synthetic,
            holds_patient_rows=holds_rows,
        )
        if not record.no_lookup:  # without a file, nothing can use it by mistake
            columns = recoded(card.inputs, cohort.inputs, cohort.columns)
            write_bytes(
                self.folder / f"{model.name}.onnx",
                export(fitted, card, columns, odds_factor=factor),
            )
            path = model_versions.onnx_path(
                self.workspace, study.name, self.version.name, model.name
            )
            row["onnx_path"] = self.workspace.relative(path)
        for check in (events, leakage):
            results.add("checks", **check)
        if isinstance(fitted, Regression | Classifier):
            for name, reason in fitted.design.left_out.items():
                results.note("left_out", f"{model.name} leaves out {name}: {reason}.")
        if isinstance(fitted, Regression):
            row |= {"method": fitted.fit.method, "intercept_shift": np.log(factor)}
            if len(candidate.target.classes) == 2 and not record.no_lookup:
                row |= report_nomogram(results, cohort, fitted, factor)
        return (
            record,
            card,
            {
                **row,
                "family": recipe.family,
                "recalibrates": recipe.of[0] if candidate.kind == "recalibrated" else None,
                "parameters": parameters,
                "can_look_up": not record.no_lookup,
                "can_score": not record.objection,
                "blocked_reason": record.objection,
                "holds_patient_rows": holds_rows,
            },
        )
