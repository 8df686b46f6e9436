"""The gate, on a made-up table that changes as a faulty file or dbt model would change it."""

import json
import re
from datetime import date

import pandas as pd
import pytest

from oncomart.operations.attention import needs_attention
from oncomart.release.catalogue import retract_all, roll_back
from oncomart.release.gate import own_suites, shipped_suites
from oncomart.release.gate.holding import GateClosedError
from oncomart.release.gate.validating import great_expectations
from oncomart.release.publishing import publish_tables
from oncomart.release.reader import current_release_id
from oncomart.scoring.scoring_stage import score
from oncomart.studies.registry import model_versions
from tests.lab import PREDICTORS, cohort
from tests.pages import ROOT

PEOPLE = cohort(1200)
STUDY = {
    "threshold": 0.4,
    "include": [{"label": "Adults", "where": "age > 17"}],
    "predictors": PREDICTORS | {"psa": {"transform": "log2", "missing": "refuse"}},
    "validation": {"bootstrap": 0, "folds": 2},
}


def publish(lab, people=None, day=1, **options):
    """The checks that failed."""
    if people is not None:
        lab.put(people)
    score(lab.workspace, lab.marts)
    before = current_release_id(lab.workspace)
    try:
        publish_tables(lab.workspace, lab.marts, date(2026, 1, day), **options)
    except GateClosedError as closed:
        assert current_release_id(lab.workspace) == before
        return {finding.check for finding in closed.findings}
    return set()


def gate_concerns(lab):
    return [concern for concern in needs_attention(lab.workspace) if concern.kind == "gate"]


def add_suite(lab, content, name="people"):
    lab.workspace.expectations.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str) else json.dumps(content)
    (lab.workspace.expectations / f"{name}.json").write_text(text, encoding="utf-8")


@pytest.fixture
def live(lab):
    lab.put(PEOPLE).study(**STUDY).run()
    model_versions.promote(lab.workspace, "s")
    assert publish(lab) == set()
    return lab


def test_each_kind_of_break_is_held_and_ordinary_change_is_not(live):
    third = PEOPLE.index % 3 == 0
    for people, checks in (
        (PEOPLE[:1000], {"rows", "cohort"}),
        (PEOPLE[:0], {"rows", "cohort"}),
        (PEOPLE.assign(age=PEOPLE.age.mask(third, 5)), {"cohort"}),
        (PEOPLE.assign(psa=PEOPLE.psa.mask(third)), {"not_scored"}),
        (PEOPLE.assign(psa=PEOPLE.psa * 3), {"flagged", "log_odds"}),
    ):
        assert publish(live, people) == checks
        assert all(
            each.serious and not re.search(r"\d", each.summary) for each in gate_concerns(live)
        )
        assert len(gate_concerns(live)) == len(checks)
    shifted = cohort(300, seed=1).assign(psa=lambda frame: frame.psa * 2)
    assert publish(live, pd.concat([PEOPLE[50:], shifted])) == set()
    assert gate_concerns(live) == []


def test_an_override_covers_only_what_was_reported_and_sets_the_new_measure(live):
    assert publish(live, PEOPLE[:900]) == {"rows", "cohort"}
    assert "from 1,200 to 900 records" in gate_concerns(live)[0].message
    worse = PEOPLE[:900].assign(psa=PEOPLE.psa * 3)
    assert "log_odds" in publish(live, worse, override=True)
    assert publish(live, override=True) == set()
    assert publish(live, worse[:890]) == set()
    roll_back(live.workspace), roll_back(live.workspace)
    assert publish(live, worse[:880]) == {"rows", "cohort", "flagged", "log_odds"}


def test_expected_changes_pass_but_lift_no_standing_finding(live):
    model_versions.rollback(live.workspace, "s")  # nobody is flagged any more
    assert publish(live, PEOPLE[1:]) == set()
    assert publish(live, PEOPLE.assign(psa=PEOPLE.psa * 3)) == {"log_odds"}
    model_versions.promote(live.workspace, "s")
    retract_all(live.workspace, {})
    assert publish(live) == {"log_odds"}
    assert publish(live, PEOPLE[:1000]) == set()  # the erasure of a patient with many records
    live.study(**STUDY | {"include": [{"label": "Old", "where": "age > 65"}]})
    assert publish(live, PEOPLE) == set()


def test_a_young_workspace_may_grow_into_another_population(lab):
    lab.put(PEOPLE[:400]).study(**STUDY).run()
    assert publish(lab) == set()
    older = cohort(900, seed=1).assign(psa=lambda frame: frame.psa * 3, dre=True)
    assert publish(lab, pd.concat([PEOPLE[:400], older])) == set()


def test_own_suites(lab, monkeypatch, capsys):
    lab.put(PEOPLE.assign(psa=PEOPLE.psa.mask(PEOPLE.index < 3, 98765.25)))
    gx = great_expectations()
    in_range = gx.expectations.ExpectColumnValuesToBeBetween(column="psa", max_value=1000)
    context = gx.get_context(mode="file", project_root_dir=lab.workspace.root)
    context.suites.add(gx.ExpectationSuite(name="marts.people", expectations=[in_range]))
    assert len(publish(lab)) == 1
    [concern] = gate_concerns(lab)
    assert "marts.people.psa fails expect_column_values_to_be_between in 3 rows" in concern.message
    assert "98765" not in concern.message + capsys.readouterr().err
    assert publish(lab, PEOPLE) == set()

    def suite(kind, severity="critical", name="people", **kwargs):
        return {
            "name": name,
            "expectations": [{"type": kind, "kwargs": kwargs, "severity": severity}],
        }

    unique = "expect_column_values_to_be_unique"
    for content, cause in (
        ("{", "line 1"),
        ("[]", "no list of expectations"),
        (suite(unique, column="age") | {"meta": {"table": "peple"}}, "no table peple"),
        (suite("expect_miracles"), "no valid suite"),
        (suite(unique), "no valid suite"),
        (suite(unique, "warning", column="agee"), "could not be run"),
        (suite("expect_column_max_to_be_between", column="age", max_value=50), "people.age fails"),
    ):
        add_suite(lab, content)
        assert publish(lab), cause
        assert cause in gate_concerns(lab)[0].message
    add_suite(lab, suite(unique, "warning", column="age"))
    assert publish(lab) == set()
    assert "Warning" in capsys.readouterr().err

    page = (ROOT / "docs" / "gate.md").read_text(encoding="utf-8")
    add_suite(lab, re.search(r"```json\n(.*?)```", page, re.S)[1])
    assert publish(lab.put(pd.DataFrame({"psa_ng_ml": [1, None]}), "biopsies"))
    assert not publish(lab.put(pd.DataFrame({"psa_ng_ml": [1, 2]}), "biopsies"))
    for module in (own_suites, shipped_suites):
        monkeypatch.setattr(module, "unmet_expectations", None)
    assert publish(lab, day=2) == set()  # nothing that it judges has changed
