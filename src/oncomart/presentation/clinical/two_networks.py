"""The inpatient and the registry network side by side, for typed values."""

from oncomart.learn.onnx.runtime import StoredModel
from oncomart.presentation.blocks import Block, Figure, Notice, Text, Tile, Tiles
from oncomart.presentation.charts import plain
from oncomart.presentation.clinical.patient_view import (
    ask,
    identity,
    imputed,
    inputs_of,
    provenance,
    values_used,
)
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


def joint(patients: Patients, values: Row) -> list[Block]:
    bars, blocks, models = [], [], joint_models(patients)
    for study, model in models.items():
        findings = patients.reading.findings(study)
        label = "Combined: " * (JOINT[study] == "combiner") + findings.study["outcome_label"]
        answer = ask(model, values)
        if isinstance(answer, str):
            blocks.append(Notice(answer, "stop", f"{label}: no answer."))
            continue
        bars.append({"label": label, "x": answer.probability, "tip": percent(answer.probability)})
        flaws = [
            check["message"] for check in findings.rows("checks", model=JOINT[study], passed=False)
        ]
        flaws += [f"Typical values stand in for {imputed(model, answer)}."] * bool(answer.imputed)
        blocks += [Notice(" ".join(flaws), "care", f"{label}.")] if flaws else []
    text = (
        "The inpatient figure is the chance that such a discharge records prostate cancer, "
        "present or past. The registry figure holds only if cancer is present. They come from "
        "different people and must not be multiplied. A combined figure appears only where a "
        "linked cohort validated it."
    )
    shown = identity(patients, {})
    if bars:
        shown.append(Tiles([Tile(bar["label"], bar["tip"]) for bar in bars]))
        shown.append(Figure("Probability chart", plain.bars(bars, "Probability")))
    used = values_used(inputs_of(models.values()), values)
    return [*shown, *blocks, Text(text), *used, provenance(patients, {s: JOINT[s] for s in models})]
