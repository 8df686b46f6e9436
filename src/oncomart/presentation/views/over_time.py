"""An outcome that takes time: risk groups' curves, and whether hazards are proportional."""

from oncomart.presentation import numbers, wording
from oncomart.presentation.blocks import Block, Figure, Heading, Notice, Text, TextTable
from oncomart.presentation.charts import plain
from oncomart.presentation.charts.base import axis
from oncomart.presentation.findings import Findings
from oncomart.presentation.numbers import count, estimate, measure, percent
from oncomart.studies.results.result_tables import ALL


def risk_groups(findings: Findings, model: str) -> list[Block]:
    study, view = findings.study, {"evaluation": findings.models[model]["validated_by"]}
    listed = (findings.outline or findings).rows("survival_curves", model=model, **view)
    groups = findings.rows("survival_curves", model=model, **view).by("risk_group")
    if len(listed.distinct("risk_group")) > 1:
        groups.pop(ALL, None)
    hidden = [row["label"] for row in listed if row["risk_group"] not in (ALL, *groups)]
    blocks: list[Block] = []
    if groups:
        unit, times = study["time_unit"], numbers.tabled_times(listed.distinct("time"))
        points = [
            {"series": row["label"], "x": row["time"], "y": row["risk"]}
            for rows in groups.values()
            for row in rows.having("risk")
        ]
        x = axis("x", f"Time, {unit}" if unit else "Time", "~f", domain=[0, times[-1]], nice=False)
        x["axis"] |= {"values": times, "tickCount": 100}
        method = "Cumulative incidence" if study["competing_label"] else "Kaplan-Meier risk"
        spec = plain.lines(points, x, axis("y", "Share who have had the outcome", "~%"), dots=True)
        caption = "Groups are quarters of predicted risk. The further apart, the better."
        at_risk = [
            [rows[0]["label"], *(count(rows.first(time=time).get("at_risk")) for time in times)]
            for rows in groups.values()
        ]
        ends = [
            [rows[0]["label"], percent(rows[0]["predicted"]), estimate(rows[-1], "risk", percent)]
            for rows in groups.values()
        ]
        blocks += [
            Figure(f"{method} by risk group", spec, caption),
            TextTable(
                [f"Numbers at risk, after so many {unit or 'units of time'}", *map(measure, times)],
                at_risk,
            ),
            TextTable([wording.probability_title(study), "Predicted", "Observed"], ends),
        ]
    if findings.limit and listed:
        parts = [
            *dict.fromkeys(hidden),
            *["the times between the dots, and some numbers at risk"] * bool(groups),
        ]
        blocks.append(Text(findings.hidden("; ".join(parts)), "small"))
    return blocks


def proportional_hazards(findings: Findings, model: str) -> list[Block]:
    tests = findings.rows("tests", model=model, test="proportional_hazards")
    heading = Heading("Are the hazards proportional?")
    if reasons := tests.having("reason").distinct("reason"):
        return [heading, Text(f"Not tested: {reasons[0]}.")]
    body = [
        [
            findings.outcome_of(test),
            test["label"] or "All predictors together",
            measure(test["statistic"]),
            measure(test["df"]),
            numbers.p_value(test["p_value"]),
        ]
        for test in tests
    ]
    if not body:
        return []
    failed = findings.rows("notes", model=model, kind="proportional_hazards")
    text = "A small p means that a factor's hazard ratio changes over time, and is only an average."
    return [
        heading,
        *(Notice(note["message"], "care") for note in failed),
        TextTable(["Hazard of", "Predictor", "χ²", "df", "p"], body, labels=2),
        Text(text, "small"),
    ]
