"""The pages that a lead may see."""

from functools import partial

import streamlit as st

from layout import choices
from layout.choices import choose, tabs
from layout.drawing import download_button, draw, grid, headed, show
from oncomart.presentation import wording
from oncomart.presentation.blocks import Heading, Link, Notice, Text
from oncomart.presentation.findings import Findings
from oncomart.presentation.page_tabs import decision_tabs, evidence_tabs
from oncomart.presentation.reading import Reading
from oncomart.presentation.report import report
from oncomart.presentation.serving.access import Reader
from oncomart.presentation.snapshot import Snapshot
from oncomart.presentation.views import data, decision, model_monitoring, overview, performance
from oncomart.presentation.views.model import caveats
from oncomart.release.audit import record_access
from oncomart.workspace import Workspace


def overview_page(workspace: Workspace, reading: Reading) -> None:
    attention = overview.attention(workspace, reading)
    draw(Heading("Overview", 1), overview.freshness(reading), *attention)
    trained = [name for name in reading.studies if reading.findings(name).headline]
    _cards(reading, [name for name in trained if name in reading.worklists], "Worklist")
    if research := [name for name in trained if name not in reading.worklists]:
        draw(Heading("Research studies", 2, "they have no worklist"))
        _cards(reading, research)
    draw(*overview.without_data(reading))


def _cards(reading: Reading, studies: list[str], *more_pages: str) -> None:
    for column, study in grid(studies, 2):
        with column.container(border=True, height="stretch", gap="xsmall"):
            draw(reading.once(("card", study), partial(overview.study_card, reading, study)))
            with st.container(horizontal=True):
                draw(*(Link(p, p, {"study": study}) for p in ("Decision", "Evidence", *more_pages)))


def _trained_study(title: str, reading: Reading) -> Findings | None:
    """None, with the reason on the page, if the chosen study has no model."""
    if not (study := choices.choose_study(title, reading.studies, list(reading.trained_studies))):
        return None
    findings = reading.findings(study)
    if not findings.headline:
        draw(Text(findings.study["description"]), Notice(findings.study["reason"]))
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
        threshold = choices.choose_threshold(*decision.thresholds_to_choose(findings, name))
    views = decision_tabs(findings, name, subgroup, threshold)
    with tabs(views) as tab:
        show(reading, *views[tab])


def evidence_page(snapshot: Snapshot, reader: Reader, reading: Reading) -> None:
    if not (findings := _trained_study("The evidence", reading)):
        return
    study = findings.name
    draw(Text(findings.study["description"]))
    choice, action = st.columns([3, 2], vertical_alignment="bottom")
    challenger = reading.findings(study, challenger=True)
    waits = reading.exact and findings.live.get("challenger_version") and challenger.headline
    newer = challenger.study["version"] if waits else None
    if choices.choose_newer(findings.study["version"], newer):
        findings = challenger
    with choice:
        name = choose("model", "Model", list(findings.models), findings.model_label)
    with action.container(horizontal=True, horizontal_alignment="right"):
        logged = partial(_report, snapshot, reader, study)
        download_button("Download the report", f"{study}.html", logged)
        download_button("As PDF", f"{study}.pdf", partial(logged, as_pdf=True))
    show(reading, caveats, findings, name)
    views = evidence_tabs(findings, name)
    with tabs(["Accuracy", *views]) as tab:
        if tab in views:
            show(reading, *views[tab])
        else:
            _accuracy(reading, findings, name)


def _report(snapshot: Snapshot, reader: Reader, study: str, as_pdf: bool = False) -> bytes:
    release = snapshot.release
    record_access(release.workspace, reader.name, "export report", study, release=release.id)
    return report(snapshot, study, as_pdf=as_pdf)


def _accuracy(reading: Reading, findings: Findings, name: str) -> None:
    classes = performance.classes_to_choose(findings, name)
    outcome = findings.outcome_class
    if len(classes) > 1:
        outcome = choose("class", "Class", classes, findings.class_label, width=300)
    show(reading, performance.accuracy, findings, name, outcome)
    if reading.exact and findings.validated("calibration", name):
        share = choices.choose_percent("cut", "Confusion matrix at any threshold, %")
        if share is not None:
            draw(*performance.at_any_threshold(findings, name, outcome, share / 100))


def monitoring_page(reading: Reading) -> None:
    if findings := _trained_study("Monitoring", reading):
        show(reading, model_monitoring.monitoring, reading, findings.name)


def quality_page(reading: Reading) -> None:
    beside = headed("Data quality")
    show(reading, data.troubles, reading)
    if not (sources := data.sources_to_choose(reading)):
        draw(Notice("No file has been loaded yet."))
        return
    with beside:
        source = choose("source", "Source", sources, wording.words, label_visibility="collapsed")
    # Only a file that exists may become a key of the views that are kept.
    batch = reading.activity("batches", batch_id=st.query_params.get("batch")).first()
    show(reading, data.quality, reading, source, batch.get("batch_id"))
