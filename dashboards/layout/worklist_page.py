"""The worklist: every waiting patient, a page at a time, each a click from their own page."""

import json
import math
from collections.abc import Callable
from functools import partial

import streamlit as st

from layout.choices import choose, choose_study
from layout.drawing import download_button, draw
from oncomart.files import fingerprint
from oncomart.presentation.blocks import Notice, Text
from oncomart.presentation.clinical import waiting_list
from oncomart.presentation.clinical.lookup import PatientRef
from oncomart.presentation.clinical.patients import Patients
from oncomart.presentation.clinical.waiting_list import NO_SITE, REASONS, Sought
from oncomart.presentation.reading import Reading
from oncomart.presentation.views import overview

_PAGE_ROWS = 100
_EXPORTS = {"CSV": ".csv", "Excel": ".xlsx"}
_CLICKS = """
export default function ({ setTriggerValue }) {
  const open = (event) => {
    const row = event.target.closest("tr[data-target]");
    if (row && (event.target.closest("button") || getSelection().isCollapsed))
      setTriggerValue("target", row.dataset.target);
  };
  document.addEventListener("click", open);
  return () => document.removeEventListener("click", open);
}"""


def worklist_page(reading: Reading, patients_of: Callable[[str], Patients]) -> None:
    state = st.session_state
    state.pop("opened", None)
    if not (study := choose_study("Worklist", reading.studies, reading.worklists)):
        return
    patients = patients_of(study)
    draw(*overview.missing_patients(patients.release.workspace, reading, study))
    if study not in reading.worklists:
        draw(Notice("This study has no worklist."))
        return
    clicks = st.components.v2.component("worklist_clicks", js=_CLICKS)
    if clicked := clicks(key="clicks", on_target_change=lambda: None).target:
        shown, *target = json.loads(clicked)
        state["opened"] = shown, PatientRef(*target)
        st.switch_page(state["pages"]["Patient"], query_params={"study": shown})
    draw(*overview.doubts(reading, study), overview.waiting(reading, study))
    sought = _filters(patients)
    ranks = waiting_list.ranks(patients, sought)
    if not len(ranks):
        none = Notice("No waiting patient fits the search and filters.")
        draw(none if any(sought) else Notice("Nobody is waiting.", "good"))
        return

    pages = math.ceil(len(ranks) / _PAGE_ROWS)
    # The widget's state ends with the page, and the reader comes back to where they were.
    place = fingerprint(study, sought)
    page = min(state.setdefault("places", {}).get(place, 1), pages)
    paging, exports = st.columns([3, 2])
    if pages > 1:
        key = f"page {place} {pages}"
        page = state["places"][place] = paging.pagination(pages, default=page, key=key)
    with exports.container(horizontal=True, horizontal_alignment="right"):
        name = f"{'synthetic-' * reading.synthetic}{study}{'-part' * any(sought)}-{reading.as_of}"
        for kind, suffix in _EXPORTS.items():
            export = partial(waiting_list.export, patients, sought, suffix)
            download_button(f"Export to {kind}", name + suffix, export, of=sought)
    start = (page - 1) * _PAGE_ROWS
    rows = waiting_list.ranked(patients, ranks[start : start + _PAGE_ROWS])
    span = f"{start + 1:,} to {start + len(rows):,} of {len(ranks):,}"
    draw(Text(f"Showing {span}. {waiting_list.ORDER}", "small"), waiting_list.table(patients, rows))


def _filters(patients: Patients) -> Sought:
    sites, reasons = waiting_list.filters(patients)
    search, first, second = st.columns([4, 3, 3])
    text = search.text_input(
        "Search",
        max_chars=200,
        key=f"search {patients.study}",
        type="search",
        autocomplete="off",
        placeholder="Part of a patient's or record's id",
        live=True,
        persist_state="session",
    )
    names = {"": "All sites", NO_SITE: "Not recorded"}
    with first:
        options = ["", *sites] if sites != [NO_SITE] else [""]
        site = choose("site", "Site", options, lambda s: names.get(s, s), disabled=len(options) < 2)
    with second:
        reason = choose("reason", "Reason", ["", *reasons], lambda r: REASONS[r][0] if r else "Any")
    return Sought(text.strip(), site, reason)
