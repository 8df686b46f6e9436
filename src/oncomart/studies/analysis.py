"""One training run of a study: from its mart to ONNX files and results."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from oncomart.contracts.contract import load_contracts
from oncomart.errors import InputError
from oncomart.files import fingerprint
from oncomart.intake.log import read_log
from oncomart.learn.combined import Base
from oncomart.learn.logistic import Logistic
from oncomart.learn.published import equation_files, load_equation
from oncomart.learn.runtime import StoredModel
from oncomart.progress import note
from oncomart.stats.types import NotEstimable
from oncomart.studies import checks, marker_rules, registry
from oncomart.studies.assembly import assemble, split_by_kind
from oncomart.studies.candidates import find_bases, make_candidates
from oncomart.studies.choice import challenge, propose
from oncomart.studies.decisions import describe_policy
from oncomart.studies.descriptives import report_descriptives, report_detection_rates
from oncomart.studies.design_based import report_design_based
from oncomart.studies.patterns_query import Remaining, TrainingRows
from oncomart.studies.records import open_records
from oncomart.studies.registry import Version
from oncomart.studies.reporting import report_models
from oncomart.studies.results import Results
from oncomart.studies.sample import Sampling
from oncomart.studies.spec import Study
from oncomart.studies.storing import Store
from oncomart.studies.validation import Validated, Validator
from oncomart.tables import Table
from oncomart.workspace import Workspace


class Analysis:
    """Writes ONNX files to `folder`, which will become version `name`, and fills `results`."""

    def __init__(
        self, workspace: Workspace, study: Study, name: str, folder: Path, as_of: date
    ) -> None:
        self.workspace, self.study, self.name = workspace, study, name
        self.folder, self.as_of = folder, as_of
        self.results = Results()
        self._summary: dict[str, Any] = {"synthetic": workspace.settings.synthetic}

    def run(self, marts: Mapping[str, Table], *, unless_data: str | None) -> Version | None:
        """None if the cohort's fingerprint is `unless_data`. A version has no models, and a
        reason, where the data allow none."""
        study = self.study
        outcome = f"{study.outcome.column}={study.positive_name}"
        version = Version(definition=study.definition, data="", outcome=outcome)
        with open_records(self.workspace, study, marts) as records:
            records.require_unique_key()
            try:
                if not self._analyse(TrainingRows(records, self.as_of), version, unless_data):
                    return None
            except NotEstimable as reason:
                version.reason = f"No model was trained: {reason}."
        version.synthetic = self._summary["synthetic"]
        self.results.add(
            "studies",
            title=study.title or study.name.replace("_", " ").capitalize(),
            description=study.description.strip(),
            status="trained" if version.models else "no_data",
            reason=None if version.proposed else version.reason,
            source_table=study.table,
            outcome_label=study.outcome.label or study.positive_name.replace("_", " ").capitalize(),
            outcome_class=study.positive_name,
            probability_label=study.outcome.probability_label,
            n=version.n,
            events=version.events,
            validated_by=study.validated_by,
            proposed_model=version.proposed,
            choice_reason=version.reason if version.proposed else None,
            rule_label=study.rule.label if study.rule else None,
            threshold_policy=describe_policy(study.threshold),
            severity_label=study.severity,
            prevalence=study.prevalence,
            as_of=str(self.as_of),
            **self._summary,
        )
        return version

    def _analyse(self, training: TrainingRows, version: Version, unless_data: str | None) -> bool:
        study, records, results = self.study, training.records, self.results
        wanted = [*study.definitions(), *study.describe]
        wanted += marker_rules.COLUMNS if study.screening else ()
        split_by_kind(records, wanted)  # a misspelt column is an error even before there are rows
        attrition = training.attrition()
        self._report_attrition(attrition, version)
        equations = {
            n: load_equation(p) for n, p in equation_files(self.workspace.published).items()
        }
        bases = find_bases(records, equations, self._other_studys_model)
        champion, seen = self._champion(version)
        for base in [*bases.values(), *([champion] if champion else [])]:
            wanted += [item.name for item in base.model.card.inputs if records.has(item.name)]
        patterns = training.patterns(*split_by_kind(records, dict.fromkeys(wanted)), seen)
        columns = {
            n: c for t in load_contracts(self.workspace).values() for n, c in t.columns.items()
        }
        own_columns = next(
            (
                t.columns
                for t in load_contracts(self.workspace).values()
                if set(study.definitions()) <= set(t.columns)
            ),
            {},
        )
        cohort, exclusions, wide_inputs = assemble(records, patterns, {**columns, **own_columns})
        self._report_attrition(exclusions, version)
        digest = hashlib.sha256(cohort.counts.tobytes())
        for name in study.definitions():
            digest.update(np.nan_to_num(cohort.columns[name], nan=-1e300).tobytes())
        digests = [hashlib.sha256(base.model.content).hexdigest() for base in bases.values()]
        version.data = fingerprint(digest.hexdigest(), digests, training.batches())
        if version.data == unless_data:
            return False
        if empty := [
            c for c, n in zip(study.classes, cohort.counts.sum(axis=0), strict=True) if not n
        ]:
            raise NotEstimable(f"no record has the outcome {empty[0]}")

        note(f"{study.name}: training on {version.n:,} records ...")
        self._report_provenance(training, wanted)
        sampling = Sampling.of(study, cohort.share_of_events)
        self._summary |= {
            "enriched": sampling.enriched,
            "temporal_from": patterns.temporal_from and str(patterns.temporal_from),
        }
        validator = Validator(study, cohort, sampling)
        report_descriptives(results, cohort, dict.fromkeys([*study.definitions(), *study.describe]))
        report_detection_rates(results, study, cohort)
        outcomes = [name for name, column in columns.items() if column.outcome]
        leaks = checks.find_leaks(cohort, study.definitions(), outcomes)
        store = Store(
            self.workspace, validator, self.name, self.folder, leaks, self._summary["synthetic"]
        )
        with threadpool_limits(
            1, "blas"
        ):  # faster on matrices this narrow, and the same everywhere
            models = self._fit_all(validator, bases, store, version)
            report_models(results, validator, models)
        logistic = [
            (m.candidate, m.fitted)
            for m in models
            if isinstance(m.fitted, Logistic)
            and len(m.candidate.classes) == 2
            and m.candidate.rows.all()
        ]
        if study.survey and logistic:
            report_design_based(results, training, study.survey, cohort, wide_inputs, logistic)
        self._choose(validator, models, version, champion)
        records.keep_units(training.rows, self.folder / registry.TRAINED_ON)
        return True

    def _fit_all(
        self, validator: Validator, bases: Mapping[str, Base], store: Store, version: Version
    ) -> list[Validated]:
        models = []
        for candidate in make_candidates(self.study, validator.cohort, bases, self.results):
            here = self.results.within(model=candidate.name)
            try:
                model = validator.validate(candidate)
                if record := store.keep(here, model):
                    version.models[candidate.name] = record
            except NotEstimable as reason:
                here.note("not_fitted", f"{candidate.name} was not fitted: {reason}.")
            else:
                models.append(model)
        if not version.models:
            reasons = [
                row["message"] for row in self.results.rows["notes"] if row["kind"] == "not_fitted"
            ]
            raise NotEstimable(reasons[0].rstrip("."))
        return models

    def _choose(
        self, validator: Validator, models: list[Validated], version: Version, champion: Base | None
    ) -> None:
        records = {
            name: version.models[name] for name in self.study.models if name in version.models
        }
        able = [
            n
            for n, r in records.items()
            if not (r.no_lookup or r.no_scoring or r.holds_patient_rows)
        ]
        able = able or [n for n, r in records.items() if not (r.no_lookup or r.no_scoring)]
        if not able:
            reasons = (record.no_lookup or record.no_scoring for record in records.values())
            version.reason = next(filter(None, reasons), "None of its own models could be fitted.")
            return
        sound = {name for name in able if not records[name].failed_checks}
        version.proposed, version.reason = propose(
            validator, [m for m in models if m.name in able], sound
        )
        current = registry.live(self.workspace, self.study.name)
        if champion and current:
            row = challenge(
                validator, next(m for m in models if m.name == version.proposed), champion
            )
            version.verdict, version.is_better = row["verdict"], bool(row["is_better"])
            names = {"champion_version": current.version, "champion_model": current.model}
            self.results.add("challenges", model=version.proposed, **names, **row)

    def _champion(self, version: Version) -> tuple[Base | None, Path | None]:
        """The live model and its training list, if it predicts the same outcome."""
        workspace, study = self.workspace, self.study.name
        current = registry.live(workspace, study)
        if (
            not current
            or registry.read_version(workspace, study, current.version).outcome != version.outcome
        ):
            return None, None
        model = registry.open_model(workspace, study)
        seen = registry.folder_of(workspace, study, current.version) / registry.TRAINED_ON
        return Base(model, model.card.classes[1:]), seen

    def _other_studys_model(self, name: str) -> StoredModel | None:
        try:
            return registry.open_model(self.workspace, *name.split("/", 1))
        except InputError:
            return None

    def _report_attrition(self, steps: list[Remaining], version: Version) -> None:
        for step in steps:
            self.results.add("attrition", step=len(self.results.rows["attrition"]), **asdict(step))
            version.n, version.events = step.n, step.events
        if emptied := next((step for step in steps if not step.n), None):
            first = emptied is steps[0] and len(self.results.rows["attrition"]) == len(steps)
            raise NotEstimable(
                "there are no records yet"
                if first
                else f"no record is left after the step “{emptied.label}”"
            )

    def _report_provenance(self, training: TrainingRows, columns: list[str]) -> None:
        """The batches behind the cohort, and the values that their mappings only assume."""
        batches, assumed = training.batches(), set()
        for batch_id, n in batches.items():
            self.results.add("batches", source_batch_id=batch_id, n=n)
        for batch in read_log(self.workspace):
            if batch.batch_id in batches:
                self._summary["synthetic"] |= batch.synthetic
                assumed |= {
                    (batch.file, *item) for item in batch.constants.items() if item[0] in columns
                }
        for file, column, value in sorted(assumed):
            message = f"{column} is not recorded in {Path(file).name}: its mapping assumes {value} for everyone."
            self.results.note("assumption", message)
