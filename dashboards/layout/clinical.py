"""The pages that show patients."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import streamlit as st

from layout.aggregates import trained_study
from layout.drawing import choose_study, draw, plain, tabs
from oncomart.errors import InputError
from oncomart.learn.onnx.card import Input
from oncomart.presentation import html, numbers
from oncomart.presentation.blocks import Block, Heading, Notice, Text
from oncomart.presentation.patients import Patients
from oncomart.presentation.views import marker, overview, patient
from oncomart.presentation.views.worklist import worklist

_EXPORTS = {"CSV": ".csv", "Excel": ".xlsx"}
_TYPED_TESTS = 6


def worklist_page(patients: Patients) -> None:
    reading = patients.reading
    studies = {name: title for name, title in reading.studies.items() if name in reading.worklists}
    if not studies:
        draw([Heading("Worklist", 1), Notice("No study has a worklist yet.")])
        return
    study = choose_study("Worklist", studies)
    draw([*overview.doubts(reading, study), overview.waiting(reading, study)])
    with st.container(horizontal=True):
        for kind, suffix in _EXPORTS.items():
            name = f"{'synthetic-' * reading.synthetic}{study}-{reading.as_of}{suffix}"
            export = partial(patients.export, study, suffix)
            st.download_button(f"Export to {kind}", export, name, on_click="ignore")
    draw(worklist(patients.worklist(study)))


def patient_page(patients: Patients) -> None:
    if not (findings := trained_study("One patient", patients.reading)):
        return
    study, is_marker = (
        findings.name,
        bool(findings.rows("screening_settings", model=findings.headline)),
    )
    if not (is_marker or patient.live_model(patients, study) or patients.calculators(study)):
        draw([patient.no_model(findings)])
        return
    pages = {
        "Find by id": partial(_by_id, patients, study, is_marker),
        "Type values": partial(_typed_marker if is_marker else _typed, patients, study),
    }
    if study in patient.JOINT and patient.joint_models(patients):
        pages["Both networks"] = partial(_joint, patients, study)
    tabs(pages, "patient tab")


def _by_id(patients: Patients, study: str, is_marker: bool) -> None:
    box, choice = st.columns(2)
    wanted = box.text_input("Patient or record id", max_chars=200, autocomplete="off").strip()
    if not wanted:
        draw([Text("Type an id and press Enter. Each lookup is logged.", "small")])
        patients.index(study)  # while the reader types
        return
    found = patients.find(study, wanted)
    found = marker.stored_series(patients, study, found) if is_marker else found
    if not found:
        draw([Notice("No record of this study has that id.")])
    elif is_marker:
        _present(patients, study, marker.series(patients, study, found))
    else:
        labels = [f"{record['key']}, {numbers.day(record['day'])}" for record in found]
        position = 0
        if len(found) > 1:
            position = choice.selectbox("Record", range(len(found)), format_func=labels.__getitem__)
        _present(patients, study, patient.one_patient(patients, study, found[position]))


def _typed(patients: Patients, study: str) -> None:
    live = patient.live_model(patients, study)
    own = patient.inputs_of([live])
    every = patient.inputs_of([live, *(model for _, model in patients.calculators(study))])
    with st.form(f"typed {study}"):
        values = _fields(every[: len(own)])
        if every[len(own) :]:
            draw([Text("For the published calculators only:", "small")])
            values |= _fields(
                [item.model_copy(update={"if_missing": "unknown"}) for item in every[len(own) :]]
            )
        submitted = st.form_submit_button("Calculate", type="primary")
    if submitted:
        patients.log("calculate", study)
        record = patients.as_record(study, values)
        _present(patients, study, patient.one_patient(patients, study, record))


def _joint(patients: Patients, study: str) -> None:
    with st.form("joint"):
        values = _fields(patient.inputs_of(patient.joint_models(patients).values()))
        submitted = st.form_submit_button("Calculate", type="primary")
    if submitted:
        patients.log("calculate", study)
        _present(patients, study, patient.joint(patients, values))


def _typed_marker(patients: Patients, study: str) -> None:
    person = [
        Input(name="age", kind="number", label="Age at the first test", unit="years"),
        Input(name="family_history", kind="boolean", label="Family history"),
    ]
    with st.form(f"typed {study}"):
        about = _fields([item.model_copy(update={"if_missing": "unknown"}) for item in person])
        tests = []
        for n, column in enumerate(st.columns(_TYPED_TESTS), 1):
            month = column.number_input(
                f"Test {n}, month", value=0.0 if n == 1 else None, format="%g"
            )
            tests.append((month, column.number_input(f"Result {n}", value=None, format="%g")))
        unit = marker.result_label(patients, study)
        draw([Text(f"Count months from the first test. Results: {unit}.", "small")])
        submitted = st.form_submit_button("Calculate", type="primary")
    if not submitted:
        return
    given = [(month, result) for month, result in tests if None not in (month, result)]
    if not given or len(given) < sum(test != (None, None) for test in tests):
        raise InputError("Give each test both its month and its result.")
    patients.log("calculate", study)
    records = marker.typed_series(patients, study, given, about["age"], about["family_history"])  # type: ignore[arg-type]
    _present(patients, study, marker.series(patients, study, records))


def _fields(inputs: Sequence[Input]) -> dict[str, Any]:
    """Nothing is filled in or held to a range: the model itself refuses, and says why."""
    values: dict[str, Any] = {}
    for start in range(0, len(inputs), 4):
        for column, item in zip(
            st.columns(4, vertical_alignment="bottom"), inputs[start:], strict=False
        ):
            label = plain(item.label + (f", {item.unit}" if item.unit else ""))
            label += " (required)" * (item.if_missing == "refuse")
            key = f"{st.session_state['study']} {item.name}"
            if item.kind == "number":
                values[item.name] = column.number_input(
                    label, value=None, format="%g", placeholder=item.accepted, key=key
                )
            else:
                choices: Sequence[Any] = item.levels or (False, True)
                values[item.name] = column.selectbox(
                    label, choices, None, _choice, placeholder="Not known", key=key
                )
    return values


def _choice(value: str | bool) -> str:
    return ("no", "yes")[value] if isinstance(value, bool) else value.replace("_", " ")


def _present(patients: Patients, study: str, blocks: list[Block]) -> None:
    def page() -> str:
        patients.log("print", study)
        return html.document("One patient", patient.printable(patients, study, blocks))

    draw(blocks)
    st.download_button("Printable page", page, "patient.html", "text/html", on_click="ignore")
