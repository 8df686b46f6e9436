"""What a model is: its odds ratios, nomogram, points or tree, and how it was fitted."""

import json
from collections.abc import Iterator, Mapping

from oncomart.presentation import blocks as ui
from oncomart.presentation import numbers, wording
from oncomart.presentation.charts import axis, diagrams, plain
from oncomart.presentation.findings import Findings
from oncomart.presentation.numbers import count, decimal, measure, percent
from oncomart.presentation.rows import Row, Rows
from oncomart.presentation.trust import WARNINGS
from oncomart.presentation.views.equation import equation
from oncomart.presentation.views.over_time import proportional_hazards
from oncomart.presentation.views.ratios import has_interaction, ratios
from oncomart.studies.results.result_tables import AVERAGE, TOTAL

_PAIRS = {name: f"{name.capitalize()} pairs" for name in ("concordant", "discordant", "tied")}
_FIT = {
    "nagelkerke_r2": "Nagelkerke's R²",
    "heuristic_shrinkage": "Heuristic shrinkage",
    **_PAIRS,
}
_NO_SUM = "the risk follows from no one sum of points, so there is no nomogram."
_LEAVES = {True: "More cases than overall", False: "Fewer cases than overall"}
_CURVES = {"learning": "Learning curve", "validation": "Validation curve", "loss": "Loss curve"}


def factors(findings: Findings, model: str) -> list[ui.Block]:
    blocks = [b for view in (ratios, nomogram, _points, _tree) for b in view(findings, model)]
    return blocks or [ui.Text("This kind of model has no ratios, points or tree to show.")]


def nomogram(
    findings: Findings, model: str, shifts: Mapping[str, float] | None = None
) -> ui.Blocks:
    """With a patient's `shifts` from the average, in log odds, their place is marked."""
    rows, word = findings.rows("nomogram", model=model), findings.output
    ticks = Rows(row for row in rows if row["predictor"] != TOTAL and row["level"] != AVERAGE)
    if not ticks:
        if findings.study["competing_label"]:
            yield ui.Text(f"With a competing event {_NO_SUM}", "small")
        elif has_interaction(findings.rows("coefficients", model=model)):
            yield ui.Text(f"With an interaction {_NO_SUM}", "small")
        return

    def mark(label: str, points: float) -> Row:
        return {"label": label, "x": points, "tip": f"{points:z.0f} points"}

    marks, total, risk = Rows(), [], word + findings.horizon
    caption = f"Add up the points for each finding, and read the {risk} under the total."
    if shifts:
        per_point = findings.models[model]["nomogram_scale"]
        for row in rows.where(level=AVERAGE):
            marks.append(mark(row["label"], row["points"] + shifts[row["predictor"]] / per_point))
        total = [mark(word.capitalize(), marks.total("x"))]
        caption = f"Diamonds mark this patient, who has {total[0]['tip']} in all."
    yield ui.Figure("Nomogram", diagrams.nomogram(ticks, marks, "Finding", "Points"), caption)
    if scale := Rows(row | {"label": word.capitalize()} for row in rows.where(predictor=TOTAL)):
        spec = diagrams.nomogram(scale, total, "Outcome", "Total points")
        yield ui.Figure(f"From total points to {risk}", spec)


def _points(findings: Findings, model: str) -> ui.Blocks:
    scores, rows = (findings.rows(table, model=model) for table in ("points", "point_risks"))
    body = [[f"{row['label']}: {row['level']}", measure(row["points"])] for row in scores]
    yield from ui.section("Point score", ui.TextTable(["Finding", "Points"], body))
    observed, predicted, body = [], [], []
    for row in rows:
        label = "–".join(measure(row[end]) for end in ("points", "points_high") if end in row)
        seen, risk = numbers.plotted(row, "observed", percent, "y"), percent(row["predicted"])
        body.append([label, count(row["n"]), count(row["events"]), seen["tip"], risk])
        observed.append({"label": label, "series": "Observed", **seen})
        if (y := row["predicted"]) is not None:
            predicted.append({"label": label, "series": "Predicted", "y": y, "tip": risk})
    if rows.having("observed"):
        share = axis("y", "Share with the outcome", "~%")
        caption = "Apparent: from the patients who gave the points." if predicted else ""
        yield ui.Figure(
            "Outcome by score", plain.trend(observed + predicted, "Points", share), caption
        )
    if rows:
        yield ui.TextTable(["Points", "Records", "Cases", "Observed", "Predicted"], body)


def _tree(findings: Findings, model: str) -> list[ui.Block]:
    rows, nodes, overall = findings.rows("trees", model=model), Rows(), None
    for own in rows.by("node").values():
        first, tip, is_higher = own[0], "", own[0].get("is_higher")
        if first["n"] is not None:
            n = own.total("n")
            cases = own.first(outcome_class=findings.outcome_class).get("n", n - first["n"])
            overall = cases / n if overall is None else overall
            shares = (f"{r['outcome_class']} {percent(r['n'] / n)}" for r in own[1:])
            tip = f"{', '.join(shares)} of {count(n)}".replace("_", " ")
            is_higher = cases / n > overall
        series = "Too few to say" if is_higher is None else _LEAVES[is_higher]
        label = "Everyone" if first["parent"] is None else _branch(first["condition"], rows)
        place = {"node": first["node"], "parent": first["parent"]}
        nodes.append(place | {"label": label, "tip": tip, "series": series})
    caption = "Follow the conditions down to a leaf. It is drawn from the training records."
    return [ui.Figure("Decision tree", diagrams.tree(nodes), caption)] if nodes else []


def _branch(condition: str, tree: Rows) -> str:
    if condition.startswith("not "):
        return f"{condition.removeprefix('not ')}? No"
    return f"{condition}? Yes" if tree.where(condition=f"not {condition}") else condition


def specification(findings: Findings, model: str) -> ui.Block:
    row = findings.models[model]
    settings, penalty = json.loads(row["settings"] or "{}"), row["penalty"]
    described = {
        "Model": f"{row['title']}, {row['version']}",
        "Family": wording.words(row["family"]),
        "Fitted by": row["method"] and wording.words(row["method"]),
        "Penalty": penalty and f"{wording.words(penalty)}, λ = {measure(row['lambda'])}",
        "Source": row["source"],
        "Candidate coefficients": row["parameters"] and count(row["parameters"]),
        "Chosen settings": ", ".join(f"{n.replace('_', ' ')} {v}" for n, v in settings.items()),
        "Bounded by": row["bounds"],
        "Not used for scores": row["blocked_reason"],
    }
    return ui.Facts(described)


def inputs(findings: Findings, model: str) -> ui.Block:
    gaps = {"refuse": "No answer", "impute": "Imputed, and shown as such", "unknown": "Allowed for"}
    body = [
        [item["label"], item["accepted"], gaps[item["if_missing"]]]
        for item in findings.rows("inputs", model=model)
    ]
    return ui.TextTable(["Input", "Accepted values", "If missing"], body, labels=3)


def fitting(findings: Findings, model: str) -> ui.Blocks:
    body = [
        [findings.label(step["predictor"]), step["action"], numbers.p_value(step["p_value"])]
        for step in findings.rows("selection", model=model)
    ]
    steps = ui.TextTable(["Predictor", "Step", "p"], body, 2)
    yield from ui.section("Selection of predictors", steps)
    apparent = findings.rows("metrics", model=model, evaluation="apparent")
    own = (findings.outcome_class, "all classes")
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
    yield from ui.section("Fit", ui.TextTable(["Figure", "Value"], body), aside="apparent")
    yield from proportional_hazards(findings, model)
    yield ui.SideBySide([*_curves(findings.rows("curves", model=model))])


def _curves(rows: Rows) -> Iterator[ui.Figure]:
    for kind, of_kind in rows.by("kind").items():
        for label, own in of_kind.by("x_label").items():
            points = [
                {"series": wording.words(row["series"]), "x": row["x"], "y": row["y"]}
                for row in own.ordered("x")
            ]
            is_wide = kind != "loss" and 0 < 20 * points[0]["x"] < points[-1]["x"]
            x = axis("x", wording.words(label), ",.9~g", type="log" if is_wide else "linear")
            y = axis("y", wording.words(own[0]["y_label"]), zero=False, padding=10)
            yield ui.Figure(_CURVES[kind], plain.lines(points, x, y, dots=kind != "loss"))


def caveats(findings: Findings, model: str) -> ui.Blocks:
    """What is wrong with a model, and under it all else that was noted."""
    points = remarks(findings, model)
    yield ui.Points([point for point in points if point[0] != "plain"])
    if notes := [point for point in points if point[0] == "plain"]:
        yield ui.Collapsed(
            f"Assumptions, errata and what was left out ({len(notes)})", [ui.Points(notes)]
        )


def remarks(findings: Findings, model: str) -> list[ui.Reason]:
    """Failed checks, assumptions, what was left out or could not be done, and errata."""
    own = (model, findings.models[model]["recalibrates"] or model)
    points: list[ui.Reason] = [
        ("stop", check["message"]) for check in findings.rows("checks", model=model, passed=False)
    ]
    points += [
        ("care" if note["kind"] in WARNINGS else "plain", note["message"])
        for note in findings.rows("notes")
        if note["model"] in own or note["model"] not in findings.models
    ]
    return list(dict.fromkeys(points))


def details(findings: Findings, model: str) -> list[ui.Block]:
    described = [specification(findings, model), inputs(findings, model)]
    return [*described, *fitting(findings, model), *equation(findings, model)]
