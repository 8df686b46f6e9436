"""Which first scores may judge the model that gave them.

Not one that came from a withdrawn delivery, nor one for a row that the model learned from.
`scores.first` keeps both, since somebody may have acted on them.
"""

from oncomart.monitoring.deliveries import Deliveries, is_among, sequences_of
from oncomart.scoring.draft import Derived, Draft, extended, stacked, unseen_rows
from oncomart.scoring.first_scores import COLUMNS, pending_scores, same_record
from oncomart.studies.registry.model_versions import TRAINED_ON, folder_of
from oncomart.tables import Table, literal, read_parquet

PREFIX = "again/"  # the next score of each record whose first one came from a withdrawn delivery


def judged_scores(
    draft: Draft,
    study: str,
    scores: Table,
    first: Table,
    seen: Table,
    deliveries: Deliveries,
) -> str:
    """A `from` item with a score for each record at most."""
    known = draft.before.get(PREFIX + study, Derived(table=Table(columns=COLUMNS)))
    again = known.table

    def standing() -> str:
        return _standing(draft, stacked(COLUMNS, [first, again]), seen, deliveries)

    unseen = unseen_rows(known.source, scores)
    if unseen.parts and len(deliveries.accepted) < len(deliveries.batches):
        again = extended(draft, again, pending_scores(draft, unseen, unless_in=standing()))
    draft.after[PREFIX + study] = Derived(table=again, source=scores)

    rows = standing()
    versions = draft.fetch(f"select distinct model_version from {rows}") if first.parts else []
    lists = [
        f"select {literal(version)} as version, * from {read_parquet([path])}"
        for (version,) in versions
        if (path := folder_of(draft.workspace, study, version) / TRAINED_ON).exists()
    ]
    if lists:
        record = "concat_ws(':', given.record_id, given.record_qualifier)"
        lists.append("select null::varchar as record")  # a list may name patients alone
        rows = f"""(
            select given.* from {rows} as given
            anti join ({" union all by name ".join(lists)}) as learned
                on learned.version = given.model_version
                and learned.unit = coalesce(given.patient_id, given.record_id)
                and coalesce(learned.record = {record}, true))"""
    if not again.parts:
        return rows
    return f"""(
        from {rows} qualify row_number() over (
            partition by record_id, record_qualifier order by release) = 1)"""


def _standing(draft: Draft, given: Table, seen: Table, deliveries: Deliveries) -> str:
    """A delivery that was read again still stands, but for the records whose inputs changed."""
    rows = f"""(
        select given.*, batch.sequence from {draft.rows(given)} as given
        left join {sequences_of(deliveries.batches)} as batch using (source_batch_id)
        where not {is_among("batch.sequence", deliveries.withdrawn)})"""
    read_again = [
        literal(batch.batch_id)
        for batch in deliveries.batches
        if batch.status == "withdrawn" and batch.sequence in deliveries.accepted
    ]
    if not (read_again and seen.parts):
        return rows
    return f"""(
        select given.* from {rows} as given
        anti join (from {draft.rows(seen)} where change) as seen
            on {same_record("given", "seen")} and given.sequence = seen.sequence
            and given.source_batch_id in ({", ".join(read_again)}))"""
