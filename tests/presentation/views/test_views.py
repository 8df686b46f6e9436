import re
from dataclasses import replace
from datetime import timedelta

import pytest
from scipy.stats import binomtest

from oncomart.operations.attention import Concern
from oncomart.operations.runs import Problem, Run, save_run
from oncomart.presentation.blocks import Figure, Notice
from oncomart.presentation.numbers import count, percent, rough_count, threshold
from oncomart.presentation.reading import Reading
from oncomart.presentation.relabelling import in_words
from oncomart.presentation.report import checklist
from oncomart.presentation.snapshot import Snapshot
from oncomart.presentation.views import (
    data,
    decision,
    overview,
    performance,
    screening,
    side_by_side,
)
from oncomart.release.gate.holding import GateFinding, HeldRelease, hold
from oncomart.release.reader import open_release
from oncomart.studies.results.result_tables import ALL
from tests.presentation.disclosure.test_disclosure import changed
from tests.presentation.shown import axes, every_block, parts, text_of

STUDY = "prostate_biopsy"


def everything(snapshot, exact):
    def gather():
        blocks = list(every_block(snapshot.release.workspace, reading))
        for study in () if exact else reading.trained_studies:
            blocks += checklist.items(reading, reading.findings(study))
        return blocks

    reading = Reading(snapshot, exact=exact)
    return reading.once("everything", gather)


@pytest.mark.parametrize("exact", [True, False])
def test_no_code_name_reaches_a_reader(snapshot, exact):
    text = text_of(everything(snapshot, exact))
    assert len(text) > 5_000
    text = re.sub(r"\S+\.csv", "", text) if exact else text
    assert not re.findall(r".*(?:\w_\w|\.csv|`|\b(?:None(?! of)|nan)\b).*", text)


def test_every_axis_has_a_title(snapshot):
    figures = [part for part in parts(everything(snapshot, True)) if isinstance(part, Figure)]
    assert len(figures) > 15
    assert [f.title for f in figures if not all(axis["title"] for axis in axes(f))] == []


def test_a_name_becomes_its_label_and_a_file_keeps_its_own():
    text = "my_file.csv lacks psa_ng_ml, and non_hispanic; see `prevalence`."
    worded = "my_file.csv lacks PSA, and non hispanic; see “prevalence”."
    assert in_words(text, {"psa_ng_ml": "PSA"}) == worded


def test_every_reader_gets_the_same_verdict(snapshot):
    exact, lead = (Reading(snapshot, exact=exact) for exact in (True, False))
    for study in exact.studies:
        assert exact.verdict(study).label == lead.verdict(study).label


def test_a_hidden_site_or_threshold_is_offered_and_explained(biopsies):
    exact, lead = (Reading(biopsies, exact=exact).findings(STUDY) for exact in (True, False))
    name, seen = exact.headline, set()
    assert decision.thresholds_to_choose(lead, name) == decision.thresholds_to_choose(exact, name)
    groups = decision.subgroups_to_choose(lead, name)
    assert sorted(groups) == sorted(decision.subgroups_to_choose(exact, name))
    asked = decision.thresholds_to_choose(lead, name)[1]
    for group in groups:
        shown = lead.validated("decisions", name, subgroup=group).distinct("threshold")
        first, *rest = decision.consequences(lead, name, group, asked)
        assert isinstance(first, Notice) == (asked not in shown)
        if asked not in shown:
            assert "Hidden to protect patients" in first.text
            assert bool(rest) == bool(shown) == (f"not {threshold(asked)}" in first.title)
            seen.add(bool(shown))
    assert seen == {True, False}


def test_hidden_subgroups_are_named_under_their_table(biopsies):
    exact, lead = (Reading(biopsies, exact=exact).findings(STUDY) for exact in (True, False))
    text = text_of(side_by_side.subgroups(lead, lead.headline))
    for group in exact.validated("metrics", exact.headline).distinct("subgroup"):
        assert group == "patients=common" or exact.subgroup(group) in text


def test_a_threshold_that_falls_short_of_its_aim_says_what_it_reaches(biopsies):
    findings = Reading(biopsies, exact=True).findings(STUDY)
    row = findings.validated("decisions", "continuous", subgroup=ALL, is_study_threshold=True)[0]
    reached = percent(row["tp"] / (row["tp"] + row["fn"]))
    assert f"a sensitivity of {reached} and" in decision.aim(findings, "continuous")[0].text
    tied = changed(findings, "decisions", lambda row: row | {"tp": 761, "fn": 239})
    (notice,) = decision.aim(tied, "continuous")
    assert "at least 95%. In validation it falls short, with a sensitivity of 76.1%" in notice.text


def test_only_the_live_version_is_called_live(biopsies):
    findings = Reading(biopsies, exact=True).findings(STUDY)
    assert findings.model_label("continuous") == "Continuous predictors (live)"
    waiting = changed(findings, "studies", lambda row: row | {"version": "v2"})
    assert waiting.model_label("continuous") == "Continuous predictors (v2, waiting)"


def test_records_are_not_counted_as_patients(biopsies):
    study = Reading(biopsies, exact=True).findings(STUDY).study
    exact, lead = (
        text_of([overview.study_card(Reading(biopsies, exact=e), STUDY)]) for e in (True, False)
    )
    assert f"Studied on {study['n']:,} records of {study['patients']:,} patients" in exact
    assert f"Studied on {study['n']:,} records," in lead


def test_old_records_need_attention(biopsies):
    release = biopsies.release
    later = Snapshot(replace(release, as_of=release.as_of + timedelta(days=400)))
    now, then = (
        text_of(overview.attention(release.workspace, Reading(snapshot, exact=False)))
        for snapshot in (biopsies, later)
    )
    assert "its newest record is from December 2026" in then
    assert "newest record" not in now


@pytest.mark.parametrize("exact", [True, False])
def test_the_gate_heads_the_overview_and_a_refused_file_follows(
    biopsy_workspace, copy_workspace, exact
):
    workspace = copy_workspace(biopsy_workspace)
    reading = Reading(Snapshot(open_release(workspace)), exact=exact)
    assert not list(overview.missing_patients(workspace, reading, STUDY))
    shrank = GateFinding(check="size", study=STUDY, summary="Its cohort shrank.", detail="By 7.")
    hold(workspace, HeldRelease(as_of=reading.as_of, findings=[shrank]))
    where = {"source": "prostate_biopsies", "file": "mr_smith.csv"}
    refused = Problem(stage="inbox", message="mr_smith.csv is empty.", exit_code=2, **where)
    save_run(workspace, Run(as_of=reading.as_of, status="partial", problems=[refused]))
    first, *rest = overview.attention(workspace, reading)
    assert first == next(overview.missing_patients(workspace, reading, STUDY))
    assert first.text == "Prostate biopsy, any cancer: Its cohort shrank."
    assert "Prostate biopsies: A delivery could not be read" in text_of(rest)
    assert ("smith" in text_of(rest)) == exact


def test_a_rollback_and_a_quiet_source_need_attention(biopsies, monkeypatch):
    found = [Concern("rolled_back", ""), Concern("stale_source", "", source="prostate_biopsies")]
    monkeypatch.setattr(overview, "needs_attention", lambda _: found)
    text = text_of(overview.attention(biopsies.release.workspace, Reading(biopsies, exact=False)))
    assert "An earlier release is shown" in text
    assert f"Prostate biopsies: {found[1].summary}" in text


@pytest.mark.slow
def test_a_model_that_may_not_be_relied_on_needs_attention(demo):
    reading = Reading(demo, exact=False)
    text = text_of(overview.attention(demo.release.workspace, reading))
    unfit = [s for s in reading.trained_studies if reading.verdict(s).tone == "stop"]
    assert unfit
    assert all(reading.studies[study] in text for study in unfit)
    assert "Nothing needs attention" not in text
    assert overview.attention(demo.release.workspace, reading)[1].points[0][0] == "stop"


@pytest.mark.slow
@pytest.mark.parametrize("outcome", ["average", "moderate", "advanced"])
def test_a_lead_has_a_roc_curve_for_each_class(demo, outcome):
    findings = Reading(demo, exact=False).findings("colorectal")
    blocks = performance.accuracy(findings, "polytomous", outcome)
    assert "ROC curve" in [part.title for part in parts(blocks) if isinstance(part, Figure)]


@pytest.mark.slow
def test_the_report_has_three_class_odds_ratios(demo):
    assert "Moderate, adjusted" in text_of(everything(demo, False)).splitlines()


@pytest.mark.slow
def test_the_ovarian_page_concludes_from_the_paired_comparison(demo):
    exact, lead = (Reading(demo, exact=exact).findings("ovarian_ca125") for exact in (True, False))
    told, hidden = (text_of(screening.rules(own, exact.headline)) for own in (exact, lead))
    pair = exact.rows(
        "screening_pairs", model=exact.headline, rule_a="model", rule_b="single_cutoff"
    )
    pair = pair.first(setting="specificity of the fixed cut-off")
    figures = f"{pair['only_a']} cancers against 1 were found by one rule alone, McNemar p = "
    conclusion = "The model alone finds more cancers than a single cut-off"
    assert f"{conclusion}: {figures}{binomtest(1, pair['only_a'] + 1).pvalue:.3f}." in told
    assert f"{conclusion}." in hidden
    assert "McNemar p =" not in hidden


@pytest.mark.slow
def test_a_p_value_too_small_to_store_is_not_written_as_1(demo):
    exact = Reading(demo, exact=True).findings("ovarian_ca125")
    certain = changed(exact, "screening_pairs", lambda row: row | {"p_value": 0.0})
    assert "McNemar p < 0.001" in text_of(screening.rules(certain, exact.headline))


@pytest.mark.slow
@pytest.mark.parametrize("exact", [True, False])
def test_the_data_page_counts_each_join(demo, exact):
    stored = demo.rows("quality.joins", source="diagnoses", parent="encounters")[0]
    blocks = data.quality(Reading(demo, exact=exact), "diagnoses")
    table = next(block for block in blocks if "With no parent" in getattr(block, "header", ()))
    row = next(row for row in table.rows if row[:2] == ["Diagnoses", "Encounters"])
    n = stored["parents_without_rows"]
    assert row[-1] == (count(n) if exact else rough_count(-(-n // 10) * 10, 10))
