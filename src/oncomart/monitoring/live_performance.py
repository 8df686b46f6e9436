"""How first scores fared against outcomes that have had time to come in.

Cancers are confirmed sooner than they are ruled out, so a record counts only once it is older
than its study's `maturity_days`, whether or not its outcome is known by then.
"""

from datetime import date
from typing import Any

from oncomart.monitoring.monitoring_tables import METRICS, PERFORMANCE
from oncomart.scoring.draft import Derived, Draft, appended_parts
from oncomart.scoring.first_scores import same_record
from oncomart.tables import Table, literal

RECENT_EVENTS = 100  # `recent` is the fewest latest days that expect this many


def performance(
    draft: Draft, study: str, scores: Table, first: Table, judged: str, *, maturity_days: int
) -> Table:
    """`judged` is a `from` item of the scores that count, for records that are in `first`."""
    if not (first.parts and scores.parts):
        return Table(columns=PERFORMANCE.columns)
    latest = _latest_scores(draft, study, scores, first)
    matured = f"""(
        select given.model, given.model_version, given.probability, latest.outcome,
            coalesce(latest.record_date, given.scored_on) as day,
            coalesce(latest.patient_id, given.record_id) as person
        from {judged} as given
        join {draft.rows(latest)} as latest on {same_record("given", "latest")}
        where date '{draft.as_of}' - day >= {maturity_days}
    )"""
    [content] = draft.fetch(f"select count(*), sum(hash(each)) from {matured} as each")
    return draft.derive(
        f"performance/{study}",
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


def _periods(draft: Draft, study: str, matured: str) -> list[dict[str, Any]]:
    import numpy as np

    records = []
    models = draft.fetch(f"select distinct model, model_version from {matured} order by all")
    for model, version in models:
        rows = draft.connection.execute(f"""
            select date_trunc('quarter', day)::date - date '0001-01-01' + 1 as quarter,
                day - date '0001-01-01' as day, probability, outcome is not null as verified,
                coalesce(outcome, false)::bigint as event,
                dense_rank() over (order by person) - 1 as cluster
            from {matured} where model = {literal(model)} and model_version = {literal(version)}
            order by all""").fetchnumpy()
        quarters, quarter = np.unique(rows["quarter"], return_inverse=True)
        expected = np.cumsum((rows["probability"] * rows["verified"])[::-1])
        since = rows["day"][::-1][np.count_nonzero(expected[:-1] < RECENT_EVENTS)]
        starts = [date.fromordinal(day) for day in quarters.tolist()]
        periods = [
            *((f"{s.year}-Q{s.month // 3 + 1}", s, quarter == q) for q, s in enumerate(starts)),
            ("recent", None, rows["day"] >= since),
            ("all", None, quarter >= 0),
        ]
        label = {"study": study, "model": model, "model_version": version}
        for period, start, chosen in periods:
            figures = _figures({name: values[chosen] for name, values in rows.items()})
            records.append(label | {"period": period, "period_start": start} | figures)
    return records


def _figures(rows: dict[str, Any]) -> dict[str, Any]:
    import numpy as np

    from oncomart.stats.calibration import calibration_slope, observed_over_expected
    from oncomart.stats.roc import auc_interval
    from oncomart.stats.types import NotEstimable

    risk, events, people = (rows[c][rows["verified"]] for c in ("probability", "event", "cluster"))
    figures: dict[str, Any] = {
        "matured": len(rows["verified"]),
        "verified": len(risk),
        "verified_share": float(rows["verified"].mean()),
        "events": int(events.sum()),
        "expected_events": float(risk.sum()),
    }
    if not len(risk):
        return {**figures, "reason": "no outcome was verified"}
    distinct, cluster = np.unique(people, return_inverse=True)
    repeats = cluster if len(distinct) < len(people) else None
    estimators = (auc_interval, observed_over_expected, calibration_slope)
    reasons = []
    for metric, estimate in zip(METRICS, estimators, strict=True):
        try:
            found = estimate(risk, events, 1 - events, cluster=repeats)
        except NotEstimable as reason:
            reasons.append(f"{metric}: {reason}")
        else:
            figures.update(zip((metric, f"{metric}_low", f"{metric}_high"), found, strict=True))
    return {**figures, "reason": "; ".join(reasons) or None}
