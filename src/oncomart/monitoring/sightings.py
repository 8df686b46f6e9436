"""When each of a study's records was first seen, and each time that its inputs changed.

A mart names only the last file that touched a record, and a full export touches them all. A
sighting names the delivery that brought the record or its new inputs, so increments and full
exports leave the same history.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from oncomart import database
from oncomart.contracts.contract import load_contracts
from oncomart.files import fingerprint
from oncomart.intake.batch_log import Batch
from oncomart.monitoring.deliveries import Deliveries, is_among, sequences_of
from oncomart.scoring.draft import Derived, Draft, extended, unseen_rows
from oncomart.scoring.first_scores import same_record
from oncomart.studies.study_file import Study
from oncomart.tables import Table, identifier, read_parquet

PREFIX = "seen/"
INPUT = "input."  # starts the name of each input's column
_RECORD = "record_id, record_qualifier, patient_id"


def extend_sightings(
    draft: Draft,
    study: Study,
    inputs: Sequence[str],
    deliveries: Deliveries,
    before_training: Collection[int],
) -> Table:
    """Rows of a record, its `sequence`, the `night` of the sighting counted from 1, whether it
    was a `change`, and its inputs. Those of a withdrawn delivery stay, as it may be restored."""
    name = _name(study)
    own, mart = next(iter(study.tables_read(draft.tables).items()))
    stamp = fingerprint(inputs, study.include, deliveries.withdrawn, mart.columns)
    known = draft.before.get(name, Derived(table=Table()))
    unread = unseen_rows(known.source, mart) if known.stamp == stamp else mart
    seen = known.table
    covered = set(known.deliveries if known.stamp == stamp else ())
    arrived = [batch for place, batch in deliveries.accepted.items() if place not in covered]
    if unread.parts:
        from oncomart.studies.cohort.study_records import all_hold, open_records

        with open_records(draft.workspace, study, {**draft.tables, own: unread}) as records:
            values = [f"{identifier(each)} as {identifier(INPUT + each)}" for each in inputs]
            line = "source_line" if records.has("source_line") else "null::bigint"
            record, qualifier = records.key
            now = f"""(
                select {record} as record_id, {qualifier} as record_qualifier,
                    {records.text(study.patient)} as patient_id, source_batch_id,
                    {line} as source_line, ({records.is_positive}) is null as pending,
                    {", ".join(values)}
                from {records.source}
                where {all_hold(study.include)})"""
            in_study = replace(draft, connection=records.connection)
            seen = _with_inputs_of(in_study, seen, now)
            found = _new_and_changed(in_study, seen, now, deliveries)
            origins = _first_deliveries(draft, inputs, arrived, before_training)
            seen = extended(in_study, seen, _placed(in_study, seen, found, origins))
    draft.after[name] = Derived(
        table=seen, source=mart, stamp=stamp, deliveries=tuple(deliveries.accepted)
    )
    return seen


def carry(draft: Draft, study: Study) -> None:
    """Keep the history through a night on which the study cannot be scored."""
    if known := draft.before.get(_name(study)):
        draft.after[_name(study)] = known


def _name(study: Study) -> str:
    return f"{PREFIX}{study.name}/{fingerprint(study.table, study.key)}"


def latest(draft: Draft, seen: Table, where: str) -> str:
    """A `from` item of each record's last sighting among those that meet a condition."""
    return f"""(
        select earlier.* from (from {draft.rows(seen)} where {where}) as earlier
        anti join (from {draft.rows(seen)} where night > 1 and {where}) as later
            on {same_record("earlier", "later")} and later.night > earlier.night)"""


def input_columns(seen: Table) -> dict[str, str]:
    return {name: kind for name, kind in seen.columns if name.startswith(INPUT)}


def _with_inputs_of(draft: Draft, seen: Table, now: str) -> Table:
    """An input that an earlier model did not read is taken as it stands today."""
    columns = database.columns_of(draft.connection, f"from {now}")
    wanted = {name: kind for name, kind in columns.items() if name.startswith(INPUT)}
    kept = input_columns(seen)
    if not seen.parts:
        own = dict.fromkeys(_RECORD.split(", "), "VARCHAR")
        own |= {"sequence": "BIGINT", "night": "INTEGER", "change": "BOOLEAN"}
        return Table(columns=tuple((own | wanted).items()))
    if kept == wanted:
        return seen
    values = [
        f"{'seen' if kept.get(name) == kind else 'now'}.{identifier(name)}"
        for name, kind in wanted.items()
    ]
    return draft.write(f"""
        select seen.record_id, seen.record_qualifier, seen.patient_id, sequence, night, change,
            {", ".join(values)}
        from {draft.rows(seen)} as seen left join {now} as now on {same_record("seen", "now")}""")


def _new_and_changed(draft: Draft, seen: Table, now: str, deliveries: Deliveries) -> str:
    """A blank that is filled along with the outcome is no change: only examined patients have
    such values, and they are no fair sample."""
    differs = " or ".join(
        f"(now.{name} is distinct from seen.{name} and (pending or seen.{name} is not null))"
        for name in map(identifier, input_columns(seen))
    )
    last = latest(draft, seen, f"not {is_among('sequence', deliveries.withdrawn)}")
    return f"""
        select now.*, batch.sequence, seen.night is not null as change
        from {now} as now
        left join {sequences_of(deliveries.batches)} as batch using (source_batch_id)
        left join {last} as seen on {same_record("now", "seen")}
        where seen.night is null or {differs}"""


def _first_deliveries(
    draft: Draft, inputs: Sequence[str], arrived: Sequence[Batch], before_training: Collection[int]
) -> list[str]:
    """For each source that sent several files, a query that takes a row of `found`, through its
    raw row's key, to the first file that held that key and any input."""
    sources = {batch.source for batch in arrived if batch.sequence not in before_training}
    sources = {name for name in sources if sum(b.source == name for b in arrived) > 1}
    contracts = load_contracts(draft.workspace) if sources else {}
    queries = []
    for source in sorted(sources & contracts.keys()):
        own = [batch for batch in arrived if batch.source == source and batch.parts]
        stored = {column for batch in own for column in batch.columns}
        key = ", ".join(identifier(name) for name in contracts[source].key if name in stored)
        if len(own) < 2 or not key:
            continue
        bare = [b.sequence for b in own if stored & {*inputs} and not {*b.columns} & {*inputs}]
        raw = read_parquet(draft.workspace.root / part for batch in own for part in batch.parts)
        keys = f"""(
            select _batch_id as source_batch_id, _line as source_line, row({key}) as key
            from {raw})"""
        queries.append(f"""
            select own.source_batch_id, own.source_line, min(batch.sequence) as sequence
            from (
                from {keys} semi join (from found where not change)
                using (source_batch_id, source_line)
            ) as own
            join {keys} as any_row using (key)
            join {sequences_of(own)} as batch on batch.source_batch_id = any_row.source_batch_id
            where not {is_among("batch.sequence", bare)}
            group by all""")
    return queries


def _placed(draft: Draft, seen: Table, found: str, origins: Sequence[str]) -> str:
    [(night,)] = draft.fetch(f"select coalesce(max(night), 0) + 1 from {draft.rows(seen)}")
    sequence, joined = "found.sequence", ""
    if origins:
        sequence = "coalesce(origin.sequence, found.sequence)"
        joined = f"""left join ({" union all ".join(origins)}) as origin
            using (source_batch_id, source_line)"""
    return f"""
        with found as {"" if origins else "not"} materialized ({found})
        select {_RECORD}, {sequence} as sequence, {night} as night, change,
            {", ".join(map(identifier, input_columns(seen)))}
        from found {joined}"""
