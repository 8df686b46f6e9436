"""One person's marker over time, and which rule fired at each test."""

from collections.abc import Sequence
from functools import partial

from oncomart.errors import InputError
from oncomart.learn.onnx.card import Input
from oncomart.learn.onnx.runtime import StoredModel
from oncomart.presentation import blocks as ui
from oncomart.presentation import numbers, wording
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
_optional = partial(Input, if_missing="unknown")
ABOUT = (
    _optional(name="baseline_age_years", kind="number", label="Age at baseline", unit="years"),
    _optional(name="family_history", kind="boolean", label="Family history"),
)
_LIFETIME_MONTHS = 1500
_MONTH = Input(name="month", kind="number", label="A test's month")


def is_series(patients: Patients) -> bool:
    return bool(patients.findings.rows("screening_settings", model=patients.findings.headline))


def result_input(patients: Patients) -> Input:
    label, unit = _MARKERS.get(patients.marker, ("Result", None))
    return Input(name="value", kind="number", label=label, unit=unit)


def own_series(patients: Patients, records: Rows) -> Rows:
    """A patient's tests of the study's marker, oldest first."""
    own = (record for record in records if record["values"]["marker"] == patients.marker)
    return Rows(sorted(own, key=lambda record: record["values"]["day"]))


def typed_series(patients: Patients, about: Row, tests: Sequence[tuple[str, str]]) -> Rows:
    """`tests` are months and results, as they were typed."""
    inputs = _MONTH, result_input(patients)
    given = [read_form(inputs, {"month": m, "value": value}) for m, value in tests if value or m]
    if not given or any(None in (test["month"], test["value"]) for test in given):
        raise InputError("Give each test both its month and its result.")
    if not all(test["value"] >= 0 and abs(test["month"]) <= _LIFETIME_MONTHS for test in given):
        raise InputError("Each test needs a result of 0 or more, and a month within a lifetime.")
    of = {"marker": patients.marker}
    results = [of | test | {"day": test["month"] * DAYS_A_MONTH} for test in given]
    staged = {"stg_marker_subjects": [of | read_form(ABOUT, about)], "stg_marker_results": results}
    return own_series(patients, patients.typed.records(staged))


def series(patients: Patients, records: Rows) -> ui.Blocks:
    """The latest test leads, and only its own answer is given for it."""
    findings, model = patients.findings, patients.live_model
    settings = findings.rows("screening_settings", model=findings.headline).first()
    tests = Rows(_read(record, records[0], model, settings) for record in records)
    past = [test for test in tests if not patient_view.is_future(patients, test["record"])]
    last, result = (past or tests)[-1], result_input(patients)
    record, unit = last["record"], wording.with_unit(result.label, result.unit)
    values = record["values"]
    yield from patient_view.identity(patients, record)
    tiles = [ui.Tile(f"Latest result, {last['when']}", last["result"], unit)]
    tiles += patient_view.rule_tile(patients, record)
    answer = patient_view.ask(model, values) if model and not last["reason"] else ""
    if isinstance(answer, str):
        yield ui.Tiles(tiles)
        title = "The model gives no answer for the latest test."
        yield ui.Notice(f"{last['reason']}.", "stop", title)
    else:
        yield ui.Tiles([*tiles, *patient_view.answer_tiles(findings, answer)])
        yield from doubts(patients.reading, patients.study)
    if last["condition"]:
        text = f"{last['fired']} fired: {last['condition']}."
        yield ui.Notice(text, "care", "The four-condition rule is positive.")
    for test in (test for test in tests if test is not last):
        other = f"{test['result']}, {test['when']}"
        if test not in past:
            yield ui.Notice(f"A test is dated in the future: {other}. Check its date.", "care")
        if test["record"].get("listed"):
            yield ui.Notice(f"The worklist lists another test of this patient: {other}.", "care")
    yield from _history(tests, tests.index(last), settings, unit)
    if model and not isinstance(answer, str):
        yield from patient_view.explanation(findings, model, answer, values)
        yield from nomogram(findings, findings.headline, answer.contributions)
    yield from patient_view.basis(patients, ABOUT, values)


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


def _history(tests: Rows, latest: int, settings: Row, unit: str) -> ui.Blocks:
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
    spec = diagrams.marker_series(points, settings["marker_cutoff"], "Months from baseline", unit)
    caption = "A triangle marks a test at which a rule is positive."
    yield ui.Figure("Results over time", spec, caption)
    yield ui.TextTable(header, body, marked=latest)
    if has_conditions:
        listed = (f"({n}) {wording.sentence(text)}." for n, text in enumerate(CONDITIONS, 1))
        yield ui.Heading("The four conditions", 4)
        yield ui.Text(" ".join([*listed, RECONSTRUCTION]), "small")
