"""Gathering what a training run works on: the cohort, its origin, and the models it builds on."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from oncomart.assets import equation_files
from oncomart.contracts.contract import load_contracts
from oncomart.errors import InputError
from oncomart.files import fingerprint
from oncomart.intake.batch_log import Batch, read_log
from oncomart.learn.onnx.base_model import Base
from oncomart.learn.onnx.card import Input
from oncomart.learn.onnx.runtime import StoredModel
from oncomart.learn.published import open_equation
from oncomart.learn.recipe import Step
from oncomart.stats.serial_markers import shift_to_prevalence
from oncomart.stats.types import Flags
from oncomart.studies.candidates import find_bases
from oncomart.studies.cohort.assembly import assemble, split_by_kind
from oncomart.studies.cohort.exclusions import Remaining, report_attrition, report_biased_steps
from oncomart.studies.cohort.follow_up import odds_factor_for_losses, report_short_follow_up
from oncomart.studies.cohort.patterns_query import UNSEEN, TrainingRows
from oncomart.studies.cohort.study_records import Records
from oncomart.studies.equations import in_local_terms
from oncomart.studies.outcomes.sample import Sampling
from oncomart.studies.pattern_cohort import Cohort
from oncomart.studies.registry import model_versions
from oncomart.studies.results.result_tables import Results
from oncomart.studies.study_file import Study, stored_study
from oncomart.studies.validation import marker_rules
from oncomart.workspace import Workspace

_NEGLIGIBLE_SHARE = 0.05  # of a base model's training records


@dataclass(frozen=True)
class Prepared:
    training: TrainingRows
    cohort: Cohort
    sampling: Sampling
    wide_inputs: dict[str, Input]  # before the predictors' own exclusions
    bases: dict[str, Base]
    embedded_rows: list[Path]  # the training lists of the bases that keep patients' rows
    champion: Base | None
    outcome_columns: list[str]  # by the contracts of the cohort's sources
    synthetic: bool
    temporal_from: date | None
    digest: str


def prepare(workspace: Workspace, records: Records, as_of: date, results: Results) -> Prepared:
    """Reports attrition and origin, and raises `NotEstimable` if no cohort is left."""
    study = records.study
    wanted = [*study.definitions(), *study.describe]
    wanted += marker_rules.COLUMNS if study.screening else ()
    split_by_kind(records, wanted)  # a misspelt column is an error even before there are rows
    equations = {n: open_equation(path) for n, path in equation_files(workspace.published).items()}
    bases = find_bases(records, equations, partial(_stored_model, workspace), results)
    lists = {name: _training_list(workspace, name) for name in bases if "/" in name}
    training = TrainingRows(records, as_of, list(_unseen_by_bases(records, bases, lists, results)))
    report_attrition(results, by_file := training.attrition())

    champion, seen = _champion(workspace, study)
    for base in filter(None, [*bases.values(), champion]):
        wanted += [item.name for item in base.model.card.inputs if records.has(item.name)]
    patterns = training.patterns(*split_by_kind(records, dict.fromkeys(wanted)), seen)

    rows_by_batch = training.batches()
    batches = [batch for batch in read_log(workspace) if batch.batch_id in rows_by_batch]
    _report_origin(results, rows_by_batch, batches, wanted)
    contracts = load_contracts(workspace)
    own = [contracts[batch.source] for batch in batches if batch.source in contracts]
    # Any contract lends a column of the same name its label and unit; the cohort's own come last.
    columns = {n: c for each in (*contracts.values(), *own) for n, c in each.columns.items()}
    cohort, exclusions, wide_inputs = assemble(records, patterns, columns)
    bases = in_local_terms(bases, cohort.inputs, results)
    if not (scored := _scored_by_some_model(study, cohort, bases)).all():
        label = "Within the range of the models that it builds on"
        exclusions.append(Remaining.of(label, cohort, scored, ~scored, "range"))
        cohort = cohort.take(scored)
    report_attrition(results, exclusions)
    report_biased_steps(results, by_file, exclusions)
    study.kind.require_outcomes(cohort)
    if not cohort.followed:
        report_short_follow_up(results, training, by_file)

    for_losses = odds_factor_for_losses(training) if study.screening else 1.0
    sampling = _sampling(study, cohort.share_of_events, for_losses, results)
    # Survey weights are read in the database, so only the table can say whether they changed.
    unread = records.table.parts if study.survey else None
    return Prepared(
        training=training,
        cohort=cohort,
        sampling=sampling,
        embedded_rows=[p for n, p in lists.items() if bases[n].model.card.holds_patient_rows],
        wide_inputs=wide_inputs,
        bases=bases,
        champion=champion,
        outcome_columns=[n for each in own for n, c in each.columns.items() if c.outcome],
        synthetic=workspace.settings.synthetic or any(batch.synthetic for batch in batches),
        temporal_from=patterns.temporal_from,
        digest=fingerprint(_digest(study, cohort, bases), rows_by_batch, for_losses, unread),
    )


def _sampling(study: Study, share: float, for_losses: float, results: Results) -> Sampling:
    """`share` has the outcome. `for_losses` is the odds factor for follow-up cut short."""
    if study.prevalence:
        return Sampling(True, float(np.exp(shift_to_prevalence(share, study.prevalence))))
    if study.enriched_above and share > study.enriched_above:
        return Sampling(True, None)
    if for_losses != 1:
        results.note(
            "follow_up",
            "Some tests were not followed to the horizon, which would distort risks. They are "
            "corrected to the Kaplan-Meier risk of all tests.",
        )
    return Sampling(for_losses != 1, for_losses)


def _digest(study: Study, cohort: Cohort, bases: dict[str, Base]) -> str:
    """Of all that a version is made from, less what is there only to judge the champion."""
    content = hashlib.sha256(cohort.counts.tobytes())
    content.update(cohort.followed.time.tobytes() if cohort.followed else b"")
    read = [item.name for base in bases.values() for item in base.model.card.inputs]
    for name in (*study.definitions(), *study.describe, *read):
        if name in cohort.columns:
            content.update(np.nan_to_num(cohort.columns[name], nan=-1e300).tobytes())
    for labels in cohort.labels.values():
        content.update(labels.codes.tobytes() + repr(labels.names).encode())
    for name, flags in cohort.flags.items():
        content.update(flags.tobytes() if name != UNSEEN else b"")
    for base in bases.values():
        content.update(base.model.content)
    return content.hexdigest()


def _training_list(workspace: Workspace, model: str) -> Path:
    study = model.partition("/")[0]
    version = model_versions.read_state(workspace, study).in_use
    return model_versions.folder_of(workspace, study, str(version)) / model_versions.TRAINED_ON


def _unseen_by_bases(
    records: Records, bases: dict[str, Base], lists: dict[str, Path], results: Results
) -> Iterator[Step]:
    """A model flatters the patients that it learnt from, so a combiner is not judged on them."""
    for name, path in lists.items():
        ((shared,),) = records.connection.execute(
            f"select avg((seen.unit in (select {records.unit} from {records.source}))::integer) "
            f"from {records.units_in(path)} as seen"
        ).fetchall()
        if shared and (shared > _NEGLIGIBLE_SHARE or bases[name].model.card.holds_patient_rows):
            yield Step(label=f"Not used to train {name}", where=f"not {records.is_among(path)}")
        elif shared:
            results.note(
                "overlap",
                f"These patients also gave {name} up to {_NEGLIGIBLE_SHARE:.0%} of its training "
                "records, so validated figures may be slightly too good.",
            )


def _champion(workspace: Workspace, study: Study) -> tuple[Base | None, Path | None]:
    """The live model and its training list, if its outcome and its ids mean the same."""
    live = model_versions.live(workspace, study.name)
    if not live:
        return None, None
    then = stored_study(workspace, study.name, live.version)
    if (then.predicts, then.patient, then.key[0]) != (study.predicts, study.patient, study.key[0]):
        return None, None
    model = model_versions.open_model(workspace, study.name)
    seen = model_versions.folder_of(workspace, study.name, live.version) / model_versions.TRAINED_ON
    return Base(model, model.card.classes[1:]), seen


def _stored_model(workspace: Workspace, name: str) -> StoredModel | None:
    try:
        return model_versions.open_model(workspace, *name.split("/", 1))
    except InputError:
        return None


def _scored_by_some_model(study: Study, cohort: Cohort, bases: dict[str, Base]) -> Flags:
    """A row that none of the study's models takes is not described either."""
    parts = [recipe.of for recipe in study.models.values() if set(recipe.of) <= bases.keys()]
    if not (len(cohort) and parts and all(parts)):
        return np.ones(len(cohort), bool)
    taken = {n: ~np.isnan(bases[n].score(cohort.inputs, cohort.columns)) for n in chain(*parts)}
    return np.any([np.all([taken[name] for name in names], axis=0) for names in parts], axis=0)


def _report_origin(
    results: Results, rows_by_batch: dict[str, int], batches: list[Batch], columns: list[str]
) -> None:
    """The batches behind the cohort, and the values that their mappings only assume."""
    results.add_columns("batches", source_batch_id=rows_by_batch, n=rows_by_batch.values())
    assumed = {(Path(b.file).name, *constant) for b in batches for constant in b.constants.items()}
    for file, column, value in sorted(assumed):
        if column in columns:
            summary = f"A file does not record {column}: its mapping assumes {value} for everyone."
            results.note("assumption", summary, "The file is {file}.", file=file)
