"""What follows from acting at a threshold, against examining everyone and today's rule."""

import math

from oncomart.presentation import blocks as ui
from oncomart.presentation import numbers, wording
from oncomart.presentation.charts import axis, plain
from oncomart.presentation.disclosure.small_cells import size_of
from oncomart.presentation.findings import Findings
from oncomart.presentation.numbers import count, estimate, per_thousand, percent
from oncomart.presentation.rows import Row, Rows
from oncomart.presentation.views import screening
from oncomart.studies.results.result_tables import ALL, CLINICAL_RULE, COMMON

_NOTABLE_SHORTFALL = 0.02
_YOUDEN = "Youden's cut-off is chosen in each fold without the patients who judge it."
_SHARES = {
    "sensitivity": "Cases found (sensitivity)",
    "specificity": "Others cleared (specificity)",
    "ppv": "Positives who are cases (PPV)",
    "npv": "Negatives who are not (NPV)",
    "accuracy": "Accuracy",
}


def models_to_choose(findings: Findings) -> list[str]:
    return [model for model in findings.models if findings.validated("decisions", model)]


def subgroups_to_choose(findings: Findings, model: str) -> list[str]:
    """Those that are hidden come last, and their views say that they are."""
    shown = findings.validated("decisions", model).distinct("subgroup")
    names = findings.listed("decisions", model).distinct("subgroup")
    return sorted(names, key=lambda name: (name not in shown, name != ALL, name != COMMON, name))


def thresholds_to_choose(findings: Findings, model: str) -> tuple[list[float], float]:
    """The same for every reader and subgroup, and the one to start at: the study's own, if any."""
    rows = findings.listed("decisions", model, subgroup=ALL)
    thresholds = sorted(rows.distinct("threshold"))
    own = rows.first(is_study_threshold=True).get("threshold")
    return thresholds, own or thresholds[len(thresholds) // 3]


def _instead(findings: Findings, model: str, subgroup: str, asked: float, row: Row) -> ui.Notice:
    """Says that a threshold is hidden, and that `row`, if there is one, is shown in its place."""
    what, at = f"the counts for “{findings.subgroup(subgroup)}”", numbers.threshold(asked)
    if not row:
        others = findings.validated("decisions", model).distinct("subgroup")
        text = f" This model can be shown for: {'; '.join(map(findings.subgroup, others))}."
        return ui.Notice(findings.hidden(f"{what} at any threshold") + text * bool(others), "care")
    given = numbers.threshold(row["threshold"])
    text = findings.hidden(f"{what} at {at}")
    text += f" {given} is the nearest threshold that can be shown."
    return ui.Notice(text, "care", f"These figures are for {given}, not {at}.")


def aim(findings: Findings, model: str) -> list[ui.Block]:
    """What the study's threshold was set for, beside what it reaches."""
    study, own = findings.study, findings.models[model]["threshold"]
    if not (study["threshold_policy"] and own and findings.models[model]["classes"]):
        return []
    text = f"The study's threshold is {numbers.threshold(own)}, and a patient exactly at it counts "
    text += f"as above. It aims at a {study['threshold_policy']}."
    row = findings.validated("decisions", model, subgroup=ALL, is_study_threshold=True).first()
    shortfall = 0
    if row.get("tp") is not None:
        cases, others = size_of(row)
        reached = {"sensitivity": row["tp"] / cases, "specificity": row["tn"] / others}
        shortfall = (study["threshold_target"] or 0) - reached.get(study["threshold_measure"], 1)
        text += f" In validation it {'falls short, with' if shortfall > 0 else 'reaches'} a "
        text += " and a ".join(f"{k} of {percent(v)}" for k, v in reached.items()) + "."
    for note in findings.rows("notes", model=model, kind="threshold_ties"):
        text += f" {note['message']}"
    return [ui.Notice(text, "care") if shortfall > _NOTABLE_SHORTFALL else ui.Text(text, "small")]


def nothing_to_choose(findings: Findings) -> ui.Blocks:
    if findings.is_unscaled:
        yield ui.Text(
            "This cohort holds far more cases than a clinic sees, so figures for each 1,000 "
            "patients would mislead. State the true prevalence in the study to get them."
        )
    else:
        yield ui.Text("There are too few cases to show any threshold.")
    if findings.rows("screening"):
        yield from screening.rules(findings, findings.headline)
    yield from operating_points(findings, findings.headline)


def consequences(findings: Findings, model: str, subgroup: str, threshold: float) -> ui.Blocks:
    rows, units = findings.validated("decisions", model, subgroup=subgroup), findings.units
    if not (row := rows.first(threshold=threshold)):
        row = min(rows, key=lambda row: abs(math.log(row["threshold"] / threshold)), default={})
        yield _instead(findings, model, subgroup, threshold, row)
    if not row:
        return
    rule = _rule(findings, "decisions", model, subgroup).first()
    at = f"a {findings.output} of {numbers.threshold(row['threshold'])}{findings.horizon}"
    yield from _summary(findings, row, at)
    if row["is_study_threshold"] and subgroup == ALL:
        yield from aim(findings, model)
    body = [["Examine everyone" if findings.guides_a_procedure else "No threshold", "0", "0"]]
    if rule:
        body.append([findings.title(CLINICAL_RULE), *avoided_and_missed(findings, rule)])
    body.append([f"{findings.title(model)}, from {at}", *avoided_and_missed(findings, row)])
    yield ui.TextTable([f"For each 1,000 {units}", *headings(findings)], body, marked=len(body) - 1)
    counted = f"Only {units} whose outcome is known are counted."
    if findings.horizon:
        counted = "Counts are estimates, which allow for follow-up that ended early."
    how = f"{wording.HOW_VALIDATED[row['evaluation']]} Brackets hold 95% intervals."
    yield ui.Text(f"{how} {counted} Outcome: {findings.outcome}.", "small")
    if None not in (rule.get("tp"), row["tp"]) and sum(size_of(rule)) != sum(size_of(row)):
        text = f"the rule is judged on more {units} than it is"
        yield ui.Notice(f"This model cannot score everyone, so {text}.", "care")
    elif findings.study["rule_label"] and not rule:
        yield ui.Text(findings.hidden("today's rule"), "small")
    yield from _trade_off(findings, rows.having("missed"), row, rule)
    if findings.study["severity_label"]:
        yield from _by_grade(findings, model, row)
    if row["tp"] is not None:
        yield from confusion_matrix(findings, row)


def _summary(findings: Findings, row: Row, at: str) -> list[ui.Block]:
    avoided, missed = headings(findings)
    units, cases, spared = findings.units, findings.cases, per_thousand(row["avoided"])
    lost = f"{per_thousand(row['missed'])} {cases}"
    tiles = [_tile(avoided, row, "avoided"), _tile(missed, row, "missed")]
    if row["fn"] is None:
        lost = f"at most {findings.limit} {cases} in the whole cohort"
        tiles[1] = ui.Tile(missed, f"1–{findings.limit}", "in all; too few to show for each 1,000")
    elif total := row["tp"] + row["fn"]:
        found = f"{count(row['tp'])} of the cohort's {count(total)}"
        tiles.append(ui.Tile(f"{cases.capitalize()} found", percent(row["tp"] / total), found))
    text = f"Of every 1,000 {units}, {spared} fall below {at}, and they include {lost}."
    if findings.guides_a_procedure:
        text = f"For every 1,000 {units}, acting from {at} avoids {spared} procedures"
        text += f" and misses {lost}."
    return [ui.Text(text, "lead"), ui.Tiles(tiles)]


def headings(findings: Findings) -> tuple[str, str]:
    if findings.guides_a_procedure:
        return "Procedures avoided", f"{findings.cases.capitalize()} missed"
    return "Below the threshold", "Cases among them"


def _tile(label: str, row: Row, name: str) -> ui.Tile:
    interval = numbers.limits(row, name, per_thousand)
    detail = "for each 1,000" + (f" (likely {interval})" if interval else "")
    return ui.Tile(label, per_thousand(row[name]), detail)


def avoided_and_missed(findings: Findings, row: Row) -> list[str]:
    avoided, missed = (estimate(row, name, per_thousand) for name in ("avoided", "missed"))
    return [avoided, f"1–{findings.limit} in all" if row["fn"] is None else missed]


def _rule(findings: Findings, table: str, model: str, subgroup: str) -> Rows:
    evaluation = findings.rule_evaluation(model)
    return findings.validated(table, CLINICAL_RULE, evaluation=evaluation, subgroup=subgroup)


def _by_grade(findings: Findings, model: str, row: Row) -> list[ui.Block]:
    place = {"subgroup": row["subgroup"], "threshold": row["threshold"]}
    if not (grades := findings.validated("missed", model, **place)):
        is_hidden = findings.listed("missed", model, **place)
        return ui.small(findings.hidden("the split by grade or stage")) if is_hidden else []
    by_rule = _rule(findings, "missed", model, row["subgroup"])
    body = [
        [
            findings.grade(grade["severity"]),
            f"{count(grade['missed_events'])} of {count(grade['events'])}",
            estimate(grade, "missed", per_thousand),
            estimate(by_rule.first(severity=grade["severity"]), "missed", per_thousand),
        ]
        for grade in grades.ordered("severity")
    ]
    if rest := row["tp"] + row["fn"] - grades.total("events"):
        lost = row["fn"] - grades.total("missed_events")
        share = per_thousand(row["missed"] - grades.total("missed") if lost else 0)
        body.append(["The others, pooled", f"{lost:,} of {rest:,}", share, numbers.ABSENT])
    header = ["", "Missed in the cohort", "For each 1,000", "By today's rule, for each 1,000"]
    return ui.section(f"Which {findings.cases} are missed", ui.TextTable(header, body))


def confusion_matrix(findings: Findings, row: Row) -> list[ui.Block]:
    tp, fp, fn, tn = (count(row[cell]) for cell in ("tp", "fp", "fn", "tn"))
    at = numbers.threshold(row["threshold"])
    body = [
        [f"{at} or more", f"{tp} found", f"{fp} false alarms"],
        [f"Below {at}", f"{fn} missed", f"{tn} rightly cleared"],
    ]
    table = ui.TextTable([findings.output_title, "With the outcome", "Without it"], body)
    aside = "estimated confusion matrix" if findings.horizon else "confusion matrix"
    return ui.section("In the cohort", table, aside=aside)


def _trade_off(findings: Findings, rows: Rows, chosen: Row, rule: Row) -> list[ui.Block]:
    def point(row: Row, **more: str) -> Row:
        return {"x": row["avoided"] * 1000, "y": row["missed"] * 1000, **more}

    if len(rows) < 2:
        return []
    avoided, missed = (f"{heading} for each 1,000" for heading in headings(findings))
    marked = ((chosen, f"At {numbers.threshold(chosen['threshold'])}"), (rule, "Today's rule"))
    marks = [point(row, label=label) for row, label in marked if row.get("missed") is not None]
    curve = [point(row) for row in rows.ordered("threshold")]
    x, y = axis("x", avoided, domainMax=1000), axis("y", missed)
    spec = plain.lines(curve, x, y, dots=True, marks=marks)
    caption = "Each dot is a threshold. Lower and further right is better."
    return [ui.Figure("The trade-off at every threshold", spec, caption)]


def net_benefit(findings: Findings, model: str, subgroup: str) -> list[ui.Block]:
    rows = findings.validated("decisions", model, subgroup=subgroup).having("net_benefit")
    top = max((row["net_benefit"] for row in rows), default=0) * 1000
    if len(rows) < min(2, len(findings.listed("decisions", model, subgroup=subgroup))):
        what = f"the decision curve for “{findings.subgroup(subgroup)}”"
        return [ui.Notice(findings.hidden(what), "care")]
    if len(rows) < 2 or top <= 0:
        return [ui.Notice("There is no decision curve to show here.")]
    useful = max(row["threshold"] for row in rows if row["net_benefit"] * 1000 > top / 20)
    act = "Examine" if findings.guides_a_procedure else "Act on"
    series = {findings.title(model): "net_benefit", f"{act} everyone": "net_benefit_of_all"}
    points = [
        {"series": name, "x": row["threshold"], "y": row[column] * 1000 if column else 0.0}
        for name, column in (series | {f"{act} nobody": ""}).items()
        for row in rows.ordered("threshold")
    ]
    x = axis("x", "Threshold", "~%", domain=[0, useful])
    y = axis("y", "Net benefit for each 1,000", domain=[-top / 8, top * 1.1])
    caption = (
        "Cases found, less false alarms weighted by the odds of the threshold. "
        "The model is worth using where its line is the highest."
    )
    return [ui.Figure("Decision curve", plain.lines(points, x, y), caption)]


def operating_points(findings: Findings, model: str) -> ui.Blocks:
    names = {"study": "The study's threshold", "youden": "Youden's (descriptive only)"}
    own = findings.validated("cutoffs", model, subgroup=ALL)
    rows = Rows(own + _rule(findings, "cutoffs", model, ALL))
    listed = findings.listed("cutoffs", model, subgroup=ALL).distinct("policy")
    gone = [names[policy] for policy in listed if not rows.where(policy=policy)]
    if rows or gone:
        yield ui.Heading("Cut-offs")
    if rows:
        write = numbers.threshold if findings.models[model]["classes"] else numbers.measure
        cutoffs = (None if findings.is_unscaled else row["threshold"] for row in rows)
        errors = (None if row["accuracy"] is None else 1 - row["accuracy"] for row in rows)
        body = [["Threshold", *map(write, cutoffs)]]
        body += [[label, *(estimate(r, n, percent) for r in rows)] for n, label in _SHARES.items()]
        body.append(["Misclassification rate", *map(percent, errors)])
        titles = (names.get(row["policy"]) or findings.title(CLINICAL_RULE) for row in rows)
        yield ui.TextTable(["", *titles], body)
        yield from aim(findings, model)
    if rows.where(policy="youden"):
        yield ui.Text(_YOUDEN, "small")
    yield from ui.small(findings.hidden(*gone))
