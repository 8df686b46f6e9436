"""The dashboard. Start it with `oncomart dashboard`, or with `streamlit run` in a workspace."""

from functools import partial

import streamlit as st
from layout import aggregates, clinical
from layout.drawing import draw
from layout.entry import admit, follow_releases, open_snapshot, open_workspace

from oncomart.errors import OncomartError
from oncomart.presentation import html, wording
from oncomart.presentation.blocks import Heading, Notice, Text
from oncomart.presentation.patients import Patients
from oncomart.presentation.reading import Reading
from oncomart.presentation.views.overview import freshness


def main() -> None:
    workspace = open_workspace()
    reader = admit(workspace)
    snapshot = open_snapshot(workspace)
    follow_releases(workspace, snapshot.release.id if snapshot else None)
    if snapshot is None:
        text = (
            "Put files in the workspace's inbox and run “oncomart refresh”. This page will follow."
        )
        draw([Heading("oncomart", 1), Notice(text, "plain", "Nothing has been published yet.")])
        return
    reading = Reading(snapshot, exact=reader.role == "clinician")
    pages = {
        "Overview": partial(aggregates.overview_page, workspace, reading),
        "Decision": partial(aggregates.decision_page, reading),
        "Evidence": partial(aggregates.evidence_page, snapshot, reading),
    }
    if reader.role == "clinician":
        patients = Patients(snapshot, reader)
        pages["Worklist"] = partial(clinical.worklist_page, patients)
        pages["Patient"] = partial(clinical.patient_page, patients)
    pages["Monitoring"] = partial(aggregates.monitoring_page, reading)
    pages["Data"] = partial(aggregates.quality_page, reading)
    listed = [st.Page(page, title=title, url_path=title.lower()) for title, page in pages.items()]
    st.session_state["pages"] = dict(zip(pages, listed, strict=True))
    chosen = st.navigation(listed, position="top")
    if reading.synthetic:
        draw([Notice(wording.SYNTHETIC, "care", "Synthetic data.")])
    chosen.run()
    st.divider()
    hidden = [Text(wording.small_cells(reading.rounded_to), "small")] if reading.rounded_to else []
    draw([*hidden, freshness(reading), Text(wording.INTENDED_USE, "small")])
    if st.user.get("is_logged_in"):
        draw([Text(f"Signed in as {reader.name}, a {reader.role}.", "small")])
        st.button("Sign out", on_click=st.logout)


st.set_page_config(page_title="oncomart", layout="wide")
st.html(
    f"<style>{html.stylesheet()} .stMainBlockContainer {{max-width: 1180px; padding-inline: 2rem}}"
    "</style>"
)
try:
    main()
except OncomartError as error:
    draw([Notice(str(error), "stop")])
