"""One training run of a study: from its mart to ONNX files and results."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from oncomart.intake.batch_log import in_use, read_log
from oncomart.learn.regression_model import Regression
from oncomart.progress import note
from oncomart.stats.types import NotEstimable
from oncomart.studies.candidates import make_candidates, not_fitted
from oncomart.studies.cohort.study_records import open_records
from oncomart.studies.preparation import Prepared, prepare
from oncomart.studies.registry import model_versions
from oncomart.studies.registry.model_versions import Version
from oncomart.studies.reporting.descriptives import report_descriptives, report_detection_rates
from oncomart.studies.reporting.design_based import report_design_based
from oncomart.studies.reporting.model_reports import report_models
from oncomart.studies.results.result_tables import Results, attempt
from oncomart.studies.storing import Store
from oncomart.studies.study_file import Study
from oncomart.studies.validation import promotion_checks
from oncomart.studies.validation.choice import challenge, propose
from oncomart.studies.validation.site_pooling import report_pooled
from oncomart.studies.validation.thresholding import describe_policy
from oncomart.studies.validation.validator import Validated, Validator
from oncomart.tables import Table
from oncomart.workspace import Workspace


class Analysis:
    """Writes ONNX files to `folder`, which will become version `name`, and fills `results`."""

    def __init__(
        self, workspace: Workspace, study: Study, name: str, folder: Path, as_of: date
    ) -> None:
        self.workspace, self.study, self.folder, self.as_of = workspace, study, folder, as_of
        self.results = Results()
        self.validated_by = "holdout" if study.holdout else "cross_validated"
        self.version = Version(
            name=name,
            definition=study.definition,
            outcome=study.predicts,
            deliveries=[batch.sequence for batch in in_use(read_log(workspace))],
            synthetic=workspace.settings.synthetic,
        )

    def run(self, marts: Mapping[str, Table], *, unless_data: str | None) -> Version | None:
        """None if the cohort's digest is `unless_data`. Where the data allow no model, the version
        has none, and a reason."""
        version, prepared = self.version, None
        with open_records(self.workspace, self.study, marts) as records:
            records.require_unique_key()
            try:
                prepared = prepare(self.workspace, records, self.as_of, self.results)
                if prepared.digest == unless_data:
                    return None
                version.data, version.synthetic = prepared.digest, prepared.synthetic
                # One thread is faster on matrices this narrow, and sums in one order everywhere.
                with threadpool_limits(1, "blas"):
                    self._analyse(prepared)
            except NotEstimable as reason:
                version.reason = f"No model was trained: {reason}."
        last_step = self.results.rows["attrition"][-1]
        version.n, version.events = last_step["n"], last_step["events"]
        self._report_study(prepared)
        return version

    def _analyse(self, prepared: Prepared) -> None:
        training = prepared.training
        study, results, cohort = self.study, self.results, prepared.cohort
        note(f"{study.name}: training on {cohort.count.sum():,.0f} records ...")
        validator = Validator(study, cohort, prepared.sampling)
        if validator.validated_by != self.validated_by:
            self.validated_by = validator.validated_by
            results.note(
                "no_holdout",
                "The holdout has no events, or too few of a class to judge a model on, so it is "
                "not used. Every model is cross-validated instead.",
            )
        with ThreadPoolExecutor(1) as database:  # which has nothing else to do meanwhile
            listed = self.folder / model_versions.TRAINED_ON
            kept = database.submit(
                training.records.keep_units, training.rows, listed, prepared.embedded_rows
            )
            described = dict.fromkeys([*study.definitions(), *study.describe])
            report_descriptives(results, cohort, described)
            report_detection_rates(results, validator)
            models = self._fit_all(validator, prepared)
            report_models(results, validator, models)
            report_pooled(results)
        kept.result()
        binary_on_everyone = [
            (model.candidate, model.fitted)
            for model in models
            if isinstance(model.fitted, Regression)
            and len(model.candidate.target.classes) == 2
            and model.candidate.rows.all()
            and not model.fitted.fit.is_penalised
        ]
        if study.survey and binary_on_everyone:
            report_design_based(
                results, training, study.survey, cohort, prepared.wide_inputs, binary_on_everyone
            )
        self._choose(validator, models, prepared)

    def _fit_all(self, validator: Validator, prepared: Prepared) -> list[Validated]:
        study, cohort = self.study, prepared.cohort
        leaks = promotion_checks.find_leaks(cohort, study.definitions(), prepared.outcome_columns)
        store = Store(self.workspace, validator, self.version, self.folder, leaks)
        candidates = list(make_candidates(study, cohort, prepared.bases, self.results))
        models, found = [], validator.validate_all(candidates)
        for candidate, (model, reason) in zip(candidates, found, strict=True):
            if model:
                _, reason = attempt(
                    partial(store.keep, self.results.within(model=model.name), model)
                )
                models += [] if reason else [model]
            if reason:
                leak = promotion_checks.check_leakage(study.predictors_of(candidate.recipe), leaks)
                why = reason if leak["passed"] else f"{reason}. {leak['summary'].rstrip('.')}"
                not_fitted(self.results, candidate.name, candidate.title, why)
        if not any(model.fitted for model in models):
            self.version.models.clear()
            first = next(row for row in self.results.rows["notes"] if row["kind"] == "not_fitted")
            raise NotEstimable(first["message"].rstrip("."))
        return models

    def _choose(self, validator: Validator, models: list[Validated], prepared: Prepared) -> None:
        version = self.version
        own = {name: record for name, record in version.models.items() if name in self.study.models}
        able = [model for model in models if model.name in own and not own[model.name].objection]
        if not able:
            objections = (record.objection for record in own.values())
            version.reason = next(objections, None) or "None of its own models could be fitted."
            return
        chosen, version.reason = propose(validator, able, own)
        version.proposed = chosen.name
        if prepared.champion and (live := model_versions.live(self.workspace, self.study.name)):
            row = challenge(validator, chosen, prepared.champion)
            version.verdict, version.is_better = row["verdict"], bool(row["is_better"])
            names = {"champion_version": live.version, "champion_model": live.model}
            self.results.add("challenges", model=chosen.name, **names, **row)

    def _report_study(self, prepared: Prepared | None) -> None:
        study, version = self.study, self.version
        people = {}
        if prepared and (cohort := prepared.cohort).has_repeats:
            people["patients"] = cohort.patients(cohort.count > 0)
            people["patients_with_event"] = cohort.patients(cohort.is_event)
        self.results.add(
            "studies",
            title=study.title or study.name.replace("_", " ").capitalize(),
            description=study.description.strip(),
            status="trained" if version.models else "no_data",
            reason=None if version.proposed else version.reason,
            source_table=study.table,
            outcome_label=study.outcome.label or study.positive_name.replace("_", " ").capitalize(),
            outcome_class=study.positive_name,
            outcome_kind=study.outcome.kind,
            **study.kind.described,
            probability_label=study.outcome.probability_label,
            n=version.n,
            events=version.events,
            **people,
            validated_by=self.validated_by,
            proposed_model=version.proposed,
            choice_reason=version.reason if version.proposed else None,
            rule_label=study.rule.label if study.rule else None,
            **describe_policy(study.threshold),
            severity_label=study.severity,
            prevalence=prepared and prepared.sampling.prevalence(prepared.cohort.share_of_events),
            enriched=prepared and prepared.sampling.enriched,
            temporal_from=prepared and prepared.temporal_from and str(prepared.temporal_from),
            as_of=str(self.as_of),
            synthetic=version.synthetic,
        )
