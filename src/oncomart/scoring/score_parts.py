"""Writing one part of a study's scores: each distinct pattern is scored once, and joined back."""

import secrets
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from oncomart import database
from oncomart.files import UNFINISHED_SUFFIX
from oncomart.learn.onnx.runtime import StoredModel
from oncomart.progress import note, step
from oncomart.scoring.score_tables import CURRENT, OUTSIDE_COHORT
from oncomart.studies.cohort.study_records import (
    Records,
    all_hold,
    first_unmet,
    holds,
    input_values,
    open_records,
)
from oncomart.studies.registry import model_versions
from oncomart.studies.registry.model_versions import Live
from oncomart.studies.study_file import Study
from oncomart.tables import Part, Table, literal, read_parquet
from oncomart.workspace import Workspace

_PATTERNS_AT_ONCE = 200_000
NO_MODEL = "the study has no model that may score"


def write_part(
    workspace: Workspace,
    study: Study,
    marts: Mapping[str, Table],
    live: Live | None,
    *,
    replacing: bool,
) -> Part:
    """With `replacing`, the part also names the earlier scores that the mart's parts supersede."""
    stem = workspace.data / "scores" / study.name / secrets.token_hex(8)
    path, patterns = stem.with_suffix(".parquet"), stem.with_suffix(UNFINISHED_SUFFIX)
    path.parent.mkdir(parents=True, exist_ok=True)
    with step(f"{study.name}: scoring"), open_records(workspace, study, marts) as records:
        records.require_unique_key()
        for fault in records.outcome_faults():
            note(f"{study.name}: {fault} They count as pending.")
        try:
            model = model_versions.open_model(workspace, study.name) if live else None
            if model:
                _score_patterns(records, model, patterns)
            query = scores_query(records, live, model, read_parquet([patterns]))
            database.write_parquet(records.connection, query, path)
        finally:
            patterns.unlink(missing_ok=True)
        replaced = [workspace.root / p.replaces for p in records.table.parts if p.replaces]
        if not (replacing and replaced):
            return Part(path=workspace.relative(path))
        keys = ", ".join(f"{sql} as {name}" for name, sql in record_key(records).items())
        keys_path = stem.with_suffix(".replaces.parquet")
        database.write_parquet(
            records.connection, f"select {keys} from {read_parquet(replaced)}", keys_path
        )
    return Part(path=workspace.relative(path), replaces=workspace.relative(keys_path))


def record_key(records: Records) -> dict[str, str]:
    record, qualifier = records.key
    return {
        "study": literal(records.study.name),
        "record_id": record,
        "record_qualifier": qualifier,
    }


def patterns_query(records: Records, model: StoredModel) -> str:
    """The distinct inputs of the eligible rows."""
    inputs = ", ".join(_inputs(records, model))
    return f"select distinct {inputs} from {records.source} where {all_hold(records.study.include)}"


def has_cohort(workspace: Workspace, study: Study, marts: Mapping[str, Table]) -> bool:
    with open_records(workspace, study, marts) as records:
        anyone = f"select 1 from {records.source} where {all_hold(study.include)} limit 1"
        return bool(records.connection.execute(anyone).fetchall())


def score_patterns(model: StoredModel, patterns: pa.RecordBatch) -> pa.RecordBatch:
    inputs = zip(model.card.inputs, patterns.columns, strict=True)
    values = {item.name: input_values(item, column) for item, column in inputs}
    run = model.run(values, explained=False)
    found = {
        "probability": pa.array(run.probability, mask=np.isnan(run.probability)),
        "refusal": run.reasons.arrow(),
        "imputed": run.imputed.arrow(),
    }
    return pa.record_batch([*patterns.columns, *found.values()], [*patterns.schema.names, *found])


def scores_query(
    records: Records, live: Live | None, model: StoredModel | None, scored: str
) -> str:
    """Every eligible row, and the others that a worklist needs: those that today's rule picks
    out while they are pending, and those that show a diagnosis."""
    study = records.study
    traced = {n: n if records.has(n) else "null" for n in ("source_batch_id", "source_line")}
    own = {
        **record_key(records),
        "patient_id": records.text(study.patient),
        "rule_positive": f"({study.rule.where}\n)" if study.rule else "null",
        "outcome": records.is_positive,
        "diagnosed": holds(study.diagnosed or records.is_positive),
        "record_date": records.date,
        "site": records.text(study.site),
        **traced,
        **study.kind.follow_up(records),
    }
    selected = [f"{sql} as {name}" for name, sql in own.items()]
    selected.append(f"{first_unmet(each.where for each in study.include)} as unmet")
    left_out = [
        f"when unmet = {i} then {literal(OUTSIDE_COHORT + s.label)}"
        for i, s in enumerate(study.include)
    ]
    values = {name: f"r.{name}" for name in own} | dict.fromkeys(
        CURRENT.fields.keys() - own.keys(), "null"
    )
    values["flagged"], refusal, joined = "false", literal(NO_MODEL), ""
    if live and model:
        selected += _inputs(records, model)
        same = [f"r.k{i} is not distinct from s.k{i}" for i in range(len(model.card.inputs))]
        joined, refusal = f"left join {scored} as s on {' and '.join(same)}", "s.refusal"
        threshold = "null" if live.threshold is None else f"cast('{live.threshold!r}' as double)"
        values |= {
            "model": literal(live.model),
            "model_version": literal(live.version),
            "model_status": literal(live.status),
            "probability": "case when unmet is null then s.probability end",
            "imputed": "case when unmet is null then s.imputed end",
            "threshold": threshold,
        }
        if live.status == "promoted":
            values["flagged"] = holds(f"{values['probability']} >= {threshold}")
    values["reason_not_scored"] = (
        f"case {' '.join(left_out)} else {refusal} end" if left_out else refusal
    )
    needed = (
        "diagnosed or (outcome is null and cast(rule_positive as boolean))"
        if study.worklist_days
        else "false"
    )
    typed = [
        f"cast({values[name]} as {kind.replace('VARCHAR', 'string')}) as {name}"
        for name, kind in CURRENT.columns
    ]
    return (
        f"select {', '.join(typed)} from (select {', '.join(selected)} from {records.source}) as r "
        f"{joined} where unmet is null or {needed}"
    )


def _inputs(records: Records, model: StoredModel) -> list[str]:
    """An input that the model can do without may be absent from the table."""
    return [
        f"{records.value(item.name, as_text=item.kind == 'category')} as k{position}"
        if records.has(item.name) or item.if_missing != "unknown"
        else f"cast(null as {'string' if item.kind == 'category' else 'double'}) as k{position}"
        for position, item in enumerate(model.card.inputs)
    ]


def _score_patterns(records: Records, model: StoredModel, path: Path) -> None:
    """Through a file, since continuous predictors make as many patterns as rows."""
    batches = records.connection.sql(patterns_query(records, model)).to_arrow_reader(
        _PATTERNS_AT_ONCE
    )
    schema = score_patterns(model, pa.RecordBatch.from_pylist([], batches.schema)).schema
    with pq.ParquetWriter(
        path, schema, compression="none", use_dictionary=["refusal", "imputed"]
    ) as writer:
        for batch in batches:
            writer.write_batch(score_patterns(model, batch))
