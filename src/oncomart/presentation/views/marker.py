"""One person's marker over time, and which rule fired at each test."""

from collections.abc import Sequence

from oncomart.presentation import numbers, wording
from oncomart.presentation.blocks import Block, Figure, Heading, Notice, Table, Text, Tile, Tiles
from oncomart.presentation.charts import diagrams
from oncomart.presentation.numbers import measure, percent
from oncomart.presentation.patients import Patients
from oncomart.presentation.rows import Row, Rows
from oncomart.presentation.views import patient
from oncomart.presentation.views.model import nomogram
from oncomart.presentation.views.overview import doubts
from oncomart.presentation.views.screening import RECONSTRUCTION
from oncomart.scoring.markers import DAYS_A_MONTH, read_tests, typed_tests
from oncomart.studies.marker_rules import CONDITIONS

_MARKERS = {"ca125": "CA-125, U/ml", "psa": "PSA, ng/ml"}


def result_label(patients: Patients, study: str) -> str:
    return _MARKERS.get(patients.marker(study).get("marker", ""), "Result")


def stored_series(patients: Patients, study: str, found: Rows) -> Rows:
    """All the tests of the person whom `found` belongs to, for the study's marker."""
    marker = patients.marker(study).get("marker")
    if found and found[0]["key"] == found[-1]["key"] and not found[0]["values"]["is_first"]:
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
    known = [{"marker": marker["marker"], "is_first": not n} for n in range(len(tests))]
    return Rows(patients.as_record(study, a | b) for a, b in zip(tests, known, strict=True))


def series(patients: Patients, study: str, records: Rows) -> list[Block]:
    findings, model = patients.reading.findings(study), patient.live_model(patients, study)
    settings = findings.rows("screening_settings", model=findings.headline).first()
    unit, start = result_label(patients, study), records[0]["values"]["day"]
    points, body = [], []
    for record in records:
        (test,) = read_tests([record["values"]], None if record["left_out"] else model, settings)
        reason = test.reason_not_scored and wording.sentence(test.reason_not_scored)
        if record["left_out"] and record is not records[0]:
            reason = f"It does not meet “{record['left_out']}”"
        elif reason and model:
            reason = patient.in_labels(model, reason[0].lower() + reason[1:]).rstrip(".")
        fired = f"Condition {CONDITIONS.index(test.condition) + 1}" if test.condition else ""
        months = (test.day - start) / DAYS_A_MONTH
        when = numbers.day(record["day"]) if record.get("day") else f"Month {measure(months)}"
        positive = bool(test.rule_positive or record["rule_positive"])
        tip = f"{when}: {test.value:g}"
        points.append(
            {"x": months, "y": test.value, "positive": positive, "label": fired, "tip": tip}
        )
        cells: Row = {
            "Test": when,
            unit: (record["values"].get("value_qualifier") or "") + f"{test.value:g}",
            "Change a month": measure(test.velocity_per_month),
            "Risk": reason or percent(test.probability),
            "Today's rule": _verdict(record["rule_positive"]),
            "Personal baseline": _verdict(test.above_baseline),
        }
        if settings["velocity_cutoff"]:
            cells["Four conditions"] = fired or _verdict(test.rule_positive)
        body.append(cells)

    last = records[-1]
    tiles = [Tile("Latest result", body[-1][unit], unit)]
    blocks = patient.identity(last)
    explained: list[Block] = []
    answer = patient.ask(model, last["values"]) if model and test.probability is not None else ""
    if model is None or isinstance(answer, str):
        blocks.append(
            Notice(f"{reason}.", "stop", "The model gives no answer for the latest test.")
        )
    else:
        blocks += doubts(patients.reading, study)
        tiles += [
            patient.probability_tile(findings, answer),
            *patient.threshold_tile(findings, answer),
        ]
        explained = patient.explanation(findings, model, answer)
        explained += nomogram(findings, str(findings.headline), answer.contributions)
    blocks.append(Tiles([*tiles, *patient.rule_tile(findings, last)]))
    if test.condition:
        blocks.append(
            Notice(
                f"{fired} fired: {test.condition}.", "care", "The four-condition rule is positive."
            )
        )
    spec = diagrams.marker_series(
        points, settings["marker_cutoff"], "Months from the first test", unit
    )
    blocks += [
        Figure("Results over time", spec, "A triangle marks a test at which a rule is positive."),
        Table(list(body[0]), [list(cells.values()) for cells in body], marked=len(body) - 1),
    ]
    if settings["velocity_cutoff"]:
        listed = " ".join(
            f"({n}) {wording.sentence(text)}." for n, text in enumerate(CONDITIONS, 1)
        )
        blocks += [Heading("The four conditions", 4), Text(f"{listed} {RECONSTRUCTION}", "small")]
    return [*blocks, *explained, patient.provenance(patients, findings)]


def _verdict(positive: bool | None) -> str:
    return numbers.ABSENT if positive is None else "Positive" if positive else "Negative"
