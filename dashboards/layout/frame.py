"""What every page has: the check at the door, the navigation, and the notices around it."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from urllib.parse import urlencode

import streamlit as st

from layout import aggregates, entry
from layout.drawing import draw, form_button
from layout.patient_page import patient_page
from layout.worklist_page import worklist_page
from oncomart.errors import OncomartError
from oncomart.intake.batch_log import read_log
from oncomart.presentation import wording
from oncomart.presentation.blocks import Heading, Notice, small
from oncomart.presentation.clinical.patients import Patients
from oncomart.presentation.reading import Reading
from oncomart.presentation.rendering import stylesheet
from oncomart.presentation.serving.access import SIGN_IN, SIGN_OUT, NoEntry, Reader
from oncomart.presentation.serving.door import served_door
from oncomart.presentation.snapshot import Snapshot
from oncomart.presentation.views.overview import first_steps, freshness

_TITLES = ("Overview", "Decision", "Evidence", "Worklist", "Patient", "Monitoring", "Data")


def draw_page() -> None:
    st.set_page_config(page_title="oncomart", layout="wide")
    st.html(_styles())
    try:
        reader, snapshot = entry.enter()
        if isinstance(reader, NoEntry):
            _turn_away(reader)
            return
        if served_door().provider:
            text = f"Signed in as {reader.name}, a {reader.role}."
            form_button("Sign out", SIGN_OUT, account=text)
        if snapshot:
            _release(reader, snapshot)
        else:
            _navigation({})
            loaded = [Notice("Files have been loaded. An analyst runs “oncomart refresh” next.")]
            steps = loaded if read_log(served_door().workspace) else first_steps()
            draw(Heading("Nothing has been published yet", 1), *steps)
    except OncomartError as error:
        draw(Notice(str(error), "stop"))


def _release(reader: Reader, snapshot: Snapshot) -> None:
    reading = Reading(snapshot, exact=reader.role == "clinician")
    pages: dict[str, Callable[[], None]] = {
        "Overview": partial(aggregates.overview_page, snapshot.release.workspace, reading),
        "Decision": partial(aggregates.decision_page, reading),
        "Evidence": partial(aggregates.evidence_page, snapshot, reader, reading),
        "Monitoring": partial(aggregates.monitoring_page, reading),
        "Data": partial(aggregates.quality_page, reading),
    }
    if reader.role == "clinician":
        patients = partial(Patients, snapshot, reader)
        pages["Worklist"] = partial(worklist_page, reading, patients)
        pages["Patient"] = partial(patient_page, reading, patients)
    chosen = _navigation(pages)
    if reading.synthetic:
        draw(wording.SYNTHETIC)
    chosen.run()
    st.divider()
    hidden = wording.small_cells(reading.rounded_to) if reading.rounded_to else ""
    draw(*small(hidden), freshness(reading), *small(wording.INTENDED_USE))


def _navigation(pages: dict[str, Callable[[], None]]) -> st.Page:
    """Every page has its address for every reader, so that a link is never lost on the way in."""
    listed = {
        title: st.Page(
            pages.get(title, _only_clinicians),
            title=title,
            url_path=title.lower(),
            visibility="visible" if title in pages else "hidden",
        )
        for title in _TITLES
    }
    st.session_state["pages"] = {title: listed[title] for title in _TITLES if title in pages}
    chosen = st.navigation(list(listed.values()), position="top" if pages else "hidden")
    if st.session_state.get("page") != chosen.title:
        st.session_state.update(page=chosen.title, view=None)
    return chosen


def _only_clinicians() -> None:
    text = "This page shows patients, so only a clinician may open it."
    draw(Heading(st.session_state["page"], 1), Notice(text))


def _turn_away(refusal: NoEntry) -> None:
    view = f"{_navigation({}).url_path}?{urlencode(st.query_params.to_dict())}".rstrip("?")
    draw(Heading("oncomart", 1), Notice(refusal.text, refusal.tone))
    if refusal.remedy:
        action = SIGN_IN if refusal.remedy == "Sign in" else SIGN_OUT
        form_button(refusal.remedy, f"{action}?{urlencode({'view': view})}")


@cache
def _styles() -> str:
    own = Path(__file__).with_name("app.css").read_text(encoding="utf-8")
    return f"<style>{stylesheet()}{own}</style>"
