"""How well models rank patients, and whether their probabilities are true."""

from collections.abc import Iterator, Sequence
from functools import partial

from oncomart.presentation import blocks as ui
from oncomart.presentation import numbers, wording
from oncomart.presentation.charts import axis, plain
from oncomart.presentation.findings import Findings
from oncomart.presentation.numbers import count, decimal, estimate, percent
from oncomart.presentation.rows import Rows
from oncomart.presentation.views import decision, over_time
from oncomart.studies.results.result_tables import ALL

_DRAWN_POINTS = 250
_THINNED = "the points of the ROC curve between the dots, and the groups of the calibration plot"


def classes_to_choose(findings: Findings, model: str) -> list[str]:
    names = findings.rows("metrics", model=model, metric="auc").distinct("outcome_class")
    return sorted(names, key=lambda name: name != findings.outcome_class)


def accuracy(findings: Findings, model: str, outcome: str) -> list[ui.Block]:
    figures = [*roc_curves(findings, [model], outcome), *_calibration(findings, model, outcome)]
    figures += _distributions(findings, model, outcome)
    blocks = _metrics(findings, model, outcome)
    if figures:
        blocks.append(ui.SideBySide(figures))
    if findings.limit and findings.listed("roc", model, outcome_class=outcome):
        has_curve = findings.validated("roc", model, outcome_class=outcome)
        blocks += ui.small(findings.hidden(_THINNED if has_curve else "the ROC curve"))
    if outcome == findings.outcome_class:
        blocks += over_time.risk_groups(findings, model)
        blocks += decision.operating_points(findings, model)
    return blocks or [ui.Notice("There are too few cases to show this.")]


def _metrics(findings: Findings, model: str, outcome: str) -> list[ui.Block]:
    rows = findings.rows("metrics", model=model, subgroup=ALL, outcome_class=outcome)
    own = findings.evaluation(model)
    order = dict.fromkeys([own, *wording.EVALUATIONS])
    found = {name: figures for name in order if (figures := rows.where(evaluation=name))}
    stored = [name for name in wording.METRICS if rows.where(metric=name)]
    tables: list[ui.Block] = []
    # With the C indices, one table would be wider than a page.
    for metrics in [stored[:3], stored[3:]] if len(stored) > 5 else [stored]:
        body = [[wording.EVALUATIONS[name], *judged(of, metrics)] for name, of in found.items()]
        header = ["Judged by", "Records (cases)", *map(wording.metric, metrics)]
        tables.append(ui.TextTable(header, body, marked=0 if own in found else None))
    notes = [wording.HOW_VALIDATED[own], "Brackets hold 95% intervals."]
    if "apparent" in found:
        notes.append("Apparent figures judge the model on the records that it learned from.")
    if draws := rows.first(metric="bootstrap_draws"):
        failed = rows.first(metric="bootstrap_failed_draws")["value"]
        notes.append(f"Of {count(draws['value'])} bootstrap draws, {count(failed)} failed.")
    fit = findings.validated("tests", model, outcome_class=outcome, test="hosmer_lemeshow")
    notes += [f"Hosmer-Lemeshow {numbers.p_is(t['p_value'])}." for t in fit.having("p_value")]
    listed = (findings.outline or findings).rows("metrics", model=model, outcome_class=outcome)
    if gone := [name for name in order if name not in found and listed.where(evaluation=name)]:
        notes.append(findings.hidden(*(wording.EVALUATIONS[name].lower() for name in gone)))
    if when := findings.horizon:
        notes.append(f"All but the C indices are of the outcome{when}, and allow for censoring.")
    notes += [f"Not computed: {text}." for text in rows.having("reason").distinct("reason")]
    return [*tables, ui.Text(" ".join(notes), "small")] if found else []


def judged(rows: Rows, metrics: Sequence[str]) -> list[str]:
    """How many records and cases one set of figures rests on, and then each figure."""
    n, events = rows[0]["n"], rows[0]["events"]
    size = numbers.ABSENT if n is None else f"{count(n)} ({count(events)})"
    return [size, *(estimate(rows.first(metric=name), "value", decimal) for name in metrics)]


def roc_curves(findings: Findings, models: list[str], outcome: str) -> Iterator[ui.Figure]:
    roc, precision = [], []
    for model in models:
        rows, name = findings.validated("roc", model, outcome_class=outcome), findings.title(model)
        rows = Rows([*rows[:: len(rows) // _DRAWN_POINTS + 1], *rows[-1:]])
        roc += [{"series": name, "x": 0.0, "y": 0.0}] * bool(rows)
        roc += [{"series": name, "x": 1 - r["specificity"], "y": r["sensitivity"]} for r in rows]
        precision += [
            {"series": name, "x": r["sensitivity"], "y": r["ppv"]} for r in rows.having("ppv")
        ]
    found, share = "Cases found (sensitivity)", partial(axis, style="~%", domain=[0, 1])
    if roc:
        x = share("x", "False alarms (1 − specificity)")
        spec = plain.lines(roc, x, share("y", found), diagonal=1, dots=bool(findings.limit))
        yield ui.Figure("ROC curve", spec, "Nearer the top left is better.")
    if precision:
        y = axis("y", "Positives who are cases (PPV)", "~%")
        spec = plain.lines(precision, share("x", found), y, dots=bool(findings.limit))
        yield ui.Figure("Precision and recall", spec, "Nearer the top right is better.")


def _calibration(findings: Findings, model: str, outcome: str) -> Iterator[ui.Figure]:
    rows = findings.validated("calibration", model, outcome_class=outcome)
    curve, groups = (
        [{"x": row["predicted"], **numbers.plotted(row, "observed", percent, "y")} for row in own]
        for own in (rows.where(kind="curve"), rows.where(kind="group"))
    )
    if rows:
        caption = "On the dashed line, predictions come true as often as they say."
        yield ui.Figure("Calibration", plain.calibration(curve, groups, findings.output), caption)


def _distributions(findings: Findings, model: str, outcome: str) -> Iterator[ui.Figure]:
    rows = findings.validated("distributions", model, outcome_class=outcome)
    is_points = not findings.models[model]["classes"]
    title = "Points" if is_points else f"Predicted {findings.output}"
    write = numbers.measure if is_points else numbers.threshold
    bars, boxes = [], []
    for name, own in rows.having("true_class").by("true_class").items():
        label = findings.class_label(name)
        heights = own.where(kind="histogram") or own.where(kind="band")
        bars += [
            {"label": write(row["low"]), "series": label, "y": row["n"] / heights.total("n")}
            | {"tip": f"From {write(row['low'])}: {count(row['n'])}"}
            for row in heights
        ]
        if middle := own.first(kind="median"):
            inner, outer = own.first(kind="middle_50"), own.first(kind="middle_90")
            box = {"x": middle["low"], "q1": inner["low"], "q3": inner["high"]}
            box |= {"low": outer["low"], "high": outer["high"], "tip": write(middle["low"])}
            boxes.append(box | {"label": label})
    if bars:
        spec = plain.columns(bars, f"{title}, from", axis("y", "Share of each outcome", "~%"))
        yield ui.Figure("Scores by outcome", spec, "The less they overlap, the better.")
    if boxes:
        spec = plain.boxes(boxes, axis("x", title, "" if is_points else "~%"))
        yield ui.Figure("Box plots", spec, "Median, middle half and middle 90%.")
    if errors := rows.where(kind="error"):
        bars = [
            {"label": f"{row['low']:z.1f}", "series": "", "y": row["n"], "tip": count(row["n"])}
            for row in errors
        ]
        spec = plain.columns(bars, "Outcome less prediction, from", axis("y", "Records"))
        yield ui.Figure("Error histogram", spec)


def at_any_threshold(
    findings: Findings, model: str, outcome: str, threshold: float
) -> list[ui.Block]:
    """The confusion matrix at the lowest point of the stored curve that reaches `threshold`."""
    curve = findings.validated("roc", model, outcome_class=outcome).having("threshold")
    reached = [row for row in curve if row["threshold"] >= threshold]
    if not reached:
        return [ui.Notice("Nobody reaches this threshold.")]
    row, everyone = reached[-1], curve[-1]
    cells = row | {"fn": everyone["tp"] - row["tp"], "tn": everyone["fp"] - row["fp"]}
    shares = [percent(row[name]) for name in ("sensitivity", "specificity")]
    text = "Sensitivity {} and specificity {}, at the next point on the curve.".format(*shares)
    return [*decision.confusion_matrix(findings, cells), ui.Text(text, "small")]
