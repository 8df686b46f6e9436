"""A reader who adds, subtracts and bounds what is shown must learn no count from 1 to 10."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from oncomart.presentation.disclosure.activity import protect_activity
from oncomart.presentation.disclosure.small_cells import Ledger, Policy
from oncomart.presentation.disclosure.study_tables import policy_for, protect
from oncomart.presentation.findings import Findings
from oncomart.presentation.reading import Reading
from oncomart.presentation.rows import Rows, with_limits
from oncomart.presentation.snapshot import Snapshot
from oncomart.studies.results.result_tables import ALL, TABLES, sentence
from oncomart.tables import COUNT, ESTIMATE, PRIVATE, SHARE, TableSchema

TEN = Policy(10)
COUNTS = {name for table in TABLES.values() for name in table.named(COUNT)}


def is_small(count):
    return count is not None and 0 < count <= 10


def solved(known, truth, targets):
    """The small sums of `truth` that follow from the `known` sums by adding and subtracting."""
    known = np.array([np.zeros(len(truth)), *known], float)
    small = np.array([t for t in targets if is_small(t @ truth)], float).reshape(-1, len(truth))
    return small[np.isclose(small @ np.linalg.pinv(known) @ known, small).all(axis=1)]


def pinned(known, truth, targets):
    """Those that are also fixed by no count being negative."""
    known = np.array([np.zeros(len(truth)), *known], float)

    def bound(target):
        return linprog(target, A_eq=known, b_eq=known @ truth).fun

    ends = ((bound(t), bound(-t)) for t in targets if is_small(t @ truth))
    return [low for low, high in ends if high is not None and -high - low < 0.5]


@given(st.lists(st.tuples(st.integers(0, 25), st.integers(0, 60)), min_size=2, max_size=7))
def test_no_part_or_pool_of_a_partition_can_be_worked_out(parts):
    table = np.array([*parts, (20, 20)])
    shown = TEN.shown(dict(enumerate(table)), table.sum(axis=0))
    unit = np.eye(len(table))
    sets = [unit[list(c)].sum(axis=0) for n in (1, 2, 3) for c in combinations(range(len(unit)), n)]
    for truth in table.T:
        assert not len(solved([unit.sum(axis=0), *unit[shown]], truth, sets))


@given(st.lists(st.integers(1, 40), min_size=8, max_size=8))
def test_margins_give_no_cell_of_a_cross_table_away(counts):
    truth = np.array(counts) + np.array([20, 0, 0, 0, 0, 0, 0, 20])
    margins = [
        [c for c in range(8) if (c >> bit) % 2 == side] for bit in range(3) for side in (0, 1)
    ]
    shown = TEN.shown({c: [n] for c, n in enumerate(truth)}, [truth.sum()], margins=margins)
    unit = np.eye(8)
    assert not len(solved([*(unit[m].sum(axis=0) for m in margins), *unit[shown]], truth, unit))


def test_nothing_is_hidden_without_need():
    assert TEN.shown({"a": (11, 0), "b": (40, 90)}, (51, 90)) == ["a", "b"]
    assert TEN.shown({"a": (3, 50), "b": (12, 30), "c": (40, 90)}, (55, 170)) == ["c"]


def test_a_cut_too_close_to_one_shown_is_refused():
    ledger = Ledger(TEN, (100, 500))
    cuts = [(95, 300), (80, 200), (75, 100), (80, 150), (5, 20)]
    assert [ledger.admit(cut) for cut in cuts] == [False, True, False, True, False]


def trained(snapshot):
    exact, shown = Reading(snapshot, exact=True), Reading(snapshot, exact=False)
    return [
        (exact.findings(s), shown.findings(s)) for s in exact.studies if exact.findings(s).models
    ]


def test_no_table_holds_a_small_count(snapshot):
    for exact, shown in trained(snapshot):
        found = {
            findings: [
                (table, name)
                for table in TABLES
                for row in findings.rows(table)
                for name in COUNTS & row.keys()
                if is_small(row[name])
            ]
            for findings in (exact, shown)
        }
        assert found[exact]
        assert not found[shown]
        for name, table in TABLES.items():
            private = set(table.named(PRIVATE)) - {"message", "verdict"}
            assert not any(row.get(column) for row in shown.rows(name) for column in private)


def test_a_table_with_no_guard_loses_its_counts_and_shares(biopsies, monkeypatch):
    ((exact, _),) = trained(biopsies)
    figures = {"mean": ESTIMATE.real(""), "rate": SHARE.real(""), "men": COUNT.whole("")}
    monkeypatch.setitem(TABLES, "new", TableSchema("", **figures))
    added = Rows({"mean": 1.5, "rate": 0.5, "men": men} for men in (4, 400))
    grown = Findings(
        "s", lambda name, **equal: added if name == "new" else exact.rows(name, **equal)
    )
    shown = [list(row.values()) for row in protect(grown, TEN).rows("new")]
    assert shown == [[None, None, None], [1.5, None, None]]


def test_a_shown_figure_is_the_stored_one(snapshot):
    tables = (
        "metrics",
        "decisions",
        "cutoffs",
        "missed",
        "odds_ratios",
        "descriptives",
        "attrition",
    )
    for exact, shown in trained(snapshot):
        for table in tables:
            keys = [n for n, kind in TABLES[table].columns if kind in ("VARCHAR", "BOOLEAN")]
            keys += ["threshold"] * ("threshold" in TABLES[table].fields)
            stored = {tuple(map(row.get, keys)): row for row in exact.rows(table)}
            for row in shown.rows(table):
                original = stored[tuple(map(row.get, keys))]
                assert all(value in (None, original[name]) for name, value in row.items())
        assert shown.metric(shown.headline, "auc") == exact.metric(exact.headline, "auc")


def only_small_cells_blanked(exact):
    def rows(table, **equal):
        return Rows(
            {name: None if name in COUNTS and is_small(v) else v for name, v in row.items()}
            for row in exact.rows(table, **equal)
        )

    return Findings(exact.name, rows)


def cuts_of(findings, model, variable, side):
    """Each shown count of cases or others below a threshold, by group and threshold."""
    below, above = ("fn", "tp") if side == "cases" else ("tn", "fp")
    counts = {}
    for row in findings.validated("decisions", model):
        if row["subgroup"] == ALL or row["subgroup"].startswith(f"{variable}="):
            counts[row["subgroup"], row["threshold"]] = row[below]
            if None not in (row[below], row[above]):
                counts[row["subgroup"], 1] = row[below] + row[above]
    for row in findings.validated("missed", model, subgroup=ALL):
        if (variable, side) == ("grade", "cases"):
            counts[row["severity"], row["threshold"]] = row["missed_events"]
            counts[row["severity"], 1] = row["events"]
    for row in findings.validated("metrics", model, metric="auc"):
        if None not in (row["n"], row["events"]) and row["subgroup"].startswith(f"{variable}="):
            counts[row["subgroup"], 1] = (
                row["events"] if side == "cases" else row["n"] - row["events"]
            )
    return {place: count for place, count in counts.items() if count is not None}


def recovered_from_decisions(exact, shown, variable, side):
    """The unknowns are the patients in each group and band of score."""
    true = cuts_of(exact, exact.headline, variable, side)
    edges = sorted({threshold for _, threshold in true})
    groups = sorted({group for group, _ in true} - {ALL})
    below = np.array([[true[group, edge] for edge in edges] for group in (*groups, ALL)])
    below[-1] -= below[:-1].sum(axis=0)
    truth = np.diff(below, prepend=0).ravel()

    def cell(group, edge):
        inside = [group in (ALL, own) for own in (*groups, "the rest")]
        return np.outer(inside, np.array(edges) <= edge).ravel().astype(float)

    known = [cell(*place) for place in cuts_of(shown, exact.headline, variable, side)]
    tails = [cell(*place) for place in true]
    bands = [cell(g, b) - cell(g, a) for g in (*groups, ALL) for a, b in combinations(edges, 2)]
    return len(solved(known, truth, tails + bands)) + len(pinned(known, truth, tails[::3]))


@pytest.mark.parametrize("side", ["cases", "others"])
def test_thresholds_subgroups_and_grades_give_no_hidden_cell_away(snapshot, side):
    for exact, shown in trained(snapshot):
        if exact.study["horizon"]:
            continue  # its cells are estimates, which do not add up over subgroups
        names = exact.validated("decisions", exact.headline).distinct("subgroup")
        for variable in {name.partition("=")[0] for name in names} | {"grade"}:
            assert not recovered_from_decisions(exact, shown, variable, side), (
                exact.name,
                variable,
            )


def test_estimated_cells_are_as_far_apart_as_counted_ones(followed_up):
    for _, shown in trained(followed_up):
        groups = shown.validated("decisions", shown.headline).having("tp").by("subgroup")
        assert len(groups) == 3
        for rows in groups.values():
            steps = np.diff(sorted((row["tp"], row["fp"]) for row in rows), axis=0)
            assert not any(map(is_small, steps.ravel()))


def test_the_same_attack_beats_blanking_alone(biopsies):
    ((exact, shown),) = trained(biopsies)
    assert recovered_from_decisions(exact, only_small_cells_blanked(exact), "site", "cases") > 20
    assert len(shown.validated("decisions", shown.headline, subgroup=ALL)) > 10


def test_every_cut_of_a_ranking_is_far_from_every_other(snapshot):
    for _, shown in trained(snapshot):
        for model in shown.models:
            rows = shown.validated("roc", model).having("tp")
            steps = np.diff(sorted((row["tp"], row["fp"]) for row in rows) or [(0, 0)], axis=0)
            assert not any(map(is_small, steps.ravel()))
            assert not rows.having("threshold")


def test_attrition_and_table_one_give_no_hidden_cell_away(snapshot):
    for exact, shown in trained(snapshot):
        for a, b in combinations(shown.rows("attrition").having("n"), 2):
            lost = a["n"] - b["n"]
            cases = 0 if None in (a["events"], b["events"]) else a["events"] - b["events"]
            assert not any(map(is_small, (lost, cases, lost - cases)))
        for variable, rows in exact.rows("descriptives").having("level").by("variable").items():
            classes = [name for name in rows.distinct("outcome_class") if name != ALL]
            levels = [*rows.distinct("level"), None]

            def cell(level, name, levels=levels, classes=classes):
                rows_in = [level in ("any", own) for own in levels]
                return np.outer(rows_in, [name in (ALL, own) for own in classes]).ravel() * 1.0

            counts = {(r["level"], r["outcome_class"]): r["n"] for r in rows}
            counts |= {(None, r["outcome_class"]): r["missing"] for r in rows}
            truth = np.array([counts[level, name] for level in levels for name in classes])
            known = [cell("any", name) for name in classes]
            for row in shown.rows("descriptives", variable=variable):
                known += [cell(row["level"], row["outcome_class"])] * (row["n"] is not None)
                tells_missing = row["missing"] is not None or row["share"] is not None
                known += [cell(None, row["outcome_class"])] * tells_missing
            assert not pinned(known, truth, [cell(*place) for place in counts]), variable
            if any(map(is_small, truth)):
                assert not shown.rows("descriptive_tests", variable=variable)
                crude = shown.rows("odds_ratios", predictor=variable, adjusted=False)
                assert not crude.having("odds_ratio")


def changed(exact, table, change, added=()):
    def rows(name, **equal):
        found = exact.rows(name)
        return (Rows([*map(change, found), *added]) if name == table else found).where(**equal)

    return Findings(exact.name, rows)


def test_a_workspace_cannot_relax_the_limit_for_nis_or_seer():
    assert policy_for(0, {"delimited"}) == Policy(0)
    assert policy_for(0, {"seer", "delimited"}) == Policy(10)
    assert policy_for(3, {"nis"}) == Policy(10, two_hospitals=True)
    assert policy_for(20, {"nis"}).limit == 20


@pytest.mark.parametrize(("file_format", "limit"), [("delimited", 0), ("seer", 10), ("nis", 10)])
def test_the_files_behind_a_study_set_its_limit(biopsies, file_format, limit):
    class Relabelled(Snapshot):
        def rows(self, table, **equal):
            found = super().rows(table, **equal)
            return Rows(row | {"format": file_format} for row in found)

    release = biopsies.release
    settings = release.workspace.settings.model_copy(update={"small_cell_limit": 0})
    relaxed = replace(release, workspace=replace(release.workspace, settings=settings))
    reading = Reading(Relabelled(relaxed), exact=False)
    assert reading.findings("prostate_biopsy").limit == reading.rounded_to == limit


def test_a_nis_cell_from_one_hospital_is_hidden_with_its_complement(biopsies):
    ((exact, _),) = trained(biopsies)
    lone = changed(exact, "descriptives", lambda row: row | {"one_hospital": row["level"] == "yes"})
    cells = {"variable": "dre_abnormal", "outcome_class": ALL}
    assert protect(lone, Policy(1)).rows("descriptives", **cells).having("n")
    assert not protect(lone, Policy(1, True)).rows("descriptives", **cells).having("n")


def test_a_tiny_cohort_shows_no_figure(biopsies):
    ((exact, _),) = trained(biopsies)
    shown = protect(changed(exact, "studies", lambda row: row | {"events": 7}), TEN)
    assert shown.study["n"] is None
    assert not any(shown.rows(table) for table in ("metrics", "roc", "descriptives", "odds_ratios"))
    assert not shown.rows("attrition").having("n")


def test_a_sentence_gives_way_to_its_summary(biopsies):
    ((exact, _),) = trained(biopsies)
    said = sentence("A few were left out.", "Just {n} men in {file}.", n=3, file="smith.csv")
    shown = protect(changed(exact, "notes", lambda row: row | said), TEN)
    note = shown.rows("notes")[0]
    assert (note["message"], note["n"], note["file"]) == ("A few were left out.", None, None)
    size = f"{exact.rows('checks')[0]['n']:,}"
    assert size in str([row["message"] for row in exact.rows("checks")])
    assert size not in str([row["message"] for row in shown.rows("checks")])


def test_nightly_counts_are_rounded_and_their_shares_follow():
    row = {"source": "s", "batch_id": "b", "column_name": "psa", "rows_loaded": 203, "missing": 3}
    (shown,) = protect_activity(
        "quality.missingness", Rows([row | {"missing_share": 3 / 203}]), TEN
    )
    assert (shown["missing"], shown["rows_loaded"], shown["missing_share"]) == (10, 210, 10 / 210)


def test_a_small_quarter_is_hidden_with_another():
    figures = dict.fromkeys(with_limits("auc", "observed_over_expected", "calibration_slope"), 0.8)
    rows = Rows(
        {"study": "s", "model": "m", "model_version": "v1"}
        | {"period": period, "period_start": start}
        | {"matured": 5 * events, "verified": 4 * events, "events": events, **figures}
        for period, start, events in (("Q1", 1, 4), ("Q2", 2, 20), ("Q3", 3, 50), ("all", None, 74))
    )
    assert protect_activity("monitoring.performance", rows, TEN).having("auc").distinct(
        "period"
    ) == [
        "Q3",
        "all",
    ]
