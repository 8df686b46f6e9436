"""One person's marker over time, and which rule fired at each test."""

from collections.abc import Sequence

from oncomart.errors import InputError
from oncomart.learn.onnx.card import Input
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
from oncomart.presentation.clinical import patient_view
from oncomart.presentation.clinical.patients import Patients
from oncomart.presentation.clinical.typed_records import read_form
from oncomart.presentation.numbers import measure, percent
from oncomart.presentation.rows import Row, Rows
from oncomart.presentation.views.model import nomogram
from oncomart.presentation.views.overview import doubts
from oncomart.presentation.views.screening import RECONSTRUCTION
from oncomart.scoring.marker_series import DAYS_A_MONTH, read_tests
from oncomart.studies.validation.marker_rules import CONDITIONS

_MARKERS = {"ca125": ("CA-125", "U/ml"), "psa": ("PSA", "ng/ml")}
ABOUT = (
    Input(
        name="baseline_age_years",
        kind="number",
        label="Age at baseline",
        unit="years",
        if_missing="unknown",
    ),
    Input(name="family_history", kind="boolean", label="Family history", if_missing="unknown"),
)
_LIFETIME_MONTHS = 1500
_MONTH = Input(name="month", kind="number", label="A test's month")


def result_input(patients: Patients, study: str) -> Input:
    label, unit = _MARKERS.get(patients.marker(study), ("Result", None))
    return Input(name="value", kind="number", label=label, unit=unit)


def own_series(patients: Patients, study: str, records: Rows) -> Rows:
    """A patient's tests of the study's marker, oldest first."""
    marker = patients.marker(study)
    own = (record for record in records if record["values"]["marker"] == marker)
    return Rows(sorted(own, key=lambda record: record["values"]["day"]))


def typed_series(
    patients: Patients, study: str, about: Row, tests: Sequence[tuple[str, str]]
) -> Rows:
    """`tests` are months and results, as they were typed."""
    marker, inputs = patients.marker(study), (_MONTH, result_input(patients, study))
    given = [
        read_form(inputs, {"month": month, "value": value})
        for month, value in tests
        if value or month
    ]
    if not given or any(None in (test["month"], test["value"]) for test in given):
        raise InputError("Give each test both its month and its result.")
    if not all(test["value"] >= 0 and abs(test["month"]) <= _LIFETIME_MONTHS for test in given):
        raise InputError("Each test needs a result of 0 or more, and a month within a lifetime.")
    of = {"marker": marker}
    results = [of | test | {"day": test["month"] * DAYS_A_MONTH} for test in given]
    records = patients.typed(study).records(
        {"stg_marker_subjects": [of | read_form(ABOUT, about)], "stg_marker_results": results}
    )
    return own_series(patients, study, records)


def series(patients: Patients, study: str, records: Rows) -> list[Block]:
    """The latest test leads, and only its own answer is given for it."""
    findings, model = patients.reading.findings(study), patients.live_model(study)
    settings = findings.rows("screening_settings", model=findings.headline).first()
    tests = Rows(_read(record, records[0], model, settings) for record in records)
    past = [test for test in tests if not patient_view.is_future(patients, test["record"])]
    last, result = (past or tests)[-1], result_input(patients, study)
    record, unit = last["record"], ", ".join(filter(None, (result.label, result.unit)))
    blocks = patient_view.identity(patients, record)
    tiles = [Tile(f"Latest result, {last['when']}", last["result"], unit)]
    tiles += patient_view.rule_tile(patients, study, record)
    answer = patient_view.ask(model, record["values"]) if model and not last["reason"] else ""
    explained: list[Block] = []
    if model is None or isinstance(answer, str):
        title = "The model gives no answer for the latest test."
        blocks += [Tiles(tiles), Notice(f"{last['reason']}.", "stop", title)]
    else:
        tiles += [
            patient_view.probability_tile(findings, answer),
            *patient_view.threshold_tile(findings, answer),
        ]
        blocks += [Tiles(tiles), *doubts(patients.reading, study)]
        explained = patient_view.explanation(findings, model, answer, record["values"])
        explained += nomogram(findings, str(findings.headline), answer.contributions)
    if last["condition"]:
        text = f"{last['fired']} fired: {last['condition']}."
        blocks.append(Notice(text, "care", "The four-condition rule is positive."))
    for test in (test for test in tests if test is not last):
        other = f"{test['result']}, {test['when']}"
        if test not in past:
            blocks.append(
                Notice(f"A test is dated in the future: {other}. Check its date.", "care")
            )
        if test["record"].get("listed"):
            blocks.append(
                Notice(f"The worklist lists another test of this patient: {other}.", "care")
            )
    return [
        *blocks,
        *_history(tests, tests.index(last), settings, unit),
        *explained,
        *patient_view.values_used(ABOUT, record["values"]),
        patient_view.provenance(patients, {study: findings.live.get("model")}),
    ]


def _read(record: Row, first: Row, model: StoredModel | None, settings: Row) -> Row:
    values = record["values"]
    (test,) = read_tests([values], None if record["left_out"] else model, settings)
    reason = test.reason_not_scored
    if record["left_out"] and record is not first:
        reason = f"it does not meet “{record['left_out']}”"
    elif reason:
        reason = patient_view.in_labels(model, reason).rstrip(".")
    day = record.get("record_date")
    months = (test.day - first["values"]["day"] * bool(day)) / DAYS_A_MONTH
    return vars(test) | {
        "record": record,
        "months": months,
        "when": numbers.day(day) if day else f"month {measure(months)}",
        "result": f"{values.get('value_qualifier') or ''}{test.value:g}",
        "reason": reason and wording.sentence(reason),
        "fired": f"Condition {CONDITIONS.index(test.condition) + 1}" if test.condition else "",
        "by_todays_rule": record["rule_positive"],
    }


def _history(tests: Rows, latest: int, settings: Row, unit: str) -> list[Block]:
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
            wording.sentence(test["when"]),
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
    spec = diagrams.marker_series(points, cutoff, "Months from baseline", unit)
    blocks: list[Block] = [
        Figure("Results over time", spec, "A triangle marks a test at which a rule is positive."),
        TextTable(header, body, marked=latest),
    ]
    listed = " ".join(f"({n}) {wording.sentence(text)}." for n, text in enumerate(CONDITIONS, 1))
    key: list[Block] = [
        Heading("The four conditions", 4),
        Text(f"{listed} {RECONSTRUCTION}", "small"),
    ]
    return blocks + key * has_conditions
