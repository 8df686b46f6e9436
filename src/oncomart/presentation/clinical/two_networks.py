"""The inpatient and the registry network side by side, for typed values."""

from oncomart.learn.onnx.runtime import StoredModel
from oncomart.presentation import blocks as ui
from oncomart.presentation.clinical import patient_view
from oncomart.presentation.clinical.patients import Patients
from oncomart.presentation.numbers import percent
from oncomart.presentation.rows import Row

# The thesis's two networks, and their combination where a cohort has both sets of inputs.
JOINT = {
    "inpatient_prostate": "network",
    "registry_high_grade": "network",
    "linked_high_grade": "combiner",
}


def joint_models(patients: Patients) -> dict[str, StoredModel]:
    """Empty unless both networks exist."""
    found = {study: patients.model(study, name) for study, name in JOINT.items()}
    return {s: m for s, m in found.items() if m} if all(list(found.values())[:2]) else {}


def joint(patients: Patients, values: Row) -> ui.Blocks:
    chances, notices, models = {}, [], joint_models(patients)
    for study, model in models.items():
        findings = patients.reading.findings(study)
        label = "Combined: " * (JOINT[study] == "combiner") + findings.study["outcome_label"]
        answer = patient_view.ask(model, values)
        if isinstance(answer, str):
            notices.append(ui.Notice(answer, "stop", f"{label}: no answer."))
            continue
        chances[label] = answer.probability
        flaws = findings.rows("checks", model=JOINT[study], passed=False).distinct("message")
        if names := patient_view.imputed(model, answer):
            flaws.append(f"Typical values stand in for {names}.")
        if flaws:
            notices.append(ui.Notice(" ".join(flaws), "care", f"{label}."))
    yield from patient_view.identity(patients, {})
    if chances:
        yield ui.Tiles([ui.Tile(label, percent(chance)) for label, chance in chances.items()])
        yield patient_view.probability_bars("Probability chart", chances)
    yield from notices
    yield ui.Text(
        "The inpatient figure is the chance that such a discharge records prostate cancer, "
        "present or past. The registry figure holds only if cancer is present. They come from "
        "different people and must not be multiplied. A combined figure appears only where a "
        "linked cohort validated it."
    )
    inputs = patient_view.inputs_of(models.values())
    yield from patient_view.basis(patients, inputs, values, {s: JOINT[s] for s in models})
