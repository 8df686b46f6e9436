"""Who is waiting: each undiagnosed patient's latest pending record, most urgent first."""

from datetime import date

from oncomart.scoring.draft import Draft, typed
from oncomart.scoring.score_tables import CURRENT
from oncomart.tables import OPEN, PRIVATE, Fields, Table, TableSchema


def _as_scored(names: str) -> Fields:
    return {name: CURRENT.fields[name] for name in names.split()}


WORKLIST = TableSchema(
    "Each waiting patient, with the score of the record that stands for them",
    **_as_scored("study"),
    rank=PRIVATE.whole("1 is the most urgent"),
    **_as_scored("patient_id record_id record_qualifier record_date site"),
    **_as_scored("probability threshold flagged"),
    newly_above=PRIVATE.flag("Flagged now, and not before the scores last changed"),
    above_since=PRIVATE.of("DATE", "The as-of date on which the patient was first flagged"),
    **_as_scored("rule_positive reason_not_scored imputed model model_version model_status"),
    **_as_scored("source_batch_id source_line"),
    synthetic=OPEN.flag("The patient is invented"),
)
PREFIX = "worklist/"

# A record without a patient id stands for a patient of its own.
PERSON = """
    coalesce('patient ' || patient_id, concat_ws(chr(0), 'record', record_id, record_qualifier))
"""
_URGENCY = """
    probability is null and coalesce(rule_positive, false) desc,
    probability desc nulls last, record_id, record_qualifier
"""


def latest_first(rows: str, as_of: date) -> str:
    """`rows`, each with its `place` among its patient's. The worklist and the patient's page both
    go by this. A record with no date, or one in the future, may or may not be the latest, so it
    stays in the running, and of those in the running the most urgent comes first."""
    day = f"case when record_date <= date '{as_of}' then record_date end"
    return f"""(
        select *, row_number() over (
            partition by {PERSON} order by coalesce({day}, latest_day) desc, {_URGENCY}
        ) as place
        from (select *, max({day}) over (partition by {PERSON}) as latest_day from {rows})
    )"""


def waiting(scores: str, as_of: date, days: int) -> str:
    """The latest pending record of each patient who has no diagnosis by `as_of`."""
    pending = f"""(
        select * from (select *, {PERSON} as person from {scores})
        anti join (
            select {PERSON} as person from {scores}
            where diagnosed and coalesce(record_date <= date '{as_of}', true)
        ) using (person)
        where outcome is null and diagnosed is not true
            and coalesce(date '{as_of}' - record_date <= {days}, true)
    )"""
    return f"(select * from {latest_first(pending, as_of)} where place = 1)"


def worklist(draft: Draft, study: str, scores: Table, *, days: int, synthetic: bool) -> Table:
    name = PREFIX + study
    known = draft.before.get(name)
    earlier = known.table if known else Table(columns=WORKLIST.columns)
    # Being new lasts until the scores change again, however many idle nights pass.
    same_scores = known is not None and known.source == scores
    query = f"""
        with earlier as (
            select {PERSON} as person, above_since as was_above_since, newly_above as was_new
            from {draft.rows(earlier)} where flagged
        )
        select {typed(WORKLIST.columns)} from (
            select *,
                row_number() over (order by {_URGENCY}) as rank,
                coalesce(flagged, false) and (was_new is null or was_new and {same_scores})
                    as newly_above,
                case when flagged then coalesce(was_above_since, date '{draft.as_of}') end
                    as above_since,
                {synthetic} as synthetic
            from {waiting(draft.rows(scores), draft.as_of, days)} left join earlier using (person)
        )
        order by rank
    """
    table = draft.derive(name, [scores, draft.as_of, days, synthetic], lambda: draft.write(query))
    draft.after[name] = draft.after[name].model_copy(update={"source": scores})
    return table
