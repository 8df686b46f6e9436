"""What follows from acting at a threshold, against examining everyone and today's rule."""

import math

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
from oncomart.presentation.charts import plain
from oncomart.presentation.charts.base import axis
from oncomart.presentation.findings import Findings
from oncomart.presentation.numbers import estimate, per_thousand
from oncomart.presentation.rows import Row, Rows
from oncomart.presentation.views import screening
from oncomart.studies.results.result_tables import ALL, CLINICAL_RULE, COMMON

_NOTABLE_SHORTFALL = 0.02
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


def _nearest_shown(
    findings: Findings, model: str, subgroup: str, threshold: float
) -> tuple[Row, list[Block]]:
    """The row that was asked for. If it is hidden, the nearest that is not, and a notice."""
    rows = findings.validated("decisions", model, subgroup=subgroup)
    if row := rows.first(threshold=threshold):
        return row, []
    what = f"the counts for “{findings.subgroup(subgroup)}”"
    if not rows:
        others = findings.validated("decisions", model).distinct("subgroup")
        text = f" This model can be shown for: {'; '.join(map(findings.subgroup, others))}."
        hidden = findings.hidden(f"{what} at any threshold")
        return {}, [Notice(hidden + text * bool(others), "care")]
    row = min(rows, key=lambda row: abs(math.log(row["threshold"] / threshold)))
    asked, given = numbers.threshold(threshold), numbers.threshold(row["threshold"])
    text = f"{given} is the nearest threshold that can be shown."
    text = f"{findings.hidden(f'{what} at {asked}')} {text}"
    return row, [Notice(text, "care", f"These figures are for {given}, not {asked}.")]


def aim(findings: Findings, model: str) -> list[Block]:
    """What the study's threshold was set for, beside what it reaches."""
    study, own = findings.study, findings.models[model]["threshold"]
    if not (study["threshold_policy"] and own and findings.models[model]["classes"]):
        return []
    text = f"The study's threshold is {numbers.threshold(own)}, and a patient exactly at it counts "
    text += f"as above. It aims at a {study['threshold_policy']}."
    row = findings.validated("decisions", model, subgroup=ALL, is_study_threshold=True).first()
    shortfall = 0
    if row.get("tp") is not None:
        reached = {
            "sensitivity": row["tp"] / (row["tp"] + row["fn"]),
            "specificity": row["tn"] / (row["tn"] + row["fp"]),
        }
        shortfall = (study["threshold_target"] or 0) - reached.get(study["threshold_measure"], 1)
        text += f" In validation it {'falls short, with' if shortfall > 0 else 'reaches'} a "
        text += " and a ".join(f"{k} of {numbers.percent(v)}" for k, v in reached.items()) + "."
    for note in findings.rows("notes", model=model, kind="threshold_ties"):
        text += f" {note['message']}"
    return [Notice(text, "care") if shortfall > _NOTABLE_SHORTFALL else Text(text, "small")]


def nothing_to_choose(findings: Findings) -> list[Block]:
    if wording.is_unscaled(findings.study):
        text = (
            "This cohort holds far more cases than a clinic sees, so figures for each 1,000 "
            "patients would mislead. State the true prevalence in the study to get them."
        )
    else:
        text = "There are too few cases to show any threshold."
    model = str(findings.headline)
    rules = screening.rules(findings, model) if findings.rows("screening") else []
    return [Text(text), *rules, *operating_points(findings, model)]


def consequences(findings: Findings, model: str, subgroup: str, threshold: float) -> list[Block]:
    study, units = findings.study, findings.units
    row, blocks = _nearest_shown(findings, model, subgroup, threshold)
    if not row:
        return blocks
    rows = findings.validated("decisions", model, subgroup=subgroup)
    rule = _rule(findings, "decisions", model, subgroup).first()
    avoided, missed = headings(findings)
    at = f"a {wording.probability_name(study)} of {numbers.threshold(row['threshold'])}"
    at += wording.horizon(study)
    cases = wording.cases(study)
    lost = f"{per_thousand(row['missed'])} {cases}"
    if row["fn"] is None:
        lost = f"at most {findings.limit} {cases} in the whole cohort"
    spared = per_thousand(row["avoided"])
    summary = f"Of every 1,000 {units}, {spared} fall below {at}, and they include {lost}."
    if wording.guides_a_procedure(study):
        summary = (
            f"For every 1,000 {units}, acting from {at} avoids {spared} procedures and misses "
            f"{lost}."
        )
    tiles = [_tile(avoided, row, "avoided"), _tile(missed, row, "missed")]
    if row["fn"] is None:
        tiles[1] = Tile(missed, f"1–{findings.limit}", "in all; too few to show for each 1,000")
    elif total := row["tp"] + row["fn"]:
        found = f"{numbers.count(row['tp'])} of the cohort's {numbers.count(total)}"
        tiles.append(Tile(f"{cases.capitalize()} found", numbers.percent(row["tp"] / total), found))
    strategies = [
        ["Examine everyone" if wording.guides_a_procedure(study) else "No threshold", "0", "0"]
    ]
    if rule:
        strategies.append([findings.title(CLINICAL_RULE), *avoided_and_missed(findings, rule)])
    strategies.append([f"{findings.title(model)}, from {at}", *avoided_and_missed(findings, row)])
    counted = f"Only {units} whose outcome is known are counted."
    if study["horizon_label"]:
        counted = "Counts are estimates, which allow for follow-up that ended early."
    blocks += [
        Text(summary, "lead"),
        Tiles(tiles),
        *aim(findings, model) * (row["is_study_threshold"] and subgroup == ALL),
        TextTable(
            [f"For each 1,000 {units}", avoided, missed], strategies, marked=len(strategies) - 1
        ),
        Text(
            f"{wording.HOW_VALIDATED[row['evaluation']]} Brackets hold 95% intervals. {counted} "
            f"Outcome: {wording.outcome(study)}.",
            "small",
        ),
    ]
    if None not in (rule.get("tp"), row["tp"]) and total_of(rule) != total_of(row):
        text = (
            f"This model cannot score everyone, so the rule is judged on more {units} than it is."
        )
        blocks.append(Notice(text, "care"))
    elif study["rule_label"] and not rule:
        blocks.append(Text(findings.hidden("today's rule"), "small"))
    return [
        *blocks,
        *_trade_off(findings, rows.having("missed"), row, rule),
        *_by_grade(findings, model, row),
        *confusion_matrix(study, row),
    ]


def headings(findings: Findings) -> tuple[str, str]:
    if wording.guides_a_procedure(findings.study):
        return "Procedures avoided", f"{wording.cases(findings.study).capitalize()} missed"
    return "Below the threshold", "Cases among them"


def _tile(label: str, row: Row, name: str) -> Tile:
    interval = numbers.limits(row, name, per_thousand)
    detail = "for each 1,000" + (f" (likely {interval})" if interval else "")
    return Tile(label, per_thousand(row[name]), detail)


def avoided_and_missed(findings: Findings, row: Row) -> list[str]:
    missed = (
        f"1–{findings.limit} in all" if row["fn"] is None else estimate(row, "missed", per_thousand)
    )
    return [estimate(row, "avoided", per_thousand), missed]


def total_of(row: Row) -> int:
    return int(sum(row[cell] for cell in ("tp", "fp", "fn", "tn")))


def _rule(findings: Findings, table: str, model: str, subgroup: str) -> Rows:
    evaluation = "holdout" if findings.models[model]["validated_by"] == "holdout" else "external"
    return findings.validated(table, CLINICAL_RULE, evaluation=evaluation, subgroup=subgroup)


def _by_grade(findings: Findings, model: str, row: Row) -> list[Block]:
    study, place = findings.study, {"subgroup": row["subgroup"], "threshold": row["threshold"]}
    if not study["severity_label"]:
        return []
    grades = findings.validated("missed", model, **place)
    if not grades:
        text = findings.hidden("the split by grade or stage")
        return [Text(text, "small")] * bool(findings.listed("missed", model, **place))
    by_rule = _rule(findings, "missed", model, row["subgroup"])
    body = [
        [
            wording.grade(study, grade["severity"]),
            f"{numbers.count(grade['missed_events'])} of {numbers.count(grade['events'])}",
            estimate(grade, "missed", per_thousand),
            estimate(by_rule.first(severity=grade["severity"]), "missed", per_thousand),
        ]
        for grade in sorted(grades, key=lambda grade: grade["severity"])
    ]
    if rest := row["tp"] + row["fn"] - sum(grade["events"] for grade in grades):
        lost = row["fn"] - sum(grade["missed_events"] for grade in grades)
        share = per_thousand(
            row["missed"] - sum(grade["missed"] for grade in grades) if lost else 0
        )
        body.append(["The others, pooled", f"{lost:,} of {rest:,}", share, numbers.ABSENT])
    header = ["", "Missed in the cohort", "For each 1,000", "By today's rule, for each 1,000"]
    return [Heading(f"Which {wording.cases(study)} are missed"), TextTable(header, body)]


def confusion_matrix(study: Row, row: Row) -> list[Block]:
    if row["tp"] is None:
        return []
    tp, fp, fn, tn = (numbers.count(row[cell]) for cell in ("tp", "fp", "fn", "tn"))
    at = numbers.threshold(row["threshold"])
    body = [
        [f"{at} or more", f"{tp} found", f"{fp} false alarms"],
        [f"Below {at}", f"{fn} missed", f"{tn} rightly cleared"],
    ]
    header = [wording.probability_title(study), "With the outcome", "Without it"]
    return [
        Heading(
            "In the cohort", aside="estimated " * bool(study["horizon_label"]) + "confusion matrix"
        ),
        TextTable(header, body),
    ]


def _trade_off(findings: Findings, rows: Rows, chosen: Row, rule: Row) -> list[Block]:
    def point(row: Row, **more: str) -> Row:
        return {"x": row["avoided"] * 1000, "y": row["missed"] * 1000, **more}

    if len(rows) < 2:
        return []
    avoided, missed = (f"{heading} for each 1,000" for heading in headings(findings))
    marked = ((chosen, f"At {numbers.threshold(chosen['threshold'])}"), (rule, "Today's rule"))
    marks = [point(row, label=label) for row, label in marked if row.get("missed") is not None]
    curve = [point(row) for row in sorted(rows, key=lambda row: row["threshold"])]
    spec = plain.lines(
        curve, axis("x", avoided, domainMax=1000), axis("y", missed), dots=True, marks=marks
    )
    caption = "Each dot is a threshold. Lower and further right is better."
    return [Figure("The trade-off at every threshold", spec, caption)]


def net_benefit(findings: Findings, model: str, subgroup: str) -> list[Block]:
    rows = findings.validated("decisions", model, subgroup=subgroup).having("net_benefit")
    rows.sort(key=lambda row: row["threshold"])
    top = max((row["net_benefit"] for row in rows), default=0) * 1000
    if len(rows) < min(2, len(findings.listed("decisions", model, subgroup=subgroup))):
        what = f"the decision curve for “{findings.subgroup(subgroup)}”"
        return [Notice(findings.hidden(what), "care")]
    if len(rows) < 2 or top <= 0:
        return [Notice("There is no decision curve to show here.")]
    useful = max(row["threshold"] for row in rows if row["net_benefit"] * 1000 > top / 20)
    act = "Examine" if wording.guides_a_procedure(findings.study) else "Act on"
    series = {findings.title(model): "net_benefit", f"{act} everyone": "net_benefit_of_all"}
    points = [
        {"series": name, "x": row["threshold"], "y": row[column] * 1000 if column else 0.0}
        for name, column in (series | {f"{act} nobody": ""}).items()
        for row in rows
    ]
    x = axis("x", "Threshold", "~%", domain=[0, useful])
    y = axis("y", "Net benefit for each 1,000", domain=[-top / 8, top * 1.1])
    caption = (
        "Cases found, less false alarms weighted by the odds of the threshold. "
        "The model is worth using where its line is the highest."
    )
    return [Figure("Decision curve", plain.lines(points, x, y), caption)]


def operating_points(findings: Findings, model: str) -> list[Block]:
    names = {"study": "The study's threshold", "youden": "Youden's (descriptive only)"}
    rows = [
        *findings.validated("cutoffs", model, subgroup=ALL),
        *_rule(findings, "cutoffs", model, ALL),
    ]
    write = numbers.threshold if findings.models[model]["classes"] else numbers.measure
    is_hidden = wording.is_unscaled(findings.study)
    body = [["Threshold", *(write(None if is_hidden else row["threshold"]) for row in rows)]]
    for name, label in _SHARES.items():
        body.append([label, *(estimate(row, name, numbers.percent) for row in rows)])
    errors = (None if row["accuracy"] is None else 1 - row["accuracy"] for row in rows)
    body.append(["Misclassification rate", *map(numbers.percent, errors)])
    header = ["", *(names.get(row["policy"]) or findings.title(CLINICAL_RULE) for row in rows)]
    blocks: list[Block] = [TextTable(header, body), *aim(findings, model)] if rows else []
    if Rows(rows).where(policy="youden"):
        text = "Youden's cut-off is chosen in each fold without the patients who judge it."
        blocks.append(Text(text, "small"))
    listed = findings.listed("cutoffs", model, subgroup=ALL).distinct("policy")
    if gone := [names[policy] for policy in listed if not Rows(rows).where(policy=policy)]:
        blocks.append(Text(findings.hidden("; ".join(gone)), "small"))
    return [Heading("Cut-offs"), *blocks] if blocks else []
