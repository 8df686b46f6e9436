"""Protecting what is told of each model, within the cuts that have already been shown."""

from itertools import pairwise

import numpy as np

from oncomart.presentation.disclosure.cuts import Cuts
from oncomart.presentation.disclosure.populations import Populations
from oncomart.presentation.disclosure.small_cells import size_of, uncounted
from oncomart.presentation.rows import Row, Rows, blanked, with_limits
from oncomart.stats.thresholds import proportion
from oncomart.studies.results.result_tables import ALL, CLINICAL_RULE, COMMON

_PEOPLE = ("cancers", "cancers_found")


def metrics(known: Populations) -> Rows:
    """A figure needs enough records behind it, and keeps its counts only if they are shown."""
    outcome, shown = known.exact.outcome_class, Rows()
    for row in known.exact.rows("metrics"):
        size, group = size_of(row), row["subgroup"]
        if known.policy.is_small(size) or known.policy.is_lone(row):
            continue
        if group in (ALL, COMMON):
            is_counted = size in known.counted
        elif group in known.groups and row["outcome_class"] == outcome:
            is_counted = size == known.sizes[group]
        else:
            continue
        shown.append(row if is_counted else uncounted("metrics", row))
    return shown


def calibration(known: Populations) -> Rows:
    """The fitted curve only: its groups would cut the ranking a second time."""
    views = {
        (row["model"], row["evaluation"], row["outcome_class"])
        for row in known.exact.rows("metrics", subgroup=ALL, metric="auc")
        if not known.policy.is_small(size_of(row))
    }
    curves = known.exact.rows("calibration", kind="curve")
    return Rows(r for r in curves if (r["model"], r["evaluation"], r["outcome_class"]) in views)


def add_point_risks(cuts: Cuts) -> None:
    """Neighbouring totals are merged. `points` to `points_high` is then a band."""
    bands = cuts.tables["point_risks"]
    for model, rows in cuts.exact.rows("point_risks").by("model").items():
        below = np.cumsum([(0, 0), *map(size_of, rows)], axis=0)
        size = (int(below[-1, 0]), int(below[-1, 1]))
        if cuts.policy.two_hospitals or not cuts.populations.admit(size):
            continue
        starts = [at for at in range(1, len(rows)) if cuts.admit(model, size, *(size - below[at]))]
        for start, end in pairwise([0, *starts, len(rows)]):
            bands.append(_merged(Rows(rows[start:end]), enriched=cuts.exact.study["enriched"]))


def _merged(rows: Rows, *, enriched: bool) -> Row:
    if len(rows) == 1:
        return rows[0]
    n, events = rows.total("n"), rows.total("events")
    band = blanked(rows[0], ("predicted", *with_limits("observed")))
    band |= {"n": n, "events": events, "points_high": rows[-1]["points"]}
    if not enriched:
        band |= zip(with_limits("observed"), proportion(events, n), strict=True)
    if rows[0]["predicted"] is not None:
        band["predicted"] = sum(row["predicted"] * row["n"] for row in rows) / n
    return band


def trees(known: Populations) -> Rows:
    """A leaf is a subgroup of several variables at once, so it has no counts. It says only whether
    the outcome is more common in it than overall."""
    outcome, shown = known.exact.outcome_class, Rows()
    for rows in known.exact.rows("trees").by("model").values():
        overall = None
        for own in rows.by("node").values():
            n = own.total("n")
            share = own.first(outcome_class=outcome).get("n", n - own[0]["n"]) / max(n, 1)
            overall = share if overall is None else overall
            is_told = n > known.policy.limit and own[0]["parent"] is not None
            shown.append(own[0] | {"n": None, "is_higher": share > overall if is_told else None})
    return shown


def add_screening(cuts: Cuts) -> None:
    """The rules of the first model, and the stages that they find."""
    rankings = {"model": cuts.first, "single_cutoff": CLINICAL_RULE}
    rules, stages = cuts.tables["screening"], cuts.tables["screening_stages"]
    for row in cuts.exact.rows("screening", model=cuts.first):
        size, ranking = size_of(row), rankings.get(row["rule"], f"rule {row['rule']}")
        if not (cuts.populations.admit(size) and cuts.admit(ranking, size, row["tp"], row["fp"])):
            rules.append(blanked(uncounted("screening", row), with_limits("lead_time_days")))
        elif (row["cancers"], row["cancers_found"]) != (size[0], row["tp"]):
            # People beside tests would tell how many people have two tests.
            few_found = cuts.policy.is_small(row["cancers_found"] or 0)
            rules.append(blanked(row, [*_PEOPLE, *with_limits("lead_time_days") * few_found]))
        else:
            rules.append(row)
            if ranking.startswith("rule") and not stages.where(rule=row["rule"]):
                stages += _stages(cuts, row)
    for pair in cuts.exact.rows("screening_pairs", model=cuts.first):
        a, b = (rules.first(setting=pair["setting"], rule=pair[r]) for r in ("rule_a", "rule_b"))
        is_safe = None not in (a["cancers"], b["cancers"]) and not cuts.policy.is_small(
            [
                *(pair["only_a"], a["cancers_found"] - pair["only_a"]),
                *(pair["only_b"], a["cancers"] - a["cancers_found"] - pair["only_b"]),
            ]
        )
        cuts.tables["screening_pairs"] += [pair if is_safe else uncounted("screening_pairs", pair)]


def _stages(cuts: Cuts, rule: Row) -> Rows:
    own = {name: rule[name] for name in ("model", "rule", "setting")}
    rows = cuts.exact.rows("screening_stages", **own)
    cells = {r["stage"]: (r["cancers_found"], r["cancers"] - r["cancers_found"]) for r in rows}
    is_same_cohort = size_of(rule) == cuts.populations.reference
    secret = cells.keys() - (cuts.shown_grades() if is_same_cohort else set())
    shown = cuts.policy.shown(cells, (rule["tp"], rule["fn"]), secret=secret)
    return Rows(row for row in rows if row["stage"] in shown)
