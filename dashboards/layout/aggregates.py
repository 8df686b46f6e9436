"""The pages that a lead may see."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from layout.buttons import download_button
from layout.choices import (
    choose,
    choose_newer,
    choose_percent,
    choose_study,
    choose_threshold,
    tabs,
)
from layout.drawing import draw, show
from oncomart.presentation import wording
from oncomart.presentation.blocks import Heading, Link, Notice, Text
from oncomart.presentation.findings import Findings
from oncomart.presentation.reading import Reading
from oncomart.presentation.report import report, report_pdf
from oncomart.presentation.serving.access import Reader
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
    side_by_side,
)
from oncomart.release.audit import record_access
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
    draw(Link(title, title, {"study": name}) for title in titles)


def _trained_study(title: str, reading: Reading) -> Findings | None:
    """None, with the reason on the page, if the chosen study has no model."""
    if not (study := choose_study(title, reading.studies, list(reading.trained_studies))):
        return None
    findings = reading.findings(study)
    if findings.headline is None:
        draw([Text(findings.study["description"]), Notice(findings.study["reason"])])
        return None
    return findings


def decision_page(reading: Reading) -> None:
    if not (findings := _trained_study("The decision", reading)):
        return
    show(reading, overview.doubts, reading, findings.name)
    models = decision.models_to_choose(findings)
    if not models:
        show(reading, decision.nothing_to_choose, findings)
        return
    slider, first, second = st.columns([4, 3, 3], gap="medium")
    with first:
        name = choose("model", "Model", models, findings.model_label)
    with second:
        subgroups = decision.subgroups_to_choose(findings, name)
        subgroup = choose("patients", "Patients", subgroups, findings.subgroup)
    with slider:
        threshold = choose_threshold(*decision.thresholds_to_choose(findings, name))
    chosen = findings, name, subgroup
    pages = {
        "At this threshold": partial(show, reading, decision.consequences, *chosen, threshold),
        "Compare models": partial(show, reading, side_by_side.at_threshold, *chosen, threshold),
        "Decision curve": partial(show, reading, decision.net_benefit, *chosen),
    }
    if findings.rows("screening"):
        pages["Screening rules"] = partial(show, reading, screening.rules, findings, name)
    tabs(pages)


def evidence_page(snapshot: Snapshot, reading: Reading) -> None:
    if not (findings := _trained_study("The evidence", reading)):
        return
    study = findings.name
    draw([Text(findings.study["description"])])
    choice, action = st.columns([3, 2], vertical_alignment="bottom")
    challenger = reading.findings(study, challenger=True)
    waits = reading.exact and findings.live.get("challenger_version") and challenger.headline
    if choose_newer(findings.study["version"], challenger.study["version"] if waits else None):
        findings = challenger
    with choice:
        name = choose("model", "Model", list(findings.models), findings.model_label)
    with action.container(horizontal=True, horizontal_alignment="right"):
        logged = partial(_report, snapshot, study, st.session_state["reader"])
        download_button("Download the report", f"{study}.html", partial(logged, report))
        download_button("As PDF", f"{study}.pdf", partial(logged, report_pdf))
    show(reading, model.caveats, findings, name)
    pages = {
        "Accuracy": partial(_accuracy, reading, findings, name),
        "Subgroups": partial(show, reading, side_by_side.subgroups, findings, name),
        "All models": partial(show, reading, side_by_side.models, findings, name),
        "Factors": partial(show, reading, model.factors, findings, name),
        "Cohort": partial(show, reading, participants.cohort, findings),
        "Fitting": partial(show, reading, model.details, findings, name),
    }
    tabs(pages)


def _report(
    snapshot: Snapshot, study: str, reader: Reader, write: Callable[[Snapshot, str], str | bytes]
) -> str | bytes:
    release = snapshot.release
    record_access(release.workspace, reader.name, "export report", study, release=release.id)
    return write(snapshot, study)


def _accuracy(reading: Reading, findings: Findings, name: str) -> None:
    classes = performance.classes_to_choose(findings, name)
    outcome = findings.study["outcome_class"]
    if len(classes) > 1:
        outcome = choose("class", "Class", classes, findings.class_label, width=300)
    show(reading, performance.accuracy, findings, name, outcome)
    if reading.exact and findings.validated("calibration", name):
        share = choose_percent("cut", "Confusion matrix at any threshold, %")
        if share is not None:
            draw(performance.at_any_threshold(findings, name, outcome, share / 100))


def monitoring_page(reading: Reading) -> None:
    if findings := _trained_study("Monitoring", reading):
        show(reading, model_monitoring.monitoring, reading, findings.name)


def quality_page(reading: Reading) -> None:
    heading, choice = st.columns([5, 4], vertical_alignment="center")
    with heading:
        draw([Heading("Data quality", 1)])
    show(reading, data.troubles, reading)
    if sources := data.sources_to_choose(reading):
        with choice:
            source = choose(
                "source", "Source", sources, wording.words, label_visibility="collapsed"
            )
        # Only a file that exists may become a key of the views that are kept.
        batch = reading.activity("batches", batch_id=st.query_params.get("batch")).first()
        show(reading, data.quality, reading, source, batch.get("batch_id"))
    else:
        draw([Notice("No file has been loaded yet.")])
