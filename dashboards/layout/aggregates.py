"""The pages that a lead may see."""

from functools import partial

import streamlit as st

from layout.drawing import choose_study, draw, show, tabs
from oncomart.presentation import numbers, wording
from oncomart.presentation.blocks import Heading, Notice, Text
from oncomart.presentation.findings import Findings
from oncomart.presentation.reading import Reading
from oncomart.presentation.report import report
from oncomart.presentation.snapshot import Snapshot
from oncomart.presentation.views import (
    data,
    decision,
    model,
    model_monitoring,
    overview,
    participants,
    performance,
    screening,
)
from oncomart.workspace import Workspace


def overview_page(workspace: Workspace, reading: Reading) -> None:
    draw(
        [
            Heading("Overview", 1),
            overview.freshness(reading),
            *overview.attention(workspace, reading),
        ]
    )
    trained = [name for name in reading.studies if reading.findings(name).headline]
    groups = {
        "": [name for name in trained if name in reading.worklists],
        "Research studies": [name for name in trained if name not in reading.worklists],
    }
    for title, names in groups.items():
        if title and names:
            draw([Heading(title, 2, "they have no worklist")])
        for start in range(0, len(names), 2):
            for column, name in zip(st.columns(2), names[start : start + 2], strict=False):
                with column.container(border=True, height="stretch", gap="xsmall"):
                    _study_card(reading, name)
    draw(overview.without_data(reading))


def _study_card(reading: Reading, name: str) -> None:
    draw([reading.once(("card", name), partial(overview.study_card, reading, name))])
    titles = ["Decision", "Evidence", *["Worklist"] * (name in reading.worklists)]
    with st.container(horizontal=True):
        for page in filter(None, map(st.session_state["pages"].get, titles)):
            st.page_link(page, label=f":primary[{page.title} →]", query_params={"study": name})


def trained_study(title: str, reading: Reading) -> Findings | None:
    """None, with the reason on the page, if the chosen study has no model."""
    if not reading.studies:
        draw([Heading(title, 1), Notice("This workspace has no studies.")])
        return None
    findings = reading.findings(choose_study(title, reading.studies))
    if findings.headline is None:
        draw([Text(findings.study["description"]), Notice(findings.study["reason"])])
        return None
    return findings


def _choose_model(findings: Findings, names: list[str]) -> str:
    return st.selectbox(
        "Model", names, format_func=findings.model_label, key=f"model {findings.name}"
    )


def decision_page(reading: Reading) -> None:
    if not (findings := trained_study("The decision", reading)):
        return
    show(reading, overview.doubts, reading, findings.name)
    models = decision.models_to_choose(findings)
    if not models:
        show(reading, decision.nothing_to_choose, findings)
        return
    slider, first, second = st.columns([4, 3, 3], gap="medium")
    with first:
        name = _choose_model(findings, models)
    subgroup = second.selectbox(
        "Patients",
        decision.subgroups_to_choose(findings, name),
        format_func=findings.subgroup,
        key=f"subgroup {findings.name}",
    )
    thresholds, threshold = decision.thresholds_to_choose(findings, name)
    if len(thresholds) > 1:
        key = f"threshold {findings.name} {name} {thresholds}"
        threshold = slider.select_slider("Threshold", thresholds, threshold, numbers.threshold, key)
    else:
        slider.selectbox("Threshold", thresholds, format_func=numbers.threshold, disabled=True)
    chosen = findings, name, subgroup
    pages = {
        "At this threshold": partial(show, reading, decision.consequences, *chosen, threshold),
        "Compare models": partial(show, reading, decision.comparison, *chosen, threshold),
        "Decision curve": partial(show, reading, decision.net_benefit, *chosen),
    }
    if findings.rows("screening"):
        pages["Screening rules"] = partial(show, reading, screening.rules, findings, name)
    tabs(pages, "decision tab")


def evidence_page(snapshot: Snapshot, reading: Reading) -> None:
    if not (findings := trained_study("The evidence", reading)):
        return
    study = findings.name
    draw([Text(findings.study["description"])])
    choice, action = st.columns([3, 2], vertical_alignment="bottom")
    if reading.exact and findings.live.get("challenger_version"):
        challenger = reading.findings(study, challenger=True)
        if challenger.headline and st.toggle("Show the newer version, which does not score yet"):
            findings = challenger
    with choice:
        name = _choose_model(findings, list(findings.models))
    action.download_button(
        "Download the report",
        partial(report, snapshot, study),
        f"{study}.html",
        "text/html",
        on_click="ignore",
        width="stretch",
    )
    show(reading, model.caveats, findings, name)
    pages = {
        "Accuracy": partial(_accuracy, reading, findings, name),
        "Subgroups": partial(show, reading, performance.subgroups, findings, name),
        "All models": partial(show, reading, performance.models, findings, name),
        "Factors": partial(show, reading, model.factors, findings, name),
        "Cohort": partial(show, reading, participants.cohort, findings),
        "Fitting": partial(show, reading, model.details, findings, name),
    }
    tabs(pages, "evidence tab")


def _accuracy(reading: Reading, findings: Findings, name: str) -> None:
    classes = performance.classes_to_choose(findings, name)
    outcome = findings.study["outcome_class"]
    if len(classes) > 1:
        outcome = st.selectbox("Class", classes, format_func=findings.class_label, width=300)
    show(reading, performance.accuracy, findings, name, outcome)
    if reading.exact and findings.validated("calibration", name):
        label = "Confusion matrix at any threshold, %"
        share = st.number_input(label, 0.0, 100.0, None, 1.0, placeholder="Type one", width=300)
        if share is not None:
            draw(performance.at_any_threshold(findings, name, outcome, share / 100))


def monitoring_page(reading: Reading) -> None:
    if findings := trained_study("Monitoring", reading):
        show(reading, model_monitoring.monitoring, reading, findings.name)


def quality_page(reading: Reading) -> None:
    heading, choice = st.columns([5, 4], vertical_alignment="center")
    with heading:
        draw([Heading("Data quality", 1)])
    show(reading, data.held_batches, reading)
    if sources := data.sources_to_choose(reading):
        source = choice.selectbox(
            "Source", sources, format_func=wording.words, label_visibility="collapsed"
        )
        show(reading, data.quality, reading, source)
    else:
        draw([Notice("No file has been loaded yet.")])
