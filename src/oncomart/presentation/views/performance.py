"""How well models rank patients, and whether their probabilities are true."""

from functools import partial

from oncomart.presentation import numbers, wording
from oncomart.presentation.blocks import Block, Figure, Heading, Notice, Text, TextTable, in_pairs
from oncomart.presentation.charts import plain
from oncomart.presentation.charts.base import axis
from oncomart.presentation.findings import ALL, COMMON, Findings
from oncomart.presentation.numbers import count, decimal, estimate
from oncomart.presentation.rows import Row, Rows
from oncomart.presentation.views import decision, over_time

_DRAWN_POINTS = 250
_METRICS = {
    "auc": "AUC",
    "c_index": "Harrell's C",
    "uno_c": "Uno's C",
    "observed_over_expected": "Observed / expected",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
    "brier": "Brier score",
}
_HELD_OUT = {
    "site_held_out": ("Each site, by a fit on the others", "Site"),
    "temporal": ("Later periods, by a fit on the earlier ones", "Period"),
}
_AUC = axis("x", "AUC (0.5 is chance, 1 is perfect)", zero=False)


def classes_to_choose(findings: Findings, model: str) -> list[str]:
    names = findings.rows("metrics", model=model, metric="auc").distinct("outcome_class")
    return sorted(names, key=lambda name: name != findings.study["outcome_class"])


def accuracy(findings: Findings, model: str, outcome: str) -> list[Block]:
    figures = [
        *_curves(findings, [model], outcome),
        *_calibration(findings, model, outcome),
        *_distributions(findings, model, outcome),
    ]
    blocks = [*_metrics(findings, model, outcome), *in_pairs(figures)]
    if findings.limit and findings.listed("roc", model, outcome_class=outcome):
        what = (
            "the points of the ROC curve between the dots, and the groups of the calibration plot"
        )
        if not findings.validated("roc", model, outcome_class=outcome):
            what = "the ROC curve"
        blocks.append(Text(wording.hidden(what, findings.limit), "small"))
    if outcome == findings.study["outcome_class"]:
        blocks += over_time.risk_groups(findings, model)
        blocks += decision.operating_points(findings, model)
    return blocks or [Notice("There are too few cases to show this.")]


def _metrics(findings: Findings, model: str, outcome: str) -> list[Block]:
    rows = findings.rows("metrics", model=model, subgroup=ALL, outcome_class=outcome)
    own = findings.models[model]["validated_by"]
    order = dict.fromkeys([own, *wording.EVALUATIONS])
    found = {name: figures for name in order if (figures := rows.where(evaluation=name))}
    metrics = [name for name in _METRICS if rows.where(metric=name)]
    body = [
        [
            wording.EVALUATIONS[name],
            _size(figures[0]),
            *(estimate(figures.first(metric=metric), "value", decimal) for metric in metrics),
        ]
        for name, figures in found.items()
    ]
    notes = [wording.HOW_VALIDATED[own], "Brackets hold 95% intervals."]
    if "apparent" in found:
        notes.append("Apparent figures judge the model on the records that it learned from.")
    if draws := rows.first(metric="bootstrap_draws"):
        failed = rows.first(metric="bootstrap_failed_draws")["value"]
        notes.append(f"Of {count(draws['value'])} bootstrap draws, {count(failed)} failed.")
    fit = findings.validated("tests", model, outcome_class=outcome, test="hosmer_lemeshow")
    notes += [f"Hosmer-Lemeshow {numbers.p_is(t['p_value'])}." for t in fit.having("p_value")]
    if gone := [
        wording.EVALUATIONS[name].lower()
        for name in order
        if name not in found
        and findings.listed("metrics", model, evaluation=name, outcome_class=outcome)
    ]:
        notes.append(wording.hidden("; ".join(gone), findings.limit))
    if when := wording.horizon(findings.study):
        notes.append(f"All but the C indices are of the outcome{when}, and allow for censoring.")
    notes += [f"Not computed: {text}." for text in rows.having("reason").distinct("reason")]
    header = ["Judged by", "Records (cases)", *map(_METRICS.__getitem__, metrics)]
    marked = 0 if own in found else None
    return [TextTable(header, body, marked=marked), Text(" ".join(notes), "small")] if body else []


def _size(row: Row) -> str:
    return numbers.ABSENT if row["n"] is None else f"{count(row['n'])} ({count(row['events'])})"


def _curves(findings: Findings, models: list[str], outcome: str) -> list[Figure]:
    roc, precision = [], []
    for model in models:
        rows, name = findings.validated("roc", model, outcome_class=outcome), findings.title(model)
        rows = Rows([*rows[:: len(rows) // _DRAWN_POINTS + 1], *rows[-1:]])
        roc += [{"series": name, "x": 0.0, "y": 0.0}] * bool(rows)
        roc += [{"series": name, "x": 1 - r["specificity"], "y": r["sensitivity"]} for r in rows]
        precision += [
            {"series": name, "x": r["sensitivity"], "y": r["ppv"]} for r in rows.having("ppv")
        ]
    figures, share = [], partial(axis, style="~%", domain=[0, 1])
    found = "Cases found (sensitivity)"
    if roc:
        x = share("x", "False alarms (1 − specificity)")
        spec = plain.lines(roc, x, share("y", found), diagonal=1, dots=bool(findings.limit))
        figures.append(Figure("ROC curve", spec, "Nearer the top left is better."))
    if precision:
        y = axis("y", "Positives who are cases (PPV)", "~%")
        spec = plain.lines(precision, share("x", found), y, dots=bool(findings.limit))
        figures.append(Figure("Precision and recall", spec, "Nearer the top right is better."))
    return figures


def _calibration(findings: Findings, model: str, outcome: str) -> list[Figure]:
    rows = findings.validated("calibration", model, outcome_class=outcome)
    curve, groups = (
        [
            {
                "x": row["predicted"],
                "y": row["observed"],
                "low": row["ci_low"],
                "high": row["ci_high"],
            }
            | {"tip": estimate(row, "observed", numbers.percent)}
            for row in rows.where(kind=kind)
        ]
        for kind in ("curve", "group")
    )
    if not rows:
        return []
    spec = plain.calibration(curve, groups, wording.probability_name(findings.study))
    return [
        Figure(
            "Calibration", spec, "On the dashed line, predictions come true as often as they say."
        )
    ]


def _distributions(findings: Findings, model: str, outcome: str) -> list[Figure]:
    rows = findings.validated("distributions", model, outcome_class=outcome)
    is_points = not findings.models[model]["classes"]
    title = "Points" if is_points else f"Predicted {wording.probability_name(findings.study)}"
    write = numbers.measure if is_points else numbers.threshold
    bars, boxes, figures = [], [], []
    for name, own in rows.having("true_class").by("true_class").items():
        heights = [row for row in own if row["kind"] in ("histogram", "band")]
        total = sum(row["n"] for row in heights)
        bars += [
            {
                "label": write(row["low"]),
                "series": findings.class_label(name),
                "y": row["n"] / total,
            }
            | {"tip": f"From {write(row['low'])}: {count(row['n'])}"}
            for row in heights
        ]
        if middle := own.first(kind="median"):
            inner, outer = own.first(kind="middle_50"), own.first(kind="middle_90")
            box = {"x": middle["low"], "q1": inner["low"], "q3": inner["high"]}
            box |= {"low": outer["low"], "high": outer["high"], "tip": write(middle["low"])}
            boxes.append(box | {"label": findings.class_label(name)})
    if bars:
        spec = plain.columns(bars, f"{title}, from", axis("y", "Share of each outcome", "~%"))
        figures.append(Figure("Scores by outcome", spec, "The less they overlap, the better."))
    if boxes:
        spec = plain.boxes(boxes, axis("x", title, "" if is_points else "~%"))
        figures.append(Figure("Box plots", spec, "Median, middle half and middle 90%."))
    if errors := rows.where(kind="error"):
        bars = [
            {"label": f"{row['low']:z.1f}", "series": "", "y": row["n"], "tip": count(row["n"])}
            for row in errors
        ]
        spec = plain.columns(bars, "Outcome less prediction, from", axis("y", "Records"))
        figures.append(Figure("Error histogram", spec))
    return figures


def at_any_threshold(findings: Findings, model: str, outcome: str, threshold: float) -> list[Block]:
    """The confusion matrix at the lowest point of the stored curve that reaches `threshold`."""
    curve = findings.validated("roc", model, outcome_class=outcome).having("threshold")
    reached = [row for row in curve if row["threshold"] >= threshold]
    if not reached:
        return [Notice("Nobody reaches this threshold.")]
    row, everyone = reached[-1], curve[-1]
    cells = row | {"fn": everyone["tp"] - row["tp"], "tn": everyone["fp"] - row["fp"]}
    shares = [numbers.percent(row[name]) for name in ("sensitivity", "specificity")]
    text = "Sensitivity {} and specificity {}, at the next point on the curve.".format(*shares)
    return [*decision.confusion_matrix(findings.study, cells), Text(text, "small")]


def models(findings: Findings, model: str) -> list[Block]:
    """Every model's validated figures, on the same patients where that is possible."""
    group = COMMON if findings.rows("metrics", subgroup=COMMON, metric="auc") else ALL
    found = {name: findings.validated("metrics", name, subgroup=group) for name in findings.models}
    found = {name: rows for name, rows in found.items() if rows}
    ranked = [name for name in found if findings.models[name]["kind"] != "recalibrated"]
    points = [_point(findings.title(name), found[name].first(metric="auc")) for name in ranked]
    body = [
        [findings.title(name), wording.KINDS[findings.models[name]["kind"]], *_figures(rows)]
        for name, rows in found.items()
    ]
    blocks: list[Block] = []
    if reason := findings.study["choice_reason"]:
        proposed, live = findings.study["proposed_model"], findings.live.get("model")
        text = f"Proposed: {findings.title(proposed)}. {reason}"
        if live not in (None, proposed):
            text += f" A person made “{findings.title(str(live))}” the live model in its place."
        blocks.append(Text(text))
    if len(points) > 1:
        spec = plain.intervals(points, "Model", _AUC)
        blocks.append(Figure("How well each model ranks", spec, f"{findings.subgroup(group)}."))
    marked = list(found).index(model) if model in found else None
    blocks.append(TextTable(["Model", "Kind", *_FIGURES], body, labels=2, marked=marked))
    if len(ranked) > 1:
        drawn = list(dict.fromkeys([model, *ranked]))[:7]
        blocks += in_pairs(_curves(findings, drawn, findings.study["outcome_class"]))
    return blocks + _paired_tests(findings, model)


_FIGURES = ("Records (cases)", "AUC", "Observed / expected", "Calibration slope")


def _figures(rows: Rows) -> list[str]:
    shown = ("auc", "observed_over_expected", "calibration_slope")
    return [
        _size(rows[0]),
        *(estimate(rows.first(metric=name), "value", decimal) for name in shown),
    ]


def _point(label: str, auc: Row) -> Row:
    ends = {"low": auc["ci_low"], "high": auc["ci_high"]}
    return {"label": label, "x": auc["value"], **ends, "tip": estimate(auc, "value", decimal)}


def _paired_tests(findings: Findings, model: str) -> list[Block]:
    labels = {row["predictor"]: f"{row['label']} alone" for row in findings.rows("predictor_aucs")}
    body = []
    for row in findings.rows("comparisons", outcome_class=findings.study["outcome_class"]):
        if model in (row["model_a"], row["model_b"]) and row["evaluation"] != "apparent":
            own, other = ("a", "b") if row["model_a"] == model else ("b", "a")
            name = row[f"model_{other}"]
            title = (
                findings.title(name)
                if name in findings.models
                else labels.get(name) or findings.label(name)
            )
            aucs = decimal(row[f"auc_{own}"]), decimal(row[f"auc_{other}"])
            body.append([title, *aucs, numbers.p_value(row["p_value"])])
    text = (
        f"Paired {'DeLong ' * (not findings.study['horizon'])}tests on the records that both can "
        "score. A predictor alone has an AUC below 0.5 if high values go with fewer cases."
    )
    header = ["Against", "This model's AUC", "The other's", "p"]
    heading = Heading(f"{findings.title(model)} against each alternative")
    return [heading, TextTable(header, body), Text(text, "small")] if body else []


def subgroups(findings: Findings, model: str) -> list[Block]:
    groups = findings.validated("metrics", model).by("subgroup")
    groups.pop(COMMON, None)
    if len(groups) < 2:
        return _hidden_groups(findings, model) or [Notice("This model has no subgroups to show.")]
    ordered = sorted(groups, key=lambda name: (name != ALL, name))
    aucs = {name: groups[name].first(metric="auc") for name in ordered}
    points = [
        _point(findings.subgroup(n), auc) for n, auc in aucs.items() if auc["value"] is not None
    ]
    overall = aucs.get(ALL, {}).get("value")
    body = [[findings.subgroup(name), *_figures(groups[name])] for name in ordered]
    blocks: list[Block] = [
        Figure(
            "Does it work for everyone?",
            plain.intervals(points, "Subgroup", _AUC, reference=overall),
            (
                "A line that misses the upright one marks a group in which the model ranks "
                "differently."
            ),
        ),
        TextTable(["Subgroup", *_FIGURES], body),
        *_hidden_groups(findings, model),
    ]
    for evaluation, (title, kind) in _HELD_OUT.items():
        parts = findings.validated("metrics", model, evaluation=evaluation).by("subgroup")
        body = [[findings.subgroup(n), *_figures(rows)] for n, rows in parts.items() if n != ALL]
        hidden = _hidden_groups(findings, model, evaluation=evaluation)
        if body or hidden:
            blocks += [Heading(title), TextTable([kind, *_FIGURES], body), *hidden]
    return blocks + _pooled(findings, model)


def _pooled(findings: Findings, model: str) -> list[Block]:
    body = [
        [
            _METRICS[row["metric"]],
            count(row["sites"]),
            estimate(row, "value", decimal),
            numbers.limits(row, "prediction", decimal) or numbers.ABSENT,
        ]
        for row in findings.rows(
            "pooled", model=model, outcome_class=findings.study["outcome_class"]
        )
    ]
    header = ["Figure", "Sites", "At an average site", "Expect at a new site"]
    heading = Heading("Pooled over the sites", aside="random effects, with 95% intervals")
    return [heading, TextTable(header, body)] if body else []


def _hidden_groups(findings: Findings, model: str, **equal: str) -> list[Block]:
    shown = [COMMON, *findings.validated("metrics", model, **equal).distinct("subgroup")]
    listed = findings.listed("metrics", model, **equal).distinct("subgroup")
    names = "; ".join(findings.subgroup(name) for name in sorted(listed) if name not in shown)
    return [Text(wording.hidden(names, findings.limit), "small")] if names else []
