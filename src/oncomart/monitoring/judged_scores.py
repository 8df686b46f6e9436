"""Which first scores may judge the model that gave them.

Not one that came from a withdrawn delivery, is of a row that the model learned from, or is the
risk of an outcome that the study no longer has. `scores.first` keeps them all, since somebody may
have acted on them.
"""

from oncomart.files import read_json
from oncomart.monitoring.deliveries import Deliveries, is_among, sequences_of
from oncomart.scoring.draft import Derived, Draft, extended, stacked, unseen_rows
from oncomart.scoring.first_scores import COLUMNS, pending_scores, same_record
from oncomart.studies.registry.model_versions import RECORD, TRAINED_ON, folder_of
from oncomart.studies.study_file import Study
from oncomart.tables import Table, literal, read_parquet

PREFIX = "again/"  # the next score of each record whose first one came from a withdrawn delivery


def judged_scores(
    draft: Draft,
    study: Study,
    scores: Table,
    first: Table,
    seen: Table,
    deliveries: Deliveries,
) -> str:
    """A `from` item with a score for each record at most."""
    known = draft.before.get(PREFIX + study.name, Derived(table=Table(columns=COLUMNS)))
    again = known.table

    def standing() -> str:
        return _standing(draft, stacked(COLUMNS, [first, again]), seen, deliveries)

    unseen = unseen_rows(known.source, scores)
    if unseen.parts and len(deliveries.accepted) < len(deliveries.batches):
        again = extended(draft, again, pending_scores(draft, unseen, unless_in=standing()))
    draft.after[PREFIX + study.name] = Derived(table=again, source=scores)

    rows = standing()
    lists, of_other_outcomes = [], []
    scored_by = draft.fetch(f"select distinct model_version from {rows}") if first.parts else []
    for (version,) in scored_by:
        folder = folder_of(draft.workspace, study.name, version)
        if read_json(folder / RECORD, {}).get("outcome") != study.predicts:
            of_other_outcomes.append(literal(version))
        elif (folder / TRAINED_ON).exists():
            learned = read_parquet([folder / TRAINED_ON])
            lists.append(f"select {literal(version)} as version, * from {learned}")
    if of_other_outcomes:
        rows = f"(from {rows} where model_version not in ({', '.join(of_other_outcomes)}))"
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
