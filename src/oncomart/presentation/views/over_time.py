"""An outcome that takes time: risk groups' curves, and whether hazards are proportional."""

from oncomart.presentation import blocks as ui
from oncomart.presentation import numbers
from oncomart.presentation.charts import axis, plain
from oncomart.presentation.findings import Findings
from oncomart.presentation.numbers import count, estimate, measure, percent
from oncomart.presentation.rows import Rows
from oncomart.studies.results.result_tables import ALL


def risk_groups(findings: Findings, model: str) -> ui.Blocks:
    view = {"model": model, "evaluation": findings.evaluation(model)}
    listed = (findings.outline or findings).rows("survival_curves", **view)
    groups = findings.rows("survival_curves", **view).by("risk_group")
    if len(listed.distinct("risk_group")) > 1:
        groups.pop(ALL, None)
    hidden = [row["label"] for row in listed if row["risk_group"] not in (ALL, *groups)]
    if groups:
        yield from _curves(findings, groups, numbers.tabled_times(listed.distinct("time")))
        hidden.append("the times between the dots, and some numbers at risk")
    if findings.limit:
        yield from ui.small(findings.hidden(*dict.fromkeys(hidden)))


def _curves(findings: Findings, groups: dict[str, Rows], times: list[float]) -> ui.Blocks:
    points, at_risk, ends, unit = [], [], [], findings.study["time_unit"]
    for rows in groups.values():
        label = rows[0]["label"]
        points += [{"series": label, "x": r["time"], "y": r["risk"]} for r in rows.having("risk")]
        at_risk.append([label, *(count(rows.first(time=time).get("at_risk")) for time in times)])
        ends.append([label, percent(rows[0]["predicted"]), estimate(rows[-1], "risk", percent)])
    x = axis("x", f"Time, {unit}" if unit else "Time", "~f", domain=[0, times[-1]], nice=False)
    x["axis"] |= {"values": times, "tickCount": 100}
    method = "Cumulative incidence" if findings.study["competing_label"] else "Kaplan-Meier risk"
    spec = plain.lines(points, x, axis("y", "Share who have had the outcome", "~%"), dots=True)
    caption = "Groups are quarters of predicted risk. The further apart, the better."
    yield ui.Figure(f"{method} by risk group", spec, caption)
    after = f"Numbers at risk, after so many {unit or 'units of time'}"
    yield ui.TextTable([after, *map(measure, times)], at_risk)
    yield ui.TextTable([findings.output_title, "Predicted", "Observed"], ends)


def proportional_hazards(findings: Findings, model: str) -> ui.Blocks:
    if not (tests := findings.rows("tests", model=model, test="proportional_hazards")):
        return
    yield ui.Heading("Are the hazards proportional?")
    if failed := tests.having("reason").first():
        yield ui.Text(f"Not tested: {failed['reason']}.")
        return
    for note in findings.rows("notes", model=model, kind="proportional_hazards"):
        yield ui.Notice(note["message"], "care")
    body = []
    for test in tests:
        figures = measure(test["statistic"]), measure(test["df"]), numbers.p_value(test["p_value"])
        body.append(
            [findings.outcome_of(test), test["label"] or "All predictors together", *figures]
        )
    yield ui.TextTable(["Hazard of", "Predictor", "χ²", "df", "p"], body, labels=2)
    text = "A small p means that a factor's hazard ratio changes over time, and is only an average."
    yield ui.Text(text, "small")
