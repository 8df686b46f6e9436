"""One patient, found by id or typed in. Who is open is kept in the tab, and never in the link."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import streamlit as st

from layout.buttons import download_button
from layout.choices import choose_study, tabs
from layout.drawing import draw, plain
from oncomart.errors import InputError
from oncomart.files import fingerprint
from oncomart.learn.onnx.card import Input
from oncomart.presentation import wording
from oncomart.presentation.blocks import Block, Notice, Text
from oncomart.presentation.clinical import marker_view, patient_view, two_networks
from oncomart.presentation.clinical.lookup import PatientRef
from oncomart.presentation.clinical.patients import Patients
from oncomart.presentation.clinical.typed_records import read_form
from oncomart.presentation.rows import Row, Rows

_TYPED_TESTS = 6


def patient_page(patients: Patients) -> None:
    reading = patients.reading
    offered = [*reading.trained_studies, *reading.worklists]
    if not (study := choose_study("One patient", reading.studies, offered)):
        return
    findings, pages = reading.findings(study), {}
    is_marker = bool(findings.rows("screening_settings", model=findings.headline))
    can_answer = is_marker or patients.live_model(study) or patients.calculators(study)
    if can_answer or study in reading.worklists:
        pages["Find by id"] = partial(_by_id, patients, study, is_marker)
    if can_answer:
        pages["Type values"] = partial(_typed_marker if is_marker else _typed, patients, study)
    if study in two_networks.JOINT and two_networks.joint_models(patients):
        pages["Both networks"] = partial(_joint, patients, study)
    if pages:
        tabs({label: partial(_or_why_not, page) for label, page in pages.items()})
    else:
        title = "No model of this study gives a patient a number."
        draw([Notice(wording.why_no_model(findings.study), "stop", title)])


def _or_why_not(page: partial[None]) -> None:
    try:
        page()
    except InputError as error:
        draw([Notice(str(error), "stop")])


def _by_id(patients: Patients, study: str, is_marker: bool) -> None:
    box, beside = st.columns(2, vertical_alignment="bottom")
    with box:
        target = _from_worklist(study) or _from_box(patients, study)
    if target is None:
        return
    records = patients.records(study, target)
    records = marker_view.own_series(patients, study, records) if is_marker else records
    if not records:
        draw([Notice("No record of this study has that id.")])
    elif is_marker:
        _present(patients, study, marker_view.series(patients, study, records), target)
    else:
        with beside:
            record = _choose_record(study, target, records)
        blocks = patient_view.one_patient(patients, study, record, records)
        _present(patients, study, blocks, PatientRef.of(record))


def _from_worklist(study: str) -> PatientRef | None:
    state = st.session_state
    opened_in, target = state.get("opened", (None, None))
    if opened_in != study:
        return None
    with st.container(horizontal=True):
        if st.button("Back to the worklist"):
            st.switch_page(state["pages"]["Worklist"], query_params={"study": study})
        st.button("Find another patient", on_click=state.pop, args=("opened",))
    return target


def _from_box(patients: Patients, study: str) -> PatientRef | None:
    wanted = st.text_input("Patient or record id", max_chars=200, autocomplete="off").strip()
    if not wanted:
        draw([Text("Type an id and press Enter. Each lookup is logged.", "small")])
        patients.prepare(study)  # while the reader types
        return None
    meanings = patients.meanings(study, wanted)
    if not meanings:
        draw([Notice("No record of this study has that id.")])
    if len(meanings) < 2:
        return next(iter(meanings), None)
    labels = {
        target: plain(patient_view.meaning(target, rows)) for target, rows in meanings.items()
    }
    question = "That id fits more than one patient. Which do you mean?"
    key = fingerprint(study, wanted, list(labels))
    return st.radio(question, labels, None, labels.__getitem__, key)


def _choose_record(study: str, target: PatientRef, records: Rows) -> Row:
    """The one that was asked for, or else the one that stands for the patient."""
    own = {PatientRef.of(record): record for record in records}
    if len(own) == 1:
        return records[0]
    labels = {
        t: patient_view.record_label(r) + " (on the worklist)" * r["listed"] for t, r in own.items()
    }
    start = list(own).index(target) if target in own else 0
    key = fingerprint(study, target, list(labels.values()))
    return own[st.selectbox("Record", labels, start, labels.__getitem__, key)]


def _typed(patients: Patients, study: str) -> None:
    groups = patient_view.form(patients, study)
    entered: Row = {}
    with st.container(border=True):
        for title, inputs in groups.items():
            draw([Text(f"{title}:", "small")] * bool(title))
            entered |= _fields(study, inputs)
        if not _is_calculated(patients, study, entered):
            return
    values = read_form([item for inputs in groups.values() for item in inputs], entered)
    record = patients.typed(study).record(values)
    _present(patients, study, patient_view.one_patient(patients, study, record))


def _joint(patients: Patients, study: str) -> None:
    inputs = patient_view.inputs_of(two_networks.joint_models(patients).values())
    with st.container(border=True):
        entered = _fields(study, inputs)
        if not _is_calculated(patients, study, entered):
            return
    _present(patients, study, two_networks.joint(patients, read_form(inputs, entered)))


def _typed_marker(patients: Patients, study: str) -> None:
    result = marker_view.result_input(patients, study)
    with st.container(border=True):
        about = _fields(study, marker_view.ABOUT)
        tests = []
        for n, column in enumerate(st.columns(_TYPED_TESTS), 1):
            with column:
                month = _text(f"Test {n}, month", f"{study} month {n}", "0" * (n == 1))
                tests.append((month, _text(f"Result {n}", f"{study} result {n}")))
        unit = ", ".join(filter(None, (result.label, result.unit)))
        draw(
            [
                Text(
                    f"Count months from baseline, which is the first test. Results: {unit}.",
                    "small",
                )
            ]
        )
        if not _is_calculated(patients, study, [about, tests]):
            return
    records = marker_view.typed_series(patients, study, about, tests)
    _present(patients, study, marker_view.series(patients, study, records))


def _fields(study: str, inputs: Sequence[Input]) -> Row:
    """Nothing is filled in or held to a range: the model itself refuses, and says why."""
    entered: Row = {}
    for start in range(0, len(inputs), 4):
        columns = st.columns(4, vertical_alignment="bottom")
        for column, item in zip(columns, inputs[start:], strict=False):
            label = plain(item.label + (f", {item.unit}" if item.unit else ""))
            label += " (required)" * (item.if_missing == "refuse")
            key = f"{study} {item.name} {item.unit} {item.levels}"
            with column:
                if item.kind == "number":
                    entered[item.name] = _text(label, key, placeholder=item.accepted)
                else:
                    choices: Sequence[Any] = item.levels or (False, True)
                    entered[item.name] = st.selectbox(
                        label,
                        choices,
                        None,
                        patient_view.choice_label,
                        key,
                        placeholder="Not known",
                    )
    return entered


def _text(label: str, key: str, value: str = "", placeholder: str = "") -> str:
    """A browser's own number field drops the comma of 4,5 and the sign of >100."""
    look: dict[str, Any] = {"autocomplete": "off", "placeholder": placeholder, "live": True}
    return st.text_input(label, value, 40, key, **look).strip()


def _is_calculated(patients: Patients, study: str, entered: object) -> bool:
    """An answer is shown only while the form holds the values that it was asked for."""
    asked = fingerprint(study, entered)
    if st.button("Calculate", type="primary"):
        patients.log("calculate", study)
        st.session_state["calculated"] = asked
    return st.session_state.get("calculated") == asked


def _present(
    patients: Patients, study: str, blocks: list[Block], target: PatientRef | None = None
) -> None:
    def page() -> str:
        patients.log("print", study, patient=target.logged_as if target else None)
        return patient_view.printable(patients, patients.reading.studies[study], blocks)

    who, *rest = blocks
    with st.container(key="who", horizontal=True, vertical_alignment="center"):
        draw([who])
        of = target or st.session_state["calculated"]
        download_button("Printable page", "patient.html", page, of=(study, of))
    draw(rest)
