"""How live scores have fared, and whether new patients differ."""

from oncomart.monitoring.drift import LARGE_INDEX, SCORE
from oncomart.presentation import blocks as ui
from oncomart.presentation import numbers, wording
from oncomart.presentation.charts import axis, plain
from oncomart.presentation.findings import Findings
from oncomart.presentation.numbers import decimal, measure, percent
from oncomart.presentation.reading import Reading
from oncomart.presentation.relabelling import alert_text
from oncomart.presentation.rows import Row, Rows
from oncomart.presentation.wording import AUC, RATIO, SLOPE

_LATEST_BATCHES, _LATEST_QUARTERS, _DRAWN_INPUTS = 60, 16, 5
_TRENDS = {
    RATIO: ("Cases seen against cases expected", "Below the dashes, fewer came than expected."),
    AUC: ("How well it ranks patients", "The dashes mark its figure in validation."),
    SLOPE: ("Whether its spread is right", "Below the dashes, its scores are too extreme."),
}
_DRIFT = (
    "The stability index is 0 where new records are spread like the training data, and large from "
    f"{LARGE_INDEX}. A record counts when it is first seen, or when its inputs change."
)


def monitoring(reading: Reading, study: str) -> ui.Blocks:
    findings = reading.findings(study)
    if not findings.live:
        yield ui.Notice("This study has no live model to monitor.")
        return
    model, version = findings.live["model"], findings.live["version"]
    outcomes = reading.activity("performance", study=study, model=model, model_version=version)
    drift, alerts = (reading.activity(table, study=study) for table in ("drift", "alerts"))
    yield ui.Text(f"The live model is “{findings.title(model)}”, {version}.")
    for alert in alerts:
        yield ui.Points([("care", alert_text(findings, alert))])
        if link := reading.link_to_file(alert["batch_id"]):
            yield link
    if not alerts and (outcomes.having(AUC) or drift):
        yield ui.Notice("Monitoring has raised no alert.", "good")
    yield ui.Heading("Did the scores come true?")
    if outcomes.first(period="all").get("verified"):
        yield from _outcomes(reading, findings, outcomes)
    else:
        yield ui.Text("No patient who was scored while waiting has a settled outcome yet.")
    yield ui.Heading("Are new patients like those it learned from?")
    if drift:
        yield from _drift(reading, findings, drift)
    else:
        yield ui.Text("No new or changed record has come since the model was trained.")


def _outcomes(reading: Reading, findings: Findings, rows: Rows) -> ui.Blocks:
    overall = rows.first(period="all")
    quarters = Rows(rows.having("period_start").ordered("period_start")[-_LATEST_QUARTERS:])
    aims = wording.IDEAL | {AUC: findings.metric(findings.headline, AUC).get("value")}
    tiles = [
        ui.Tile("Scored in advance", reading.count(overall["matured"]), "and old enough to judge"),
        ui.Tile("Outcome verified", percent(overall["verified_share"]), "the rest are not counted"),
    ]
    for name, aim in ((RATIO, "1 is right"), (AUC, f"{decimal(aims[AUC])} in validation")):
        detail = "; ".join(filter(None, (numbers.limits(overall, name, decimal), aim)))
        tiles.append(ui.Tile(wording.metric(name), decimal(overall[name]), detail))
    yield ui.Tiles(tiles)

    def points(name: str, write: numbers.Format) -> list[Row]:
        """A quarter with no figure keeps its place, so that no line passes over it."""
        return [{"label": q["period"], **numbers.plotted(q, name, write, "y")} for q in quarters]

    figures = []
    for name, (title, caption) in _TRENDS.items():
        if quarters.having(name):
            y = axis("y", wording.metric(name), zero=False)
            spec = plain.trend(points(name, decimal), "Quarter", y, reference=aims[name])
            figures.append(ui.Figure(title, spec, caption))
    if quarters.having("verified_share"):
        y = axis("y", "Verified", "~%", domain=[0, 1])
        spec = plain.trend(points("verified_share", percent), "Quarter", y)
        caption = "If only high scores are examined, the other figures are biased."
        figures.append(ui.Figure("Share whose outcome was ever verified", spec, caption))
    yield ui.SideBySide(figures)
    text = "Ranges and upright lines are 95% intervals."
    if reading.rounded_to:
        text += f" Shares are of counts that were rounded up to a multiple of {reading.rounded_to}."
    if blank := ", ".join(quarters.where(**{RATIO: None}).distinct("period")):
        why = ", or they are hidden to protect patients" if reading.rounded_to else ""
        text += f" There are no figures for {blank}: too few outcomes are known{why}."
    yield ui.Text(text, "small")


def _drift(reading: Reading, findings: Findings, rows: Rows) -> ui.Blocks:
    names = {name: findings.label(name) for name in rows.distinct("name")}
    names[SCORE] = f"Predicted {findings.output}"
    files = {batch["batch_id"]: batch["file"] for batch in reading.activity("batches")}
    rows = Rows(row | {"arrival": row["arrival"] or row["sequence"]} for row in rows)
    rows.sort(key=lambda row: (row["arrival"], -(row["stability_index"] or 0)))
    latest = rows.where(arrival=rows[-1]["arrival"])
    alerts = reading.activity("alerts", study=findings.name).having("batch_id")
    body = []
    for row in latest:
        state = _state(row)
        if not row["shifted"] and (earlier := alerts.first(name=row["name"])):
            state += f", but shifted in {files[earlier['batch_id']]}"
        write = percent if row["kind"] == "score" else measure
        medians = map(write, (row["reference_median"], row["median"]))
        gaps = map(percent, (row["reference_missing_share"], row["missing_share"]))
        body.append([names[row["name"]], state, decimal(row["stability_index"]), *medians, *gaps])
    pooled = max(latest.distinct("batches"))
    span = f"In the latest {pooled} small files together"
    if pooled == 1:
        span = f"In {files[latest[0]['batch_id']]}, the latest"
    header = [span, "", "Stability index", "Median in training", "Median now"]
    header += ["Empty in training", "Empty now"] if latest.having("missing_share") else []
    yield ui.TextTable(header, [cells[: len(header)] for cells in body], labels=2)
    yield ui.Text(_DRIFT, "small")

    recent = rows.distinct("arrival")[-_LATEST_BATCHES:]
    rows = Rows(row for row in rows.having("stability_index") if row["arrival"] in recent)
    furthest = Rows(rows.ordered("stability_index")[::-1]).distinct("name")[:_DRAWN_INPUTS]
    points = [
        {"label": str(row["sequence"]), "series": names[row["name"]], "y": row["stability_index"]}
        | {"tip": files[row["batch_id"]]}
        for row in rows
        if row["name"] in furthest
    ]
    if points and len(recent) > 1:
        x, y = "File, by its place in the load order", axis("y", "Stability index")
        caption = "Those that have moved furthest. Above the dashed line, a shift is large."
        spec = plain.trend(points, x, y, reference=LARGE_INDEX)
        yield ui.Figure("Drift over time", spec, caption)


def _state(row: Row) -> str:
    if row["stability_index"] is None:
        return "Too few to tell"
    if row["shifted"]:
        return "Shifted"
    return "Within chance" if row["stability_index"] >= LARGE_INDEX else "Steady"
