"""One person's marker over time, and which rule fired at each test."""

from collections.abc import Sequence

from oncomart.learn.onnx.runtime import StoredModel
from oncomart.presentation import numbers, wording
from oncomart.presentation.blocks import (
    Block,
    Figure,
    Heading,
    Notice,
    Text,
    TextTable,
    Tile,
    Tiles,
)
from oncomart.presentation.charts import diagrams
from oncomart.presentation.numbers import measure, percent
from oncomart.presentation.patients import Patients
from oncomart.presentation.rows import Row, Rows
from oncomart.presentation.views import patient
from oncomart.presentation.views.model import nomogram
from oncomart.presentation.views.overview import doubts
from oncomart.presentation.views.screening import RECONSTRUCTION
from oncomart.scoring.marker_series import DAYS_A_MONTH, read_tests, typed_tests
from oncomart.studies.validation.marker_rules import CONDITIONS

_MARKERS = {"ca125": "CA-125, U/ml", "psa": "PSA, ng/ml"}


def result_label(patients: Patients, study: str) -> str:
    return _MARKERS.get(patients.marker(study).get("marker", ""), "Result")


def stored_series(patients: Patients, study: str, found: Rows) -> Rows:
    """All the tests of the person whom `found` belongs to, for the study's marker."""
    marker = patients.marker(study).get("marker")
    if len(found) == 1 and not (found[0]["values"]["is_first"] and found[0]["values"]["is_last"]):
        found = patients.find(study, found[0]["patient_id"])
    own = (record for record in found if record["values"]["marker"] == marker)
    return Rows(sorted(own, key=lambda record: record["values"]["day"]))


def typed_series(
    patients: Patients,
    study: str,
    months_and_results: Sequence[tuple[float, float]],
    age_years: float | None,
    family_history: bool | None,
) -> Rows:
    marker = patients.marker(study)
    tests = typed_tests(
        [(months * DAYS_A_MONTH, result) for months, result in months_and_results],
        baseline_age_years=age_years,
        family_history=family_history,
        minimum_interval_days=marker["minimum_interval_days"],
    )
    return Rows(
        patients.as_record(study, test | {"marker": marker["marker"], "is_first": not position})
        for position, test in enumerate(tests)
    )


def series(patients: Patients, study: str, records: Rows) -> list[Block]:
    findings, model = patients.reading.findings(study), patient.live_model(patients, study)
    settings = findings.rows("screening_settings", model=findings.headline).first()
    tests = Rows(_read(record, records[0], model, settings) for record in records)
    unit, last = result_label(patients, study), tests[-1]
    blocks = patient.identity(records[-1])
    tiles = [Tile("Latest result", last["result"], unit), *patient.rule_tile(findings, records[-1])]
    explained: list[Block] = []
    if last["reason"]:
        title = "The model gives no answer for the latest test."
        blocks.append(Notice(f"{last['reason']}.", "stop", title))
    if model and (scored := tests.having("probability")):
        answer = patient.ask(model, scored[-1]["values"])
        assert not isinstance(answer, str)
        risk = patient.probability_tile(findings, answer)
        if scored[-1] is not last:
            risk = risk._replace(label=f"{risk.label}, {scored[-1]['when']}")
        blocks += doubts(patients.reading, study)
        tiles += [risk, *patient.threshold_tile(findings, answer)]
        explained = patient.explanation(findings, model, answer)
        explained += nomogram(findings, str(findings.headline), answer.contributions)
    blocks.append(Tiles(tiles))
    if last["condition"]:
        text = f"{last['fired']} fired: {last['condition']}."
        blocks.append(Notice(text, "care", "The four-condition rule is positive."))
    history = _history(tests, settings, unit)
    return [*blocks, *history, *explained, patient.provenance(patients, findings)]


def _read(record: Row, first: Row, model: StoredModel | None, settings: Row) -> Row:
    values = record["values"]
    (test,) = read_tests([values], None if record["left_out"] else model, settings)
    reason = test.reason_not_scored
    if record["left_out"] and record is not first:
        reason = f"it does not meet “{record['left_out']}”"
    elif reason and model:
        reason = patient.in_labels(model, reason).rstrip(".")
    months = (test.day - first["values"]["day"]) / DAYS_A_MONTH
    return vars(test) | {
        "values": values,
        "months": months,
        "when": numbers.day(record["day"]) if record.get("day") else f"Month {measure(months)}",
        "result": f"{values.get('value_qualifier') or ''}{test.value:g}",
        "reason": reason and wording.sentence(reason),
        "fired": f"Condition {CONDITIONS.index(test.condition) + 1}" if test.condition else "",
        "by_todays_rule": record["rule_positive"],
    }


def _history(tests: Rows, settings: Row, unit: str) -> list[Block]:
    points = [
        {"x": test["months"], "y": test["value"], "tip": f"{test['when']}: {test['result']}"}
        | {"label": test["fired"], "positive": bool(test["fired"] or test["by_todays_rule"])}
        for test in tests
    ]
    has_conditions = bool(settings["velocity_cutoff"])
    header = ["Test", unit, "Change a month", "Risk", "Today's rule", "Personal baseline"]
    header += ["Four conditions"] * has_conditions
    body = [
        [
            test["when"],
            test["result"],
            measure(test["velocity_per_month"]),
            test["reason"] or percent(test["probability"]),
            wording.result(test["by_todays_rule"]),
            wording.result(test["above_baseline"]),
            test["fired"] or wording.result(test["rule_positive"]),
        ][: len(header)]
        for test in tests
    ]
    cutoff = settings["marker_cutoff"]
    spec = diagrams.marker_series(points, cutoff, "Months from the first test", unit)
    blocks: list[Block] = [
        Figure("Results over time", spec, "A triangle marks a test at which a rule is positive."),
        TextTable(header, body, marked=len(body) - 1),
    ]
    listed = " ".join(f"({n}) {wording.sentence(text)}." for n, text in enumerate(CONDITIONS, 1))
    key: list[Block] = [
        Heading("The four conditions", 4),
        Text(f"{listed} {RECONSTRUCTION}", "small"),
    ]
    return blocks + key * has_conditions
