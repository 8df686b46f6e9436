"""How live scores have fared, and whether new patients differ."""

from oncomart.presentation import numbers
from oncomart.presentation.blocks import (
    Block,
    Figure,
    Heading,
    Notice,
    Points,
    SideBySide,
    Text,
    TextTable,
    Tile,
    Tiles,
)
from oncomart.presentation.charts import axis, plain
from oncomart.presentation.findings import Findings
from oncomart.presentation.numbers import decimal, measure, percent
from oncomart.presentation.reading import Reading
from oncomart.presentation.relabelling import alert_text
from oncomart.presentation.rows import Rows
from oncomart.presentation.wording import metric

_LATEST_BATCHES, _LATEST_QUARTERS = 60, 16
_TRENDS = {
    "observed_over_expected": ("Cases seen against cases expected", 1),
    "auc": ("How well it ranks patients", None),
    "calibration_slope": ("Whether its spread is right", 1),
}


def monitoring(reading: Reading, study: str) -> list[Block]:
    findings = reading.findings(study)
    if not findings.live:
        return [Notice("This study has no live model to monitor.")]
    live = {"model": findings.live["model"], "model_version": findings.live["version"]}
    outcomes = reading.activity("performance", study=study, **live)
    drift = reading.activity("drift", study=study)
    blocks: list[Block] = []
    alerts = reading.activity("alerts", study=study)
    for alert in alerts:
        blocks.append(Points([("care", alert_text(findings, alert))]))
        blocks += filter(None, [reading.link_to_file(alert["batch_id"])])
    if not alerts and (outcomes.having("auc") or drift):
        blocks.append(Notice("Monitoring has raised no alert.", "good"))
    return [*blocks, *_outcomes(reading, outcomes), *_drift(findings, drift)]


def _outcomes(reading: Reading, rows: Rows) -> list[Block]:
    heading = Heading("Did the scores come true?")
    overall = rows.first(period="all")
    if not overall.get("verified"):
        return [heading, Text("No patient who was scored while waiting has a settled outcome yet.")]
    quarters = Rows(sorted(rows.having("period_start"), key=lambda row: row["period_start"]))
    quarters = Rows(quarters[-_LATEST_QUARTERS:])
    tiles = [
        Tile("Scored in advance", reading.count(overall["matured"]), "and old enough to judge"),
        Tile("Outcome verified", percent(overall["verified_share"]), "the rest are not counted"),
        *(
            Tile(metric(name), decimal(overall[name]), numbers.limits(overall, name, decimal))
            for name in ("observed_over_expected", "auc")
        ),
    ]
    figures = []
    for name, (title, reference) in _TRENDS.items():
        points = [
            {"label": row["period"], **numbers.plotted(row, name, decimal, "y")}
            for row in quarters.having(name)
        ]
        if points:
            y = axis("y", metric(name), zero=False)
            figures.append(Figure(title, plain.trend(points, "Quarter", y, reference=reference)))
    if shares := {r["period"]: r["verified_share"] for r in quarters.having("verified_share")}:
        points = [{"label": at, "y": share, "tip": percent(share)} for at, share in shares.items()]
        spec = plain.trend(points, "Quarter", axis("y", "Verified", "~%", domain=[0, 1]))
        caption = "If only high scores are examined, the other figures are biased."
        figures.append(Figure("Share whose outcome was ever verified", spec, caption))
    return [heading, Tiles(tiles), SideBySide(figures)]


def _drift(findings: Findings, rows: Rows) -> list[Block]:
    heading = Heading("Are new patients like those it learned from?")
    if not rows:
        return [heading, Text("No new or changed record has come since the model was trained.")]
    names = {name: findings.label(name) for name in rows.distinct("name")}
    rows = Rows(row | {"arrival": row["arrival"] or row["sequence"]} for row in rows)
    rows.sort(key=lambda row: (row["arrival"], -(row["stability_index"] or 0)))
    latest = rows.where(arrival=rows[-1]["arrival"])
    body = []
    for row in latest:
        write = percent if row["kind"] == "score" else measure
        verdict = "Too few to tell" if row["stability_index"] is None else "Steady"
        figures = (
            write(row["reference_median"]),
            write(row["median"]),
            decimal(row["stability_index"]),
        )
        body.append([names[row["name"]], "Shifted" if row["shifted"] else verdict, *figures])
    files = max(row["batches"] for row in latest)
    span = "In the latest file" if files == 1 else f"In the latest {files} small files together"
    header = [span, "", "Median in training", "Median now", "Stability index"]
    counted = Text("A record counts when it is first seen, or when its inputs change.", "small")
    blocks: list[Block] = [heading, TextTable(header, body, labels=2), counted]
    most = latest.distinct("name")[:5]
    recent = rows.distinct("arrival")[-_LATEST_BATCHES:]
    points = [
        {"label": str(recent.index(row["arrival"]) + 1), "series": names[row["name"]]}
        | {"y": row["stability_index"], "tip": row["batch_id"]}
        for row in rows.having("stability_index")
        if row["arrival"] in recent and row["name"] in most
    ]
    if points and len(recent) > 1:
        spec = plain.trend(
            points, "Files, oldest first", axis("y", "Stability index"), reference=0.1
        )
        blocks.append(Figure("Drift over time", spec, "Above the dashed line, a shift is large."))
    return blocks
