"""One study's monitoring tables."""

from collections.abc import Iterator, Sequence
from typing import Any

from oncomart.errors import InputError
from oncomart.intake.batch_log import Batch
from oncomart.monitoring import alerts, drift, live_performance
from oncomart.scoring.draft import Draft, stacked
from oncomart.studies.registry import model_versions
from oncomart.studies.study_file import Study
from oncomart.tables import Table, literal

MONITORING_COLUMNS = {
    "monitoring.performance": live_performance.COLUMNS,
    "monitoring.drift": drift.COLUMNS,
    "monitoring.alerts": alerts.COLUMNS,
}


def watch(
    draft: Draft,
    study: Study,
    scores: Table,
    first: Table,
    batches: Sequence[Batch],
    failure: str | None,
) -> dict[str, Table]:
    """`failure` is why the study could not be scored, if it could not."""
    live = model_versions.live(draft.workspace, study.name)
    fared = live_performance.performance(
        draft, study.name, scores, first, maturity_days=study.maturity_days
    )
    drifted = Table(columns=drift.COLUMNS)
    trained_on = _recorded(draft, study, "source_batch_id", "batches") if live else []
    withdrawn = any(b.status == "withdrawn" and b.batch_id in trained_on for b in batches)
    version = live and model_versions.read_version(draft.workspace, study.name, live.version)
    outgrown = False
    if live and version and version.models[live.model].failed_checks:
        [(known,)] = draft.fetch(f"select count(outcome) from {draft.rows(scores)}")
        outgrown = known >= 2 * version.n
    if live and scores.parts:
        try:
            drifted = _drift(draft, study, live, scores, batches, trained_on)
        except InputError as error:
            failure = str(error)

    def findings() -> Iterator[dict[str, Any]]:
        if failure:
            message = f"Its scores or their monitoring are missing from this release. {failure}"
            yield {"kind": "failure", "message": message}
        if withdrawn:
            yield {"kind": "training_data", "message": alerts.TRAINED_ON_WITHDRAWN}
        if outgrown:
            yield {"kind": "training_data", "message": alerts.OUTGROWN}
        if live and version and fared.parts:
            yield from alerts.performance_alerts(draft, fared, live, version.models[live.model].auc)
        if drifted.parts:
            yield from alerts.drift_alerts(draft, drifted)

    found = draft.derive(
        f"alerts/{study.name}",
        [fared, drifted, live, failure, withdrawn, outgrown],
        lambda: draft.write_records(
            alerts.COLUMNS, [{"study": study.name, **f} for f in findings()]
        ),
    )
    return dict(zip(MONITORING_COLUMNS, (fared, drifted, found), strict=True))


def _recorded(
    draft: Draft, study: Study, column: str, table: str, where: str = "true"
) -> list[str]:
    rows = draft.rows(draft.tables[f"live_results.{table}"])
    chosen = f"study = {literal(study.name)} and {where}"
    return [value for (value,) in draft.fetch(f"select {column} from {rows} where {chosen}")]


def _drift(
    draft: Draft,
    study: Study,
    live: model_versions.Live,
    scores: Table,
    batches: Sequence[Batch],
    trained_on: Sequence[str],
) -> Table:
    mart = next(iter(study.tables_read(draft.tables).values()))
    columns = {name.lower() for name, _ in mart.columns}
    if "source_batch_id" not in columns:
        return Table(columns=drift.COLUMNS)

    inputs = _recorded(draft, study, "name", "inputs", f"model = {literal(live.model)}")
    inputs = sorted(name for name in inputs if name.lower() in columns)
    model = f"{live.version}/{live.model}"
    watched = [drift.Watched("score", model, scores, ["probability"])]
    if inputs:
        watched.append(drift.Watched("input", model, mart, inputs, study))
    later = _later_batches(batches, trained_on, inputs)
    return stacked(
        drift.COLUMNS, [drift.drift(draft, study.name, each, trained_on, later) for each in watched]
    )


def _later_batches(
    batches: Sequence[Batch], trained_on: Sequence[str], inputs: Sequence[str]
) -> dict[str, int]:
    """The load order of the batches that came after training, less those that only add outcomes:
    their patients were picked for examination, so they always differ."""
    last = max((batch.sequence for batch in batches if batch.batch_id in trained_on), default=None)
    with_inputs = [batch for batch in batches if set(inputs) & set(batch.columns)]
    sources = {batch.source for batch in with_inputs}
    return {
        batch.batch_id: batch.sequence
        for batch in (*with_inputs, *(each for each in batches if each.source not in sources))
        if batch.status == "accepted" and last is not None and batch.sequence > last
    }
