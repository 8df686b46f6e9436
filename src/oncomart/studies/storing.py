"""Checking a validated model, exporting it, and recording what it may be used for."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from oncomart.files import write_bytes
from oncomart.learn.onnx.adapting import in_two_classes
from oncomart.learn.onnx.base_model import Base
from oncomart.learn.onnx.card import Card, recoded
from oncomart.learn.onnx.fitted import Fitted
from oncomart.learn.onnx.parity import export
from oncomart.learn.published import origin_of
from oncomart.learn.regression_model import Regression
from oncomart.learn.tuning.classifier import Classifier
from oncomart.stats.roc import auc
from oncomart.studies.registry import model_versions
from oncomart.studies.registry.model_versions import ModelRecord, Version
from oncomart.studies.reporting.paper_tools import report_nomogram
from oncomart.studies.results.result_tables import Results, attempt
from oncomart.studies.validation import promotion_checks
from oncomart.studies.validation.validator import Validated, Validator
from oncomart.workspace import Workspace

_ENRICHED = (
    "So many of the cohort have the outcome that it looks sampled by outcome, which would inflate "
    "every probability. {} `enriched_above`."
)


@dataclass(frozen=True)
class Store:
    workspace: Workspace
    validator: Validator
    version: Version
    folder: Path
    leaks: dict[str, str]

    def keep(self, results: Results, model: Validated) -> None:
        """Describe a model in the results. One that gives probabilities is also exported, and has
        a record, by which it can be promoted."""
        cohort, candidate = self.validator.cohort, model.candidate
        counts = candidate.counts(cohort, model.training)
        is_event = candidate.target.is_event(cohort, self.validator.study.positive_name)
        row: dict[str, Any]
        if model.fitted:
            card, row = self._keep_fit(results, model, model.fitted)
        elif candidate.base:
            card, row = self._keep_equation(results, model, candidate.base)
        record = self.version.models.get(model.name)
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
            can_look_up=not (record and record.no_lookup),
            can_score=bool(record and not record.objection),
            blocked_reason=record and record.objection,
            holds_patient_rows=card.holds_patient_rows,
            **row,
        )
        for item in card.inputs:
            gaps = np.isnan(cohort.columns[item.name]) if item.name in cohort.columns else False
            described = item.model_dump(include={"name", "kind", "label", "unit", "if_missing"})
            imputed = (counts.sum(axis=1) * gaps).sum() if item.if_missing == "impute" else 0
            results.add("inputs", accepted=item.accepted, imputed=imputed, **described)

    def _keep_equation(
        self, results: Results, model: Validated, base: Base
    ) -> tuple[Card, dict[str, Any]]:
        card = base.model.card
        row = origin_of(base.model).model_dump(include={"fingerprint", "recipe"})
        for text in card.notes:
            results.note("published", text)
        if base.positive:
            classes = self.validator.study.kind.target(binary=True).classes
            own = card.model_copy(update={"classes": classes, "threshold": model.threshold})
            record, checks = self._judge(model, 0, [item.name for item in card.inputs])
            content = in_two_classes(base, own)
            row |= self._register(results, model, record, checks, content)
        return card, {"family": "published", **row}

    def _keep_fit(
        self, results: Results, model: Validated, fitted: Fitted
    ) -> tuple[Card, dict[str, Any]]:
        study, cohort, candidate = self.validator.study, self.validator.cohort, model.candidate
        recipe, factor = candidate.recipe, self.validator.sampling.odds_factor or 1.0
        record, checks = self._judge(model, fitted.parameters, study.predictors_of(recipe))
        record.holds_patient_rows = fitted.holds_patient_rows
        scores_outcome = self._restrict(record, model, leakage=checks[1])
        is_regression = isinstance(fitted, Regression)
        card = Card(
            name=f"{study.name}/{model.name}",
            title=candidate.title,
            inputs=tuple(fitted.inputs),
            classes=candidate.target.classes,
            factors=tuple(item.name for item in fitted.inputs if is_regression),
            threshold=model.threshold if scores_outcome else None,
            probability_label=study.outcome.probability_label,
            notes=tuple(check["summary"] for check in checks if not check["passed"]),
            synthetic=self.version.synthetic,
            family=recipe.family,
            holds_patient_rows=fitted.holds_patient_rows,
            **study.kind.on_card,
        )
        content = None
        if not record.no_lookup:  # without a file, nothing can use it by mistake
            columns = recoded(card.inputs, cohort.inputs, cohort.columns)
            count = cohort.count * model.training
            content = export(
                fitted, card, columns, count=count, patient=cohort.person, odds_factor=factor
            )
        row = self._register(results, model, record, checks, content)
        row |= {"family": recipe.family, "parameters": fitted.parameters}
        if candidate.kind == "recalibrated":
            row["recalibrates"] = recipe.of[0]
        if isinstance(fitted, Regression | Classifier):
            for name, reason in fitted.design.left_out.items():
                results.note("left_out", f"{model.name} leaves out {name}: {reason}.")
        if isinstance(fitted, Classifier):
            row |= {"settings": json.dumps(fitted.learner.chosen), "bounds": fitted.learner.bounds}
        if isinstance(fitted, Regression):
            row |= {"method": fitted.fit.method, "intercept_shift": np.log(factor)}
            row |= {"penalty": recipe.penalty, "lambda": fitted.strength}
            row |= study.kind.baseline(fitted)
            if fitted.has_one_scale and content:
                row["nomogram_link"] = study.kind.link
                row |= report_nomogram(results, cohort, fitted, factor)
        return card, row

    def _judge(
        self, model: Validated, parameters: int, predictors: Collection[str]
    ) -> tuple[ModelRecord, list[dict[str, Any]]]:
        cohort, target = self.validator.cohort, model.candidate.target
        members = target.members(cohort, model.training)
        checks = [
            promotion_checks.check_events(self.validator.study, cohort, members, parameters),
            promotion_checks.check_leakage(predictors, self.leaks),
        ]
        record = ModelRecord(
            auc=attempt(lambda: auc(*self.validator.sample(model).merged))[0],
            threshold=model.threshold,
            failed_checks=[check["message"] for check in checks if not check["passed"]],
        )
        return record, checks

    def _restrict(self, record: ModelRecord, model: Validated, leakage: dict[str, Any]) -> bool:
        """Record what a fitted model may not do. Returns whether it is of the study's outcome."""
        cohort, sampling = self.validator.cohort, self.validator.sampling
        outcome, target = self.validator.study.positive_name, model.candidate.target
        scores_outcome = bool(target.views[outcome][1:].all())
        if not leakage["passed"]:
            record.no_lookup = leakage["message"]
        elif sampling.odds_factor is None:
            stating = "State the true `prevalence` in the study, or raise"
            record.no_lookup = _ENRICHED.format(
                "If it is not, raise" if cohort.followed else stating
            )
        elif sampling.enriched and not scores_outcome:
            record.no_lookup = (
                "The stated prevalence is of one class, so the others cannot be corrected."
            )
        fewest = promotion_checks.FEWEST_TO_SCORE
        if only := model.candidate.recipe.only:
            record.no_scoring = f"It is fitted on a part of the cohort only ({only.label})."
        elif not scores_outcome:
            record.no_scoring = f"Scores are of {outcome} alone, which takes a binary model."
        elif min(map(cohort.patients, target.members(cohort, model.training).values())) < fewest:
            record.no_scoring = f"Scoring takes {fewest} {cohort.units} in each class."
        return scores_outcome

    def _register(
        self,
        results: Results,
        model: Validated,
        record: ModelRecord,
        checks: list[dict[str, Any]],
        content: bytes | None,
    ) -> dict[str, Any]:
        self.version.models[model.name] = record
        for check in checks:
            results.add("checks", **check)
        if content is None:
            return {}
        study = self.validator.study.name
        path = model_versions.onnx_path(self.workspace, study, self.version.name, model.name)
        write_bytes(self.folder / path.name, content)
        return {"onnx_path": self.workspace.relative(path)}
