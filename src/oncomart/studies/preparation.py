"""Gathering what a training run works on: the cohort, its origin, and the models it builds on."""

import hashlib
from dataclasses import asdict, dataclass
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np

from oncomart.contracts.contract import load_contracts
from oncomart.errors import InputError
from oncomart.files import fingerprint
from oncomart.intake.log import Batch, read_log
from oncomart.learn.card import Input
from oncomart.learn.combined import Base
from oncomart.learn.published import equation_files, load_equation
from oncomart.learn.runtime import StoredModel
from oncomart.stats.types import NotEstimable
from oncomart.studies import marker_rules, registry
from oncomart.studies.assembly import assemble, split_by_kind
from oncomart.studies.candidates import find_bases
from oncomart.studies.cohort import Cohort
from oncomart.studies.patterns_query import Remaining, TrainingRows
from oncomart.studies.results import Results
from oncomart.studies.spec import Study
from oncomart.workspace import Workspace


@dataclass(frozen=True)
class Prepared:
    cohort: Cohort
    wide_inputs: dict[str, Input]  # before the predictors' own exclusions
    bases: dict[str, Base]
    champion: Base | None
    outcome_columns: list[str]  # by the contracts of the cohort's sources
    synthetic: bool
    temporal_from: date | None
    digest: str


def prepare(workspace: Workspace, training: TrainingRows, results: Results) -> Prepared:
    """Reports attrition and origin, and raises `NotEstimable` if no cohort is left."""
    records, study = training.records, training.records.study
    wanted = [*study.definitions(), *study.describe]
    wanted += marker_rules.COLUMNS if study.screening else ()
    split_by_kind(records, wanted)  # a misspelt column is an error even before there are rows
    _report_attrition(results, training.attrition())

    equations = {n: load_equation(path) for n, path in equation_files(workspace.published).items()}
    bases = find_bases(records, equations, partial(_stored_model, workspace))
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
    _report_attrition(results, exclusions)
    for name, n in zip(study.classes, cohort.counts.sum(axis=0), strict=True):
        if not n:
            raise NotEstimable(f"no record has the outcome {name}")

    content = hashlib.sha256(cohort.counts.tobytes())
    for name in study.definitions():
        content.update(np.nan_to_num(cohort.columns[name], nan=-1e300).tobytes())
    for base in bases.values():
        content.update(base.model.content)
    return Prepared(
        cohort=cohort,
        wide_inputs=wide_inputs,
        bases=bases,
        champion=champion,
        outcome_columns=[n for each in own for n, c in each.columns.items() if c.outcome],
        synthetic=workspace.settings.synthetic or any(batch.synthetic for batch in batches),
        temporal_from=patterns.temporal_from,
        digest=fingerprint(content.hexdigest(), rows_by_batch),
    )


def _champion(workspace: Workspace, study: Study) -> tuple[Base | None, Path | None]:
    """The live model and its training list, if it predicts the same outcome."""
    live = registry.live(workspace, study.name)
    if not live:
        return None, None
    if registry.read_version(workspace, study.name, live.version).outcome != study.predicts:
        return None, None
    model = registry.open_model(workspace, study.name)
    seen = registry.folder_of(workspace, study.name, live.version) / registry.TRAINED_ON
    return Base(model, model.card.classes[1:]), seen


def _stored_model(workspace: Workspace, name: str) -> StoredModel | None:
    try:
        return registry.open_model(workspace, *name.split("/", 1))
    except InputError:
        return None


def _report_attrition(results: Results, steps: list[Remaining]) -> None:
    table = results.rows["attrition"]
    for step in steps:
        results.add("attrition", step=len(table), **asdict(step))
    if not table[0]["n"]:
        raise NotEstimable("there are no records yet")
    for step in steps:
        if not step.n:
            raise NotEstimable(f"no record is left after the step “{step.label}”")


def _report_origin(
    results: Results, rows_by_batch: dict[str, int], batches: list[Batch], columns: list[str]
) -> None:
    """The batches behind the cohort, and the values that their mappings only assume."""
    for batch_id, n in rows_by_batch.items():
        results.add("batches", source_batch_id=batch_id, n=n)
    assumed = {(Path(b.file).name, *constant) for b in batches for constant in b.constants.items()}
    for file, column, value in sorted(assumed):
        if column in columns:
            message = f"{file} does not record {column}: its mapping assumes {value} for everyone."
            results.note("assumption", message)
