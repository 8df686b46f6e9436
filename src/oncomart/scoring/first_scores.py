"""The first score that each record was given while its outcome was pending.

A later model may have been trained on the record, so only this score tests a model fairly.
"""

from oncomart.scoring.draft import Derived, Draft, extended, stacked, unseen_rows
from oncomart.scoring.score_tables import FIRST
from oncomart.tables import Table, literal

COLUMNS = FIRST.columns
PREFIX = "first/"


def same_record(left: str, right: str) -> str:
    return (
        f"{left}.record_id = {right}.record_id "
        f"and {left}.record_qualifier is not distinct from {right}.record_qualifier"
    )


def extend_first_scores(draft: Draft, study: str, scores: Table) -> Table:
    """The study's first scores, after reading only the parts of `scores` that are new."""
    known = draft.before.get(PREFIX + study, Derived(table=Table(columns=COLUMNS)))
    first = stacked(COLUMNS, [known.table])
    unseen = unseen_rows(known.source, scores)
    if unseen.parts:
        first = extended(draft, first, pending_scores(draft, unseen, unless_in=draft.rows(first)))
    draft.after[PREFIX + study] = Derived(table=first, source=scores)
    return first


def pending_scores(draft: Draft, scores: Table, *, unless_in: str) -> str:
    return f"""
        select scored.*, {literal(draft.release_id)} as release, date '{draft.as_of}' as scored_on
        from {draft.rows(scores)} as scored
        anti join {unless_in} as given on {same_record("scored", "given")}
        where scored.outcome is null and scored.probability is not null"""


def all_first_scores(draft: Draft) -> Table:
    """History outlives its study: that of a removed or failing one is carried along."""
    for name, known in draft.before.items():
        if name.startswith(PREFIX):
            draft.after.setdefault(name, known)
    names = sorted(name for name in draft.after if name.startswith(PREFIX))
    return stacked(COLUMNS, [draft.after[name].table for name in names])
