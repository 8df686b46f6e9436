"""One patient: the live model's answer, why, and what other calculators say."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from itertools import chain
from typing import Any

import numpy as np

from oncomart.errors import InputError
from oncomart.learn.onnx.card import Input
from oncomart.learn.onnx.fitted import settled
from oncomart.learn.onnx.runtime import StoredModel
from oncomart.presentation import blocks as ui
from oncomart.presentation import numbers, wording
from oncomart.presentation.charts import diagrams, plain
from oncomart.presentation.clinical.lookup import PatientRef
from oncomart.presentation.clinical.patients import Patients
from oncomart.presentation.clinical.typed_records import qualifier_column
from oncomart.presentation.findings import Findings
from oncomart.presentation.numbers import percent
from oncomart.presentation.relabelling import in_words
from oncomart.presentation.rendering import html_document
from oncomart.presentation.rows import Row, Rows
from oncomart.presentation.views.model import nomogram
from oncomart.presentation.views.overview import doubts
from oncomart.scoring.prediction import Prediction, predict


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


def in_labels(model: StoredModel | None, refusal: str) -> str:
    """A refusal starts with the name of the input at fault."""
    labels = {item.name: item.label for item in model.card.inputs} if model else {}
    reason = refusal.split(" gives no answer: ", 1)[-1]
    reason = re.sub(r"^\w+", lambda name: labels.get(name[0], name[0]), reason)
    return wording.sentence(in_words(reason, labels))


def one_patient(patients: Patients, record: Row, others: Sequence[Row] = ()) -> ui.Blocks:
    """`others` are the same patient's records."""
    findings, model, values = patients.findings, patients.live_model, record["values"]
    rule = rule_tile(patients, record)
    yield from identity(patients, record)
    if said := " ".join(_other_records(patients, record, others)):
        yield ui.Notice(said, "care")
    answer = ask(model, values) if model else findings.why_no_model
    if step := record["left_out"]:
        answer = f"The study is only of records that meet “{step}”, and this one does not."
    if model is None or isinstance(answer, str):
        yield from (ui.Notice(str(answer), "stop", "The model gives no answer."), ui.Tiles(rule))
    else:
        yield from doubts(patients.reading, patients.study)
        yield ui.Tiles([*answer_tiles(findings, answer), *rule])
        yield from explanation(findings, model, answer, values)
    if not step:
        yield from _calculators(patients, values)
    if not isinstance(answer, str):
        yield from nomogram(findings, findings.headline, answer.contributions)
    yield from basis(patients, chain(*form(patients).values()), values)


def form(patients: Patients) -> dict[str, list[Input]]:
    """All that the page can use, in groups by what it is needed for."""
    every = inputs_of([patients.live_model, *patients.calculators.values()])
    own, names = len(inputs_of([patients.live_model])), {item.name for item in every}
    optional = [item.model_copy(update={"if_missing": "unknown"}) for item in every[own:]]
    groups = {
        "": every[:own],
        "For the published calculators only": optional,
        "For today's rule only": [i for i in patients.typed.rule_inputs() if i.name not in names],
    }
    return {title: inputs for title, inputs in groups.items() if inputs}


def identity(patients: Patients, record: Row) -> ui.Blocks:
    """Who is open. Every answer starts with this."""
    if "record_id" not in record:
        yield ui.Heading("Typed values", aside="no stored patient is open")
        return
    title = f"Patient {record['patient_id']}" if record["patient_id"] else "No patient id"
    yield ui.Heading(title, 2, record_label(record))
    if is_future(patients, record):
        yield ui.Notice("This record is dated in the future. Check its date.", "care")
    if record["outcome"] or record["diagnosed"]:
        yield ui.Notice(
            "This record already shows a diagnosis. No figure below changes that.", "care"
        )
    elif record["outcome"] is not None:
        yield ui.Notice("This record's result is already known: it did not have the outcome.")


def is_future(patients: Patients, record: Row) -> bool:
    return bool((record.get("record_date") or date.min) > patients.reading.as_of)


def record_label(record: Row) -> str:
    key = ":".join(filter(None, (record["record_id"], record["record_qualifier"])))
    day = numbers.day(record["record_date"]) if record["record_date"] else "no date"
    is_test = record["values"].get("test_id") == key  # an id of ours, which no reader knows
    name = "Test" if is_test else f"Record {key}"
    if is_test and not record["record_date"]:
        day = f"day {record['values']['day']:g}"
    return " · ".join(filter(None, (name, record["site"], day)))


def meaning(target: PatientRef, records: Rows) -> str:
    """One of the things that a typed id may mean."""
    if target.record_id:
        whose = f"patient {target.patient_id}" if target.patient_id else "an unnamed patient"
        return f"{record_label(records[0])}, of {whose}"
    sites = ", ".join(filter(None, records.distinct("site")))
    days = records.having("record_date").distinct("record_date")
    seen = f"last record {numbers.day(max(days))}" if days else ""
    return " · ".join(filter(None, (f"Patient {target.patient_id}", sites, seen)))


def _other_records(patients: Patients, record: Row, others: Sequence[Row]) -> Iterator[str]:
    rest = Rows(other for other in others if other is not record)
    if listed := rest.first(listed=True):
        yield f"The worklist lists another record of this patient: {record_label(listed)}."
    day, today = record.get("record_date") or date.max, patients.reading.as_of
    later = [other for other in rest.having("record_date") if day < other["record_date"] <= today]
    if later and (newest := max(later, key=lambda other: other["record_date"])) is not listed:
        yield f"This patient has a later record: {record_label(newest)}."
    if not record.get("outcome") and (diagnosed := rest.first(outcome=True)):
        yield f"Another record of this patient has the outcome: {record_label(diagnosed)}."


def basis(
    patients: Patients, inputs: Iterable[Input], values: Row, asked: Mapping[str, str] | None = None
) -> ui.Blocks:
    """What an answer rests on. `asked` names a model in each study, if not the live one."""
    yield ui.Heading("Values used")
    yield ui.Facts({item.label: written(item, values) for item in inputs})
    reading, text = patients.reading, ""
    for study, model in (
        asked or {patients.study: patients.findings.live.get("model", "")}
    ).items():
        if model:
            findings = reading.findings(study)
            text += f"Model: {findings.title(model)}, version {findings.study['version']}. "
    yield ui.Text(
        f"{text}Release {reading.id}, published {numbers.day(reading.published_at)}.", "small"
    )


def rule_tile(patients: Patients, record: Row) -> list[ui.Tile]:
    if not (rule := patients.release.studies[patients.study].rule):
        return []
    if record["rule_positive"] is None:
        return [ui.Tile("Today's rule", "Not known", f"These values do not settle: {rule.label}")]
    return [
        ui.Tile("Today's rule", wording.result(record["rule_positive"]), f"The rule: {rule.label}")
    ]


def answer_tiles(findings: Findings, answer: Prediction) -> Iterator[ui.Tile]:
    ends = "95% interval {} to {}".format(*map(percent, answer.interval)) if answer.interval else ""
    yield ui.Tile(findings.output_title, percent(answer.probability), ends)
    threshold = findings.live["threshold"]
    if findings.live["status"] == "promoted":
        side = "Above" if settled(np.array(answer.probability)) >= threshold else "Below"
        yield ui.Tile("Threshold", side, f"it is {numbers.threshold(threshold)}")
    elif threshold:
        yield ui.Tile("Threshold", "None in use", "the model is provisional")


def explanation(
    findings: Findings, model: StoredModel, answer: Prediction, values: Row
) -> ui.Blocks:
    """The answer as so many in a hundred, and what each factor adds to it."""
    chance, inputs = float(answer.probability or 0), model.card.inputs
    labels = findings.labels | {i.name: f"{i.label}: {written(i, values)}" for i in inputs}
    if bounds := [labels[item.name] for item in inputs if values.get(qualifier_column(item.name))]:
        text = "The model took the limit itself, so the true answer may lie further out."
        yield ui.Notice(f"{'; '.join(bounds)}. {text}", "care", "Known only as a limit.")
    if names := imputed(model, answer):
        yield ui.Notice(f"{names}. The model used typical values instead.", "care", "Not known:")
    people = 100 if chance >= 0.01 else 1000
    rounded = round(chance * people)
    affected = min(rounded, people - 1)
    many = {0: "Fewer than 1", people: f"More than {affected}"}.get(rounded, f"About {rounded}")
    title = f"{many} in {people:,} {findings.units} like this"
    caption = f"Coloured: {findings.outcome}."
    figures = [ui.Figure(title, diagrams.icon_array(affected, people), caption)]
    if len(answer.probabilities) > 2:
        classes = {wording.words(name): p for name, p in answer.probabilities.items()}
        figures.append(probability_bars("Each outcome", classes))
    elif answer.contributions:
        bars = [
            {"label": labels.get(name) or wording.words(name), "x": shift}
            | {"tip": f"× {numbers.ratio(math.exp(min(shift, 20)))}"}
            | {"series": "Raises it" if shift > 0 else "Lowers it"}
            for name, shift in sorted(answer.contributions.items(), key=lambda item: -abs(item[1]))
        ]
        scale = "hazard" if model.card.horizon else "odds"
        spec = plain.bars(bars, f"Effect on the {scale}", ("Lowers it", "Raises it"), what="Factor")
        caption = f"Each factor multiplies the {scale} of the study's average patient by this much."
        figures.append(ui.Figure("What each factor adds", spec, caption))
    yield ui.SideBySide(figures)


def probability_bars(title: str, chances: Mapping[str, float | None]) -> ui.Figure:
    bars = [{"label": label, "x": p, "tip": percent(p)} for label, p in chances.items()]
    return ui.Figure(title, plain.bars(bars, "Probability"))


def imputed(model: StoredModel, answer: Prediction) -> str:
    return ", ".join(item.label for item in model.card.inputs if item.name in answer.imputed)


def _calculators(patients: Patients, values: Row) -> list[ui.Block]:
    body, findings, kind = [], patients.findings, patients.release.studies[patients.study].kind
    for name, model in patients.calculators.items():
        answer, title = ask(model, values), model.card.title
        if isinstance(answer, str):
            body.append([title, "No answer", answer])
            continue
        says = [] if answer.points is None else [f"{answer.points:g} points"]
        # One that was validated here has had its classes joined into this outcome already.
        if counted := kind.counted_classes(model.card) or model.card.classes[1:]:
            chance = sum(answer.probabilities[each] for each in counted)
            says.insert(0, percent(chance) + findings.horizon)
        says += [f"class: {choice_label(answer.category)}"] if answer.category else []
        here = "Not validated here."
        if name in findings.models:
            ratio = findings.metric(name, wording.RATIO).get("value")
            here = f"Here, cases were {numbers.ratio(ratio)} times what it expected." * bool(ratio)
        body.append([title, ", ".join(says), here])
    table = ui.TextTable(["Calculator", "Says", "Remark"], body, 3)
    return ui.section("What published calculators say", table)


def written(item: Input, values: Row) -> str:
    """A patient's value with its unit, and its sign if it is only a bound."""
    value = values.get(item.name)
    if value is None:
        return "not known"
    if item.kind == "number":
        bound = values.get(qualifier_column(item.name)) or ""
        return f"{bound}{float(value):g} {item.unit or ''}".strip()
    return choice_label(bool(value) if item.kind == "boolean" else str(value))


def choice_label(value: str | bool) -> str:
    return ("no", "yes")[value] if isinstance(value, bool) else value.replace("_", " ")


def printable(patients: Patients, blocks: list[ui.Block]) -> bytes:
    now = datetime.now().astimezone()
    printed = f"Printed on {numbers.day(now)}, {now:%H:%M %Z}, by {patients.reader.name}."
    start = [ui.Heading(patients.findings.study["title"], 1), ui.Text(printed, "small")]
    if patients.reading.synthetic:
        start.append(wording.SYNTHETIC)
    return html_document("One patient", [*start, *blocks, ui.Text(wording.INTENDED_USE, "small")])
