"""Who is waiting: each undiagnosed patient's latest pending record, most urgent first."""

from oncomart.scoring.draft import Draft, typed
from oncomart.tables import Table

COLUMNS = (
    ("study", "VARCHAR"),
    ("rank", "BIGINT"),
    ("patient_id", "VARCHAR"),
    ("record_id", "VARCHAR"),
    ("record_qualifier", "VARCHAR"),
    ("record_date", "DATE"),
    ("site", "VARCHAR"),
    ("probability", "DOUBLE"),
    ("threshold", "DOUBLE"),
    ("flagged", "BOOLEAN"),
    ("newly_above", "BOOLEAN"),
    ("above_since", "DATE"),
    ("rule_positive", "BOOLEAN"),
    ("reason_not_scored", "VARCHAR"),
    ("imputed", "VARCHAR"),
    ("model", "VARCHAR"),
    ("model_version", "VARCHAR"),
    ("model_status", "VARCHAR"),
    ("source_batch_id", "VARCHAR"),
    ("source_line", "BIGINT"),
    ("synthetic", "BOOLEAN"),
)
PREFIX = "worklist/"

# A record without a patient id stands for a patient of its own.
_PERSON = "coalesce('patient ' || patient_id, 'record ' || record_id)"
_URGENCY = """
    probability is null and coalesce(rule_positive, false) desc,
    probability desc nulls last, record_id, record_qualifier
"""


def worklist(draft: Draft, study: str, scores: Table, *, days: int, synthetic: bool) -> Table:
    name = PREFIX + study
    known = draft.before.get(name)
    earlier = known.table if known else Table(columns=COLUMNS)
    # Being new lasts until the scores change again, however many idle nights pass.
    same_scores = known is not None and known.source == scores
    query = f"""
        with scores as not materialized (select *, {_PERSON} as person from {draft.rows(scores)}),
        earlier as (
            select {_PERSON} as person, above_since as was_above_since, newly_above as was_new
            from {draft.rows(earlier)} where flagged
        ),
        pending as (
            select * from scores
            anti join (select person from scores where diagnosed) using (person)
            where outcome is null and coalesce(date '{draft.as_of}' - record_date <= {days}, true)
            -- An undated record may be the latest, so it stays in the running.
            qualify record_date is null or record_date = max(record_date) over (partition by person)
        ),
        latest as (
            select * from pending
            qualify row_number() over (partition by person order by {_URGENCY}) = 1
        )
        select {typed(COLUMNS)} from (
            select *,
                row_number() over (order by {_URGENCY}) as rank,
                coalesce(flagged, false) and (was_new is null or was_new and {same_scores})
                    as newly_above,
                case when flagged then coalesce(was_above_since, date '{draft.as_of}') end
                    as above_since,
                {synthetic} as synthetic
            from latest left join earlier using (person)
        )
        order by rank
    """
    table = draft.derive(name, [scores, draft.as_of, days, synthetic], lambda: draft.write(query))
    draft.after[name] = draft.after[name].model_copy(update={"source": scores})
    return table
