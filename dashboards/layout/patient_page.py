"""One patient, found by id or typed in. Who is open is kept in the tab, and never in the link."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import streamlit as st

from layout.choices import choose_study, tabs
from layout.drawing import download_button, draw, grid, plain
from oncomart.errors import InputError
from oncomart.files import fingerprint
from oncomart.learn.onnx.card import Input
from oncomart.presentation import wording
from oncomart.presentation.blocks import Blocks, Notice, Text
from oncomart.presentation.clinical import marker_view, patient_view, two_networks
from oncomart.presentation.clinical.lookup import PatientRef
from oncomart.presentation.clinical.patients import Patients
from oncomart.presentation.clinical.typed_records import read_form
from oncomart.presentation.reading import Reading
from oncomart.presentation.rows import Row, Rows

_TYPED_TESTS = 6
_NOT_FOUND = Notice("No record of this study has that id.")


def patient_page(reading: Reading, patients_of: Callable[[str], Patients]) -> None:
    offered = [*reading.trained_studies, *reading.worklists]
    if not (study := choose_study("One patient", reading.studies, offered)):
        return
    patients, findings, pages = patients_of(study), reading.findings(study), {}
    is_marker = marker_view.is_series(patients)
    can_answer = is_marker or patients.live_model or patients.calculators
    if can_answer or study in reading.worklists:
        pages["Find by id"] = _by_id
    if can_answer:
        pages["Type values"] = _typed_marker if is_marker else _typed
    if study in two_networks.JOINT and two_networks.joint_models(patients):
        pages["Both networks"] = _joint
    if not pages:
        title = "No model of this study gives a patient a number."
        draw(Notice(findings.why_no_model, "stop", title))
        return
    with tabs(pages) as tab:
        try:
            pages[tab](patients)
        except InputError as error:
            draw(Notice(str(error), "stop"))


def _by_id(patients: Patients) -> None:
    box, beside = st.columns(2, vertical_alignment="bottom")
    with box:
        target = _from_worklist(patients.study) or _from_box(patients)
    if target is None:
        return
    records, is_marker = patients.records(target), marker_view.is_series(patients)
    records = marker_view.own_series(patients, records) if is_marker else records
    if not records:
        draw(_NOT_FOUND)
    elif is_marker:
        _present(patients, marker_view.series(patients, records), target)
    else:
        with beside:
            record = _choose_record(patients.study, target, records)
        _present(
            patients, patient_view.one_patient(patients, record, records), PatientRef.of(record)
        )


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


def _from_box(patients: Patients) -> PatientRef | None:
    wanted = st.text_input("Patient or record id", max_chars=200, autocomplete="off").strip()
    if not wanted:
        draw(Text("Type an id and press Enter. Each lookup is logged.", "small"))
        patients.prepare()  # while the reader types
        return None
    meanings = patients.meanings(wanted)
    if not meanings:
        draw(_NOT_FOUND)
    if len(meanings) < 2:
        return next(iter(meanings), None)
    labels = {each: plain(patient_view.meaning(each, rows)) for each, rows in meanings.items()}
    question = "That id fits more than one patient. Which do you mean?"
    key = fingerprint(patients.study, wanted, list(labels))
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


def _typed(patients: Patients) -> None:
    if (values := _form(patients, patient_view.form(patients))) is not None:
        _present(patients, patient_view.one_patient(patients, patients.typed.record(values)))


def _joint(patients: Patients) -> None:
    inputs = patient_view.inputs_of(two_networks.joint_models(patients).values())
    if (values := _form(patients, {"": inputs})) is not None:
        _present(patients, two_networks.joint(patients, values))


def _form(patients: Patients, groups: dict[str, list[Input]]) -> Row | None:
    """None until an answer is asked for."""
    entered: Row = {}
    with st.container(border=True):
        for title, inputs in groups.items():
            if title:
                draw(Text(f"{title}:", "small"))
            entered |= _fields(patients.study, inputs)
        is_asked = _is_calculated(patients, entered)
    return read_form(chain(*groups.values()), entered) if is_asked else None


def _typed_marker(patients: Patients) -> None:
    study, result, tests = patients.study, marker_view.result_input(patients), []
    with st.container(border=True):
        about = _fields(study, marker_view.ABOUT)
        for n, column in enumerate(st.columns(_TYPED_TESTS), 1):
            with column:
                month = _text(f"Test {n}, month", f"{study} month {n}", "0" * (n == 1))
                tests.append((month, _text(f"Result {n}", f"{study} result {n}")))
        unit = wording.with_unit(result.label, result.unit)
        draw(
            Text(f"Count months from baseline, which is the first test. Results: {unit}.", "small")
        )
        if not _is_calculated(patients, [about, tests]):
            return
    _present(
        patients, marker_view.series(patients, marker_view.typed_series(patients, about, tests))
    )


def _fields(study: str, inputs: Sequence[Input]) -> Row:
    entered = {}
    for column, item in grid(inputs, 4, vertical_alignment="bottom"):
        with column:
            entered[item.name] = _field(item, f"{study} {item.name} {item.unit} {item.levels}")
    return entered


def _field(item: Input, key: str) -> Any:
    """Nothing is filled in or held to a range: the model itself refuses, and says why."""
    label = plain(wording.with_unit(item.label, item.unit))
    label += " (required)" if item.if_missing == "refuse" else ""
    if item.kind == "number":
        return _text(label, key, placeholder=item.accepted)
    levels: Sequence[Any] = item.levels or (False, True)
    return st.selectbox(
        label, levels, None, patient_view.choice_label, key, placeholder="Not known"
    )


def _text(label: str, key: str, value: str = "", placeholder: str = "") -> str:
    """A browser's own number field drops the comma of 4,5 and the sign of >100."""
    look: dict[str, Any] = {"autocomplete": "off", "placeholder": placeholder, "live": True}
    return st.text_input(label, value, 40, key, **look).strip()


def _is_calculated(patients: Patients, entered: object) -> bool:
    """An answer is shown only while the form holds the values that it was asked for."""
    asked = fingerprint(patients.study, entered)
    if st.button("Calculate", type="primary"):
        patients.log("calculate")
        st.session_state["calculated"] = asked
    return st.session_state.get("calculated") == asked


def _present(patients: Patients, answer: Blocks, target: PatientRef | None = None) -> None:
    def page() -> bytes:
        patients.log("print", patient=target.logged_as if target else None)
        return patient_view.printable(patients, [who, *rest])

    who, *rest = answer
    with st.container(key="who", horizontal=True, vertical_alignment="center"):
        draw(who)
        of = target or st.session_state["calculated"]
        download_button("Printable page", "patient.html", page, of=(patients.study, of))
    draw(*rest)
