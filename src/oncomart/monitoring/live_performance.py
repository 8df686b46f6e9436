"""How first scores fared against outcomes that have had time to come in.

Cancers are confirmed sooner than they are ruled out, so a record counts only once it is older
than its study's `maturity_days`, whether or not its outcome is known by then.
"""

from datetime import date
from typing import Any

from oncomart.monitoring.monitoring_tables import METRICS, PERFORMANCE
from oncomart.scoring.draft import Derived, Draft, appended_parts
from oncomart.scoring.first_scores import same_record
from oncomart.studies.study_file import Study
from oncomart.tables import Table, literal

RECENT_EVENTS = 100  # `recent` is the fewest latest days that expect this many
# A record that is first scored further into its follow-up than this share of the horizon is known
# to have lasted that long, and would make the model seem to overstate risk.
_LATE_ENTRY = 0.05


def performance(draft: Draft, study: Study, scores: Table, first: Table, judged: str) -> Table:
    """`judged` is a `from` item of the scores that count, for records that are in `first`."""
    if not (first.parts and scores.parts):
        return Table(columns=PERFORMANCE.columns)
    latest = _latest_scores(draft, study.name, scores, first)
    matured = f"""(
        select given.model, given.model_version, given.probability, latest.outcome,
            latest.followup_time, latest.followup_cause,
            coalesce(latest.record_date, given.scored_on) as day,
            coalesce(latest.patient_id, given.record_id) as person
        from {judged} as given
        join {draft.rows(latest)} as latest on {same_record("given", "latest")}
        where date '{draft.as_of}' - day >= {study.maturity_days}
            and coalesce(given.followup_time, 0) <= {_LATE_ENTRY * (study.outcome.horizon or 0)}
    )"""
    [content] = draft.fetch(f"select count(*), sum(hash(each)) from {matured} as each")
    return draft.derive(
        f"performance/{study.name}",
        content,
        lambda: draft.write_records(PERFORMANCE.columns, _periods(draft, study, matured)),
    )


def _latest_scores(draft: Draft, study: str, scores: Table, first: Table) -> Table:
    """Today's row of each record that has a first score. The last such table stands in for all
    the parts that it was made from."""
    name = f"outcomes/{study}"
    known = draft.before.get(name)
    added = appended_parts(known.source, scores) if known else None
    if known and added == ():
        draft.after[name] = known
        return known.table
    source = scores
    if known and added:
        source = scores.model_copy(update={"parts": (*known.table.parts, *added)})
    table = draft.write(f"""
        select scored.* from {draft.rows(source)} as scored
        semi join {draft.rows(first)} as given on {same_record("scored", "given")}""")
    draft.after[name] = Derived(table=table, source=scores)
    return table


def _periods(draft: Draft, study: Study, matured: str) -> list[dict[str, Any]]:
    import numpy as np

    records = []
    models = draft.fetch(f"select distinct model, model_version from {matured} order by all")
    for model, version in models:
        rows = draft.connection.execute(f"""
            select date_trunc('quarter', day)::date - date '0001-01-01' + 1 as quarter,
                day - date '0001-01-01' as day, probability,
                coalesce(followup_cause, outcome::bigint, -1) as cause, cause >= 0 as verified,
                coalesce(followup_time, 0) as time,
                outcome is not null and coalesce(followup_cause, 0) = 0 as waited_out,
                dense_rank() over (order by person) - 1 as cluster
            from {matured} where model = {literal(model)} and model_version = {literal(version)}
            order by all""").fetchnumpy()
        quarters, quarter = np.unique(rows["quarter"], return_inverse=True)
        expected = np.cumsum((rows["probability"] * rows["waited_out"])[::-1])
        since = rows["day"][::-1][np.count_nonzero(expected[:-1] < RECENT_EVENTS)]
        starts = [date.fromordinal(day) for day in quarters.tolist()]
        periods = [
            *((f"{s.year}-Q{s.month // 3 + 1}", s, quarter == q) for q, s in enumerate(starts)),
            ("recent", None, rows["day"] >= since),
            ("all", None, quarter >= 0),
        ]
        label = {"study": study.name, "model": model, "model_version": version}
        for period, start, chosen in periods:
            figures = _figures(study, {name: values[chosen] for name, values in rows.items()})
            records.append(label | {"period": period, "period_start": start} | figures)
    return records


def _figures(study: Study, rows: dict[str, Any]) -> dict[str, Any]:
    import numpy as np

    from oncomart.stats.types import NotEstimable

    read = ("probability", "time", "cause", "cluster")
    risk, time, cause, people = (rows[name][rows["verified"]] for name in read)
    figures: dict[str, Any] = {
        "matured": len(rows["verified"]),
        "verified": len(risk),
        "verified_share": float(rows["verified"].mean()),
        "events": int((cause == 1).sum()),
        "expected_events": float(risk.sum()),
    }
    if not len(risk):
        return {**figures, "reason": "no outcome was verified"}
    distinct, cluster = np.unique(people, return_inverse=True)
    repeats = cluster if len(distinct) < len(people) else None
    measures, reasons = study.kind.live_measures(risk, time, cause, repeats), []
    for metric in METRICS:
        try:
            found: Any = measures[metric]()
        except NotEstimable as reason:
            reasons.append(f"{metric}: {reason}")
        else:
            figures.update(zip((metric, f"{metric}_low", f"{metric}_high"), found, strict=True))
    return {**figures, "reason": "; ".join(reasons) or None}
