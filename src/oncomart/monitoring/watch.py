"""One study's monitoring tables."""

from collections.abc import Iterator, Sequence
from typing import Any

from oncomart.errors import InputError
from oncomart.intake.batch_log import Batch
from oncomart.monitoring import alerts, judged_scores, sightings
from oncomart.monitoring.deliveries import Deliveries
from oncomart.monitoring.drift import drift
from oncomart.monitoring.live_performance import performance
from oncomart.monitoring.monitoring_tables import ALERTS, DRIFT, MONITORING_TABLES
from oncomart.scoring.draft import Draft
from oncomart.scoring.score_tables import IN_COHORT
from oncomart.studies.registry import model_versions
from oncomart.studies.registry.model_versions import Live, Version
from oncomart.studies.study_file import Study
from oncomart.tables import Table, literal

# Tables of a release's progress that hold patients, and that no rebuild could restore.
HISTORY = (sightings.PREFIX, judged_scores.PREFIX)


def watch(
    draft: Draft,
    study: Study,
    scores: Table,
    first: Table,
    batches: Sequence[Batch],
    failure: str | None,
) -> dict[str, Table]:
    """`study` is the definition that gave `scores`, and `failure` why it gave none, if so."""
    workspace, deliveries = draft.workspace, Deliveries(batches)
    live = model_versions.live(workspace, study.name)
    version = live and model_versions.read_version(workspace, study.name, live.version)
    seen, drifted = Table(), Table(columns=DRIFT.columns)
    sightings.carry(draft, study)
    if live and version and scores.parts and (inputs := _inputs(draft, study, live)):
        try:
            earlier = set(version.deliveries)
            seen = sightings.extend_sightings(draft, study, inputs, deliveries, earlier)
            drifted = drift(draft, study.name, live, seen, scores, deliveries, earlier)
        except InputError as error:
            failure = str(error)
    judged = judged_scores.judged_scores(draft, study, scores, first, seen, deliveries)
    fared = performance(draft, study, scores, first, judged)

    found: list[dict[str, Any]] = []
    if failure:
        message = f"Its scores or their monitoring are missing from this release. {failure}"
        found.append({"kind": "failure", "message": message})
    if live and version:
        for message in _about_training(draft, study, live, version, scores, batches):
            found.append({"kind": "training_data", "message": message})
        found += alerts.performance_alerts(draft, fared, live, version.models[live.model].auc)
        found += alerts.drift_alerts(draft, drifted, deliveries)
    found = [{"study": study.name, "summary": each["message"]} | each for each in found]
    raised = draft.derive(
        f"alerts/{study.name}",
        found,
        lambda: draft.write_records(ALERTS.columns, found),
    )
    return dict(zip(MONITORING_TABLES, (fared, drifted, raised), strict=True))


def _inputs(draft: Draft, study: Study, live: Live) -> list[str]:
    """The live model's inputs that its table has. None, if the table does not name batches."""
    mart = next(iter(study.tables_read(draft.tables).values()))
    columns = {name.lower() for name, _ in mart.columns}
    names = _recorded(draft, study, "name", "inputs", f"model = {literal(live.model)}")
    return sorted(n for n in names if n.lower() in columns and "source_batch_id" in columns)


def _about_training(
    draft: Draft,
    study: Study,
    live: Live,
    version: Version,
    scores: Table,
    batches: Sequence[Batch],
) -> Iterator[str]:
    gone = {batch.batch_id for batch in batches if batch.status == "withdrawn"}
    if gone and gone.intersection(_recorded(draft, study, "source_batch_id", "batches")):
        yield alerts.TRAINED_ON_WITHDRAWN
    if version.models[live.model].failed_checks:
        [(known,)] = draft.fetch(
            f"select count(outcome) from {draft.rows(scores)} where {IN_COHORT}"
        )
        if known >= 2 * version.n:
            yield alerts.OUTGROWN


def _recorded(
    draft: Draft, study: Study, column: str, table: str, where: str = "true"
) -> list[str]:
    rows = draft.rows(draft.tables[f"live_results.{table}"])
    chosen = f"study = {literal(study.name)} and {where}"
    return [value for (value,) in draft.fetch(f"select {column} from {rows} where {chosen}")]
