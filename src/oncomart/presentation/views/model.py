"""What a model is: its odds ratios, nomogram, points or tree, and how it was fitted."""

import json
from collections.abc import Mapping

from oncomart.presentation import numbers, wording
from oncomart.presentation.blocks import (
    Block,
    Collapsed,
    Figure,
    Heading,
    Points,
    Text,
    TextTable,
    facts,
    in_pairs,
)
from oncomart.presentation.charts import diagrams, plain
from oncomart.presentation.charts.base import axis
from oncomart.presentation.findings import Findings
from oncomart.presentation.numbers import count, decimal, estimate, measure, percent
from oncomart.presentation.rows import Rows
from oncomart.presentation.trust import WARNINGS, Reason
from oncomart.presentation.views.equation import equation
from oncomart.presentation.views.over_time import proportional_hazards
from oncomart.presentation.views.ratios import ratios
from oncomart.studies.results.result_tables import AVERAGE, TOTAL

_PAIRS = {name: f"{name.capitalize()} pairs" for name in ("concordant", "discordant", "tied")}
_FIT = {
    "nagelkerke_r2": "Nagelkerke's R²",
    "heuristic_shrinkage": "Heuristic shrinkage",
    **_PAIRS,
}
_LEAVES = {True: "More cases than overall", False: "Fewer cases than overall"}
_CURVES = {"learning": "Learning curve", "validation": "Validation curve", "loss": "Loss curve"}


def factors(findings: Findings, model: str) -> list[Block]:
    blocks = [
        *ratios(findings, model),
        *nomogram(findings, model),
        *_points(findings, model),
        *_tree(findings, model),
    ]
    return blocks or [Text("This kind of model has no ratios, points or tree to show.")]


def nomogram(
    findings: Findings, model: str, contributions: Mapping[str, float] | None = None
) -> list[Block]:
    """With a patient's `contributions` in log odds, their place on each axis is marked."""
    rows = findings.rows("nomogram", model=model)
    ticks = Rows(row for row in rows if row["predictor"] != TOTAL and row["level"] != AVERAGE)
    if not ticks:
        text = "With a competing event the risk follows from no one sum, so there is no nomogram."
        return [Text(text, "small")] * bool(findings.study["competing_label"] and not contributions)
    marks, total = [], []
    if contributions:
        per_point = findings.models[model]["nomogram_scale"]
        for average in rows.where(level=AVERAGE):
            points = average["points"] + contributions[average["predictor"]] / per_point
            marks.append({"label": average["label"], "x": points, "tip": f"{points:z.0f} points"})
    word = wording.probability_name(findings.study)
    when = wording.horizon(findings.study)
    caption = f"Add up the points for each finding, and read the {word}{when} under the total."
    if marks:
        points = sum(mark["x"] for mark in marks)
        total = [{"label": word.capitalize(), "x": points, "tip": f"{points:z.0f} points"}]
        caption = f"Diamonds mark this patient, who has {points:z.0f} points in all."
    blocks: list[Block] = [
        Figure("Nomogram", diagrams.nomogram(ticks, marks, "Finding", "Points"), caption)
    ]
    if scale := Rows(row | {"label": word.capitalize()} for row in rows.where(predictor=TOTAL)):
        spec = diagrams.nomogram(scale, total, "Outcome", "Total points")
        blocks.append(Figure(f"From total points to {word}{when}", spec))
    return blocks


def _points(findings: Findings, model: str) -> list[Block]:
    blocks: list[Block] = []
    if scores := findings.rows("points", model=model):
        body = [[f"{row['label']}: {row['level']}", measure(row["points"])] for row in scores]
        blocks += [Heading("Point score"), TextTable(["Finding", "Points"], body)]
    rows = findings.rows("point_risks", model=model)
    observed, predicted, body = [], [], []
    for row in rows:
        label = "–".join(measure(row[end]) for end in ("points", "points_high") if end in row)
        seen = estimate(row, "observed", percent)
        body.append([label, count(row["n"]), count(row["events"]), seen, percent(row["predicted"])])
        point = numbers.plotted(row, "observed", percent, "y")
        observed.append({"label": label, "series": "Observed", **point})
        if row["predicted"] is not None:
            point = {"y": row["predicted"], "tip": percent(row["predicted"])}
            predicted.append({"label": label, "series": "Predicted", **point})
    if rows.having("observed"):
        spec = plain.trend(
            observed + predicted, "Points", axis("y", "Share with the outcome", "~%")
        )
        caption = "Apparent: from the patients who gave the points." if predicted else ""
        blocks.append(Figure("Outcome by score", spec, caption))
    if rows:
        blocks.append(TextTable(["Points", "Records", "Cases", "Observed", "Predicted"], body))
    return blocks


def _tree(findings: Findings, model: str) -> list[Block]:
    rows, nodes, overall = findings.rows("trees", model=model), Rows(), None
    outcome = findings.study["outcome_class"]
    for own in rows.by("node").values():
        first, tip, is_higher = own[0], "", own[0].get("is_higher")
        if first["n"] is not None:
            n = sum(row["n"] for row in own)
            cases = own.first(outcome_class=outcome).get("n", n - first["n"])
            overall = cases / n if overall is None else overall
            shares = (f"{r['outcome_class']} {percent(r['n'] / n)}" for r in own[1:])
            tip = f"{', '.join(shares)} of {count(n)}".replace("_", " ")
            is_higher = cases / n > overall
        series = "Too few to say" if is_higher is None else _LEAVES[is_higher]
        label = "Everyone" if first["parent"] is None else _branch(first["condition"], rows)
        place = {"node": first["node"], "parent": first["parent"]}
        nodes.append(place | {"label": label, "tip": tip, "series": series})
    caption = "Follow the conditions down to a leaf. It is drawn from the training records."
    return [Figure("Decision tree", diagrams.tree(nodes), caption)] if nodes else []


def _branch(condition: str, tree: Rows) -> str:
    if condition.startswith("not "):
        return f"{condition.removeprefix('not ')}? No"
    return f"{condition}? Yes" if tree.where(condition=f"not {condition}") else condition


def specification(findings: Findings, model: str) -> Block:
    row = findings.models[model]
    settings = json.loads(row["settings"] or "{}")
    described = {
        "Model": f"{row['title']}, {row['version']}",
        "Family": wording.words(row["family"]),
        "Fitted by": row["method"] and wording.words(row["method"]),
        "Penalty": row["penalty"]
        and f"{wording.words(row['penalty'])}, λ = {measure(row['lambda'])}",
        "Source": row["source"],
        "Candidate coefficients": row["parameters"] and count(row["parameters"]),
        "Chosen settings": ", ".join(
            f"{name.replace('_', ' ')} {value}" for name, value in settings.items()
        ),
        "Bounded by": row["bounds"],
        "Not used for scores": row["blocked_reason"],
    }
    return facts(described)


def inputs(findings: Findings, model: str) -> Block:
    gaps = {"refuse": "No answer", "impute": "Imputed, and shown as such", "unknown": "Allowed for"}
    body = [
        [item["label"], item["accepted"], gaps[item["if_missing"]]]
        for item in findings.rows("inputs", model=model)
    ]
    return TextTable(["Input", "Accepted values", "If missing"], body, labels=3)


def fitting(findings: Findings, model: str) -> list[Block]:
    blocks: list[Block] = []
    if steps := findings.rows("selection", model=model):
        body = [
            [findings.label(s["predictor"]), s["action"], numbers.p_value(s["p_value"])]
            for s in steps
        ]
        blocks += [
            Heading("Selection of predictors"),
            TextTable(["Predictor", "Step", "p"], body, 2),
        ]
    apparent = findings.rows("metrics", model=model, evaluation="apparent")
    own = (findings.study["outcome_class"], "all classes")
    body = [
        [_FIT[row["metric"]], decimal(row["value"])]
        for row in apparent
        if row["metric"] in _FIT and row["outcome_class"] in own
        if not (findings.study["horizon"] and row["metric"] in _PAIRS)  # Harrell's C says it better
    ]
    for test in findings.rows("tests", model=model, evaluation="apparent").having("p_value"):
        if test["test"] == "proportional_hazards" or test["outcome_class"] not in own:
            continue
        figures = f"χ² {measure(test['statistic'])} on {measure(test['df'])} df"
        name = f"{wording.words(test['test'])} test".replace("Hosmer l", "Hosmer-L")
        name += f": {test['label']}" * bool(test["label"])
        body.append([name, f"{figures}, p {numbers.p_value(test['p_value'])}"])
    if body:
        blocks += [Heading("Fit", aside="apparent"), TextTable(["Figure", "Value"], body)]
    blocks += proportional_hazards(findings, model)
    return blocks + in_pairs(_curves(findings.rows("curves", model=model)))


def _curves(rows: Rows) -> list[Figure]:
    figures = []
    for kind, of_kind in rows.by("kind").items():
        for label, own in of_kind.by("x_label").items():
            points = [
                {"series": wording.words(row["series"]), "x": row["x"], "y": row["y"]}
                for row in sorted(own, key=lambda row: row["x"])
            ]
            is_wide = kind != "loss" and 0 < 20 * points[0]["x"] < points[-1]["x"]
            x = axis("x", wording.words(label), ",.9~g", type="log" if is_wide else "linear")
            y = axis("y", wording.words(own[0]["y_label"]), zero=False, padding=10)
            figures.append(Figure(_CURVES[kind], plain.lines(points, x, y, dots=kind != "loss")))
    return figures


def caveats(findings: Findings, model: str) -> list[Block]:
    """What is wrong with a model, and under it all else that was noted."""
    points = remarks(findings, model)
    plain_notes = [point for point in points if point[0] == "plain"]
    title = f"Assumptions, errata and what was left out ({len(plain_notes)})"
    blocks: list[Block] = [Points([point for point in points if point not in plain_notes])]
    return blocks + [Collapsed(title, [Points(plain_notes)])] * bool(plain_notes)


def remarks(findings: Findings, model: str) -> list[Reason]:
    """Failed checks, assumptions, what was left out or could not be done, and errata."""
    own = (model, findings.models[model]["recalibrates"] or model)
    points: list[Reason] = [
        ("stop", check["message"]) for check in findings.rows("checks", model=model, passed=False)
    ]
    points += [
        ("care" if note["kind"] in WARNINGS else "plain", note["message"])
        for note in findings.rows("notes")
        if note["model"] in own or note["model"] not in findings.models
    ]
    return list(dict.fromkeys(points))


def details(findings: Findings, model: str) -> list[Block]:
    described = [specification(findings, model), inputs(findings, model)]
    return [*described, *fitting(findings, model), *equation(findings, model)]
