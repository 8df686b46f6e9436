"""One patient: the live model's answer, why, and what other calculators say."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from oncomart.errors import InputError
from oncomart.learn.onnx.card import Input
from oncomart.learn.onnx.runtime import StoredModel
from oncomart.presentation import numbers, wording
from oncomart.presentation.blocks import (
    Block,
    Figure,
    Heading,
    Notice,
    SideBySide,
    Text,
    TextTable,
    Tile,
    Tiles,
    facts,
)
from oncomart.presentation.charts import diagrams, plain
from oncomart.presentation.findings import Findings
from oncomart.presentation.numbers import percent
from oncomart.presentation.patients import Patients
from oncomart.presentation.rows import Row
from oncomart.presentation.views.model import nomogram
from oncomart.presentation.views.overview import doubts
from oncomart.scoring.prediction import Prediction, predict

# The thesis's two networks, and their combination where a cohort has both sets of inputs.
JOINT = {
    "inpatient_prostate": "network",
    "registry_high_grade": "network",
    "linked_high_grade": "combiner",
}


def live_model(patients: Patients, study: str) -> StoredModel | None:
    live = patients.reading.findings(study).live
    return patients.model(study, live["model"]) if live else None


def no_model(findings: Findings) -> Notice:
    return Notice(
        wording.why_no_model(findings.study),
        "stop",
        "No model of this study gives a patient a number.",
    )


def inputs_of(models: Iterable[StoredModel | None]) -> list[Input]:
    """Each input once, with the limits of the first model that has it and the levels of all."""
    merged: dict[str, Input] = {}
    for item in (item for model in models if model for item in model.card.inputs):
        first = merged.setdefault(item.name, item)
        levels = tuple(dict.fromkeys(first.levels + item.levels))
        merged[item.name] = first.model_copy(update={"levels": levels})
    return list(merged.values())


def ask(model: StoredModel, values: Mapping[str, Any]) -> Prediction | str:
    """The model's answer, or in plain words why it gives none."""
    try:
        return predict(model, {item.name: values.get(item.name) for item in model.card.inputs})
    except InputError as refusal:
        return in_labels(model, str(refusal))


def in_labels(model: StoredModel, refusal: str) -> str:
    labels = {item.name: item.label for item in model.card.inputs}
    reason = refusal.removeprefix(f"{model.card.name} gives no answer: ")
    return wording.sentence(re.sub(r"^\w+", lambda name: labels.get(name[0], name[0]), reason))


def one_patient(patients: Patients, study: str, record: Row) -> list[Block]:
    findings, model = patients.reading.findings(study), live_model(patients, study)
    values, rule = record["values"], rule_tile(findings, record)
    blocks = identity(record)
    answer = ask(model, values) if model else wording.why_no_model(findings.study)
    if step := record["left_out"]:
        answer = f"The study is only of records that meet “{step}”, and this one does not."
    if model is None or isinstance(answer, str):
        blocks += [Notice(str(answer), "stop", "The model gives no answer."), Tiles(rule)]
    else:
        tiles = [probability_tile(findings, answer), *threshold_tile(findings, answer), *rule]
        blocks += [*doubts(patients.reading, study), Tiles(tiles)]
        blocks += explanation(findings, model, answer)
    calculators = patients.calculators(study)
    if not step:
        blocks += _calculators(patients, findings, values)
    if not isinstance(answer, str):
        blocks += nomogram(findings, str(findings.headline), answer.contributions)
    inputs = inputs_of([model, *(calculator for _, calculator in calculators)])
    given = {item.label: _value(item, values.get(item.name)) for item in inputs}
    return [*blocks, Heading("Values used"), facts(given), provenance(patients, findings)]


def identity(record: Row) -> list[Block]:
    if "key" not in record:
        return []
    parts = [
        f"Record {record['key']}",
        record["site"],
        record["day"] and numbers.day(record["day"]),
    ]
    title = f"Patient {record['patient_id']}" if record["patient_id"] else "Patient"
    blocks: list[Block] = [Heading(title, aside=" · ".join(filter(None, parts)))]
    if record["outcome"] or record["diagnosed"]:
        blocks.append(
            Notice("This record already shows a diagnosis. No figure below changes that.", "care")
        )
    elif record["outcome"] is not None:
        blocks.append(Notice("This record's result is already known: it did not have the outcome."))
    return blocks


def provenance(patients: Patients, findings: Findings) -> Text:
    model = (
        f"Model: {findings.title(findings.live['model'])} ({findings.live['version']}). "
        if findings.live
        else ""
    )
    return Text(f"{model}Release {patients.reading.id}. {wording.INTENDED_USE}", "small")


def rule_tile(findings: Findings, record: Row) -> list[Tile]:
    label, positive = findings.study["rule_label"], record["rule_positive"]
    verdict = "Check it" if positive is None else wording.result(positive)
    return [Tile("Today's rule", verdict, f"The rule: {label}")] if label else []


def threshold_tile(findings: Findings, answer: Prediction) -> list[Tile]:
    threshold = findings.live["threshold"]
    if findings.live["status"] != "promoted":
        return [Tile("Threshold", "None in use", "the model is provisional")] * bool(threshold)
    side = "Above" if answer.probability >= threshold else "Below"
    return [Tile("Threshold", side, f"it is {numbers.threshold(threshold)}")]


def probability_tile(findings: Findings, answer: Prediction) -> Tile:
    ends = "95% interval {} to {}".format(*map(percent, answer.interval)) if answer.interval else ""
    return Tile(wording.probability_title(findings.study), percent(answer.probability), ends)


def explanation(findings: Findings, model: StoredModel, answer: Prediction) -> list[Block]:
    """The answer as so many in a hundred, and what each factor adds to it."""
    chance = float(answer.probability or 0)
    labels = {item.name: item.label for item in model.card.inputs}
    blocks: list[Block] = []
    if answer.imputed:
        names = _imputed(model, answer)
        blocks.append(
            Notice(f"{names}. The model used typical values instead.", "care", "Not known:")
        )
    people = 100 if chance >= 0.01 else 1000
    affected = min(round(chance * people), people - 1)
    many = f"About {affected}" if affected else "Fewer than 1"
    title = f"{many} in {people:,} {findings.units} like this"
    caption = f"Coloured: {findings.study['outcome_label']}."
    figures = [Figure(title, diagrams.icon_array(affected, people), caption)]
    if len(answer.probabilities) > 2:
        bars = [
            {"label": wording.words(c), "x": p, "tip": percent(p)}
            for c, p in answer.probabilities.items()
        ]
        figures.append(Figure("Each outcome", plain.bars(bars, "Probability")))
    elif answer.contributions:
        bars = [
            {
                "label": labels[name],
                "x": shift,
                "tip": f"× {numbers.ratio(math.exp(min(shift, 20)))}",
            }
            | {"series": "Raises it" if shift > 0 else "Lowers it"}
            for name, shift in sorted(answer.contributions.items(), key=lambda item: item[1])
        ]
        spec = plain.bars(bars, "Effect on the odds", ("Lowers it", "Raises it"), what="Factor")
        caption = "Each factor multiplies the odds of the study's average patient by this much."
        figures.append(Figure("What each factor adds", spec, caption))
    return [*blocks, SideBySide(figures)]


def _imputed(model: StoredModel, answer: Prediction) -> str:
    return ", ".join(item.label for item in model.card.inputs if item.name in answer.imputed)


def _calculators(patients: Patients, findings: Findings, values: Mapping[str, Any]) -> list[Block]:
    body, outcome = [], findings.study["outcome_class"]
    for equation, model in patients.calculators(findings.name):
        answer = ask(model, values)
        if isinstance(answer, str):
            body.append([equation.title, "No answer", answer])
            continue
        says = [] if answer.points is None else [f"{answer.points:g} points"]
        if counted := [
            c for c in equation.predicts.get(outcome, (outcome,)) if c in answer.probabilities
        ]:
            says.insert(0, percent(sum(answer.probabilities[name] for name in counted)))
        says += [f"class: {answer.category}"] if answer.category else []
        ratio = (
            findings.metric(equation.name, "observed_over_expected")
            if equation.name in findings.models
            else {}
        )
        here = "Not validated here." if equation.name not in findings.models else ""
        if ratio.get("value"):
            here = f"Here, cases were {numbers.ratio(ratio['value'])} times what it expected."
        body.append([equation.title, ", ".join(says), here])
    header = ["Calculator", "Says", "Remark"]
    return [Heading("What published calculators say"), TextTable(header, body, 3)] if body else []


def _value(item: Input, value: Any) -> str:
    if value is None:
        return "not known"
    if item.kind == "number":
        return f"{float(value):g} {item.unit or ''}".strip()
    return ("no", "yes")[bool(value)] if item.kind == "boolean" else str(value)


def joint_models(patients: Patients) -> dict[str, StoredModel]:
    """Empty unless both networks exist."""
    found = {study: patients.model(study, name) for study, name in JOINT.items()}
    return {s: m for s, m in found.items() if m} if all(list(found.values())[:2]) else {}


def joint(patients: Patients, values: Mapping[str, Any]) -> list[Block]:
    bars, blocks = [], []
    for study, model in joint_models(patients).items():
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
        flaws += [f"Typical values stand in for {_imputed(model, answer)}."] * bool(answer.imputed)
        blocks += [Notice(" ".join(flaws), "care", f"{label}.")] if flaws else []
    text = (
        "The inpatient figure is the chance that such a discharge records prostate cancer, "
        "present or past. The registry figure holds only if cancer is present. They come from "
        "different people and must not be multiplied. A combined figure appears only where a "
        "linked cohort validated it."
    )
    shown: list[Block] = []
    if bars:
        shown.append(Tiles([Tile(bar["label"], bar["tip"]) for bar in bars]))
        shown.append(Figure("Probability chart", plain.bars(bars, "Probability")))
    return [*shown, *blocks, Text(text), Text(wording.INTENDED_USE, "small")]


def printable(patients: Patients, study: str, blocks: list[Block]) -> list[Block]:
    start: list[Block] = [Heading(patients.reading.studies[study], 1)]
    if patients.reading.synthetic:
        start.append(Notice(wording.SYNTHETIC, "care", "Synthetic data."))
    return start + blocks
