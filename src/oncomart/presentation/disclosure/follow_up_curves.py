"""Protecting curves of risk over time, each of whose steps may be one patient."""

from collections.abc import Callable
from itertools import accumulate, pairwise

import numpy as np

from oncomart.presentation.disclosure.small_cells import Ledger, Policy, uncounted
from oncomart.presentation.numbers import tabled_times
from oncomart.presentation.rows import Rows
from oncomart.studies.results.result_tables import ALL


def protect_curves(rows: Rows, policy: Policy, admit_cut: Callable[[float, float], bool]) -> Rows:
    """One model's risk groups. Their edges cut its ranking as thresholds do, so `admit_cut` is
    asked about the cases and the others above each. Their sum would undo this, and is left out."""
    groups = rows.by("risk_group")
    if len(groups) > 1:
        groups.pop(ALL, None)
    names = sorted(groups, reverse=True)
    secret = {name for name in names if policy.is_lone(*groups[name])}
    above = np.zeros(2)
    for upper, lower in pairwise(names):
        n, risk = groups[upper][0]["at_risk"], groups[upper][-1]["risk"] or 0
        above += (round(n * risk), n - round(n * risk))
        if not admit_cut(*above):
            secret |= {upper, lower}
    sizes, ends = {}, {}
    for name, own in groups.items():
        n, events, left = own[0]["at_risk"], own.total("events"), own[-1]["at_risk"]
        sizes[name], ends[name] = (events, n - events), (n - events - left, left)
    shown = policy.shown(sizes, np.sum(list(sizes.values()), axis=0), secret=secret)
    whole = np.sum(list(ends.values()), axis=0)
    to_the_end = policy.shown(ends, whole, secret=groups.keys() - shown)
    return Rows(row for name in shown for row in _thinned(groups[name], policy, name in to_the_end))


def _thinned(rows: Rows, policy: Policy, counts_the_end: bool) -> Rows:
    """Times with none or many events between them. The number at risk stays only where none or
    many left for other reasons too."""
    n, events = rows[0]["at_risk"], list(accumulate(row["events"] for row in rows))
    with_event, without = Ledger(policy, [events[-1]]), Ledger(policy, [n - events[-1]])
    tabled, last, kept = tabled_times(rows.distinct("time")), len(rows) - 1, {}
    for at in sorted(range(len(rows)), key=lambda at: (at != last, rows[at]["time"] not in tabled)):
        row = rows[at]
        if with_event.admit([events[at]]):
            is_counted = row["time"] in tabled and (at != last or counts_the_end)
            is_counted = is_counted and without.admit([n - events[at] - row["at_risk"]])
            shown = ["risk", "risk_low", "risk_high", *["at_risk"] * is_counted]
            kept[at] = uncounted("survival_curves", row, but=shown)
    return Rows(kept[at] for at in sorted(kept))
