"""Data quality and monitoring: what came in, and how live scores have fared."""

import re
from functools import partial

from oncomart.presentation import numbers, wording
from oncomart.presentation.blocks import (
    Block,
    Figure,
    Heading,
    Notice,
    Points,
    Table,
    Text,
    Tile,
    Tiles,
    in_pairs,
)
from oncomart.presentation.charts import plain
from oncomart.presentation.charts.base import axis
from oncomart.presentation.findings import Findings
from oncomart.presentation.numbers import decimal, estimate, measure, percent
from oncomart.presentation.reading import Reading
from oncomart.presentation.rows import Rows

_LATEST_BATCHES, _LATEST_QUARTERS = 60, 16
_USUALLY_EMPTY = re.compile(r"dx(?!1$)\d+|.+_qualifier")  # later diagnoses, and signs such as <
_TRENDS = {
    "observed_over_expected": ("Cases seen against cases expected", "Observed / expected", 1),
    "auc": ("How well it ranks patients", "AUC", None),
    "calibration_slope": ("Whether its spread is right", "Calibration slope", 1),
}


def sources_to_choose(reading: Reading) -> list[str]:
    return sorted(reading.activity("batches").distinct("source"))


def held_batches(reading: Reading) -> list[Block]:
    blocks: list[Block] = []
    for batch in reading.activity("batches", status="held"):
        failed = reading.activity("checks", batch_id=batch["batch_id"], passed=False)
        checks = (
            check["message"] or " ".join(filter(None, (check["check_name"], check["column_name"])))
            for check in failed
        )
        text = (
            f"{wording.sentence('; '.join(checks)).rstrip('.')}. An analyst must accept or "
            f"withdraw batch {batch['batch_id']}."
        )
        blocks.append(Notice(text, "care", f"{batch['file']} is held back."))
    return blocks


def quality(reading: Reading, source: str) -> list[Block]:
    count = partial(numbers.rough_count, width=reading.rounded_to)
    batches = reading.activity("batches", source=source)
    batches.sort(key=lambda batch: batch["sequence"])
    counted = ("rows_loaded", "rows_filtered", "rows_quarantined", "cells_blanked")
    body = [
        [batch["file"], numbers.day(batch["loaded_at"]), wording.words(batch["status"])]
        + [count(batch[name]) for name in counted]
        for batch in reversed(batches[-_LATEST_BATCHES:])
    ]
    header = ["File", "Loaded", "Status", "Rows kept", "Filtered out", "Set aside", "Cells blanked"]
    statuses = batches.by("status")
    tiles = [
        Tile(f"Files {status}", numbers.count(len(statuses.get(status, ()))))
        for status in ("accepted", "held", "withdrawn")
    ]
    blocks: list[Block] = [Tiles(tiles), Table(header, body, labels=3)]
    if reasons := reading.activity("reasons", source=source):
        reasons.sort(key=lambda row: -row["cells"])
        actions = {"quarantined": "Row set aside", "blanked": "Cell blanked"}
        body = [
            [
                row["column_name"] or "Whole row",
                row["reason"],
                actions[row["action"]],
                count(row["cells"]),
            ]
            for row in reasons
        ]
        blocks += [
            Heading("What was wrong"),
            Table(["Column", "Reason", "Effect", "Times"], body, 3),
        ]
    accepted = Rows(statuses.get("accepted", ()))
    for row in reading.activity("constants", source=source):
        if batch := accepted.first(batch_id=row["batch_id"]):
            text = (
                f"{batch['file']} has no {row['column_name']}: its mapping assumes {row['value']}."
            )
            blocks.append(Text(text, "small"))
    return blocks + _missingness(reading, source, accepted) + _codes(reading, source)


def _missingness(reading: Reading, source: str, accepted: Rows) -> list[Block]:
    rows = reading.activity("missingness", source=source).having("missing_share").by("batch_id")
    batches = [batch for batch in accepted if batch["batch_id"] in rows][-_LATEST_BATCHES:]
    if not batches:
        return []
    latest = [
        row
        for row in rows[batches[-1]["batch_id"]]
        if row["missing"] and not _USUALLY_EMPTY.fullmatch(row["column_name"])
    ]
    latest.sort(key=lambda row: -row["missing_share"])
    bound = "up to " if reading.rounded_to else ""
    bars = [
        {
            "label": row["column_name"],
            "x": row["missing_share"],
            "tip": bound + percent(row["missing_share"]),
        }
        for row in latest
    ]
    share = axis("y", "Share of rows with no value", "~%")
    blocks: list[Block] = (
        [Figure("Empty cells in the latest file", plain.bars(bars))] if bars else []
    )
    if len(batches) > 1:
        watched = [row["column_name"] for row in latest[:5]]
        sizes, gaps = [], []
        for number, batch in enumerate(batches, 1):
            place = {"label": str(number), "tip": batch["file"]}
            sizes.append(place | {"series": "", "y": batch["rows_loaded"]})
            gaps += [
                place | {"series": row["column_name"], "y": row["missing_share"]}
                for row in rows[batch["batch_id"]]
                if row["column_name"] in watched
            ]
        order = "Files, oldest first"
        figures = [Figure("Rows in each file", plain.columns(sizes, order, axis("y", "Rows kept")))]
        if gaps:
            figures.append(Figure("Empty cells over time", plain.trend(gaps, order, share)))
        blocks += in_pairs(figures)
    return blocks


def _codes(reading: Reading, source: str) -> list[Block]:
    counted = ("discharges", "without_diagnoses", "with_unknown_codes")
    body = [
        [str(row["year"]), row["code_system"]]
        + [numbers.rough_count(row[name], reading.rounded_to) for name in counted]
        for row in (reading.activity("codes") if source == "discharges" else ())
    ]
    header = ["Year", "Code system", "Discharges", "With no diagnosis", "With an unknown code"]
    text = (
        "A code is unknown when it does not have the form of its system. Many of them suggest the "
        "wrong system, or zeros lost in a spreadsheet."
    )
    return [Heading("Diagnosis codes"), Table(header, body, 2), Text(text, "small")] if body else []


def monitoring(reading: Reading, study: str) -> list[Block]:
    findings = reading.findings(study)
    if not findings.live:
        return [Notice("This study has no live model to monitor.")]
    outcomes = reading.activity("performance", study=study, model_version=findings.live["version"])
    drift = reading.activity("drift", study=study)
    blocks: list[Block] = []
    if alerts := reading.activity("alerts", study=study):
        blocks.append(Points([("care", wording.alert(findings, a["message"])) for a in alerts]))
    elif outcomes.having("auc") or drift:
        blocks.append(Notice("Monitoring has raised no alert.", "good"))
    return [*blocks, *_outcomes(reading, outcomes), *_drift(findings, drift)]


def _outcomes(reading: Reading, rows: Rows) -> list[Block]:
    heading = Heading("Did the scores come true?")
    overall = rows.first(period="all")
    if not overall.get("verified"):
        return [heading, Text("No patient who was scored while waiting has a settled outcome yet.")]
    count = partial(numbers.rough_count, width=reading.rounded_to)
    quarters = Rows(sorted(rows.having("period_start"), key=lambda row: row["period_start"]))
    quarters = Rows(quarters[-_LATEST_QUARTERS:])
    tiles = [
        Tile("Scored in advance", count(overall["matured"]), "and old enough to judge"),
        Tile("Outcome verified", percent(overall["verified_share"]), "the rest are not counted"),
        *(
            Tile(_TRENDS[name][1], decimal(overall[name]), numbers.limits(overall, name, decimal))
            for name in ("observed_over_expected", "auc")
        ),
    ]
    figures = []
    for name, (title, label, reference) in _TRENDS.items():
        points = [
            {"label": row["period"], "y": row[name], "tip": estimate(row, name, decimal)}
            | {"low": row[f"{name}_low"], "high": row[f"{name}_high"]}
            for row in quarters.having(name)
        ]
        y = axis("y", label, zero=False)
        figures += (
            [Figure(title, plain.trend(points, None, y, reference=reference))] if points else []
        )
    if shares := quarters.having("verified_share"):
        points = [
            {
                "label": row["period"],
                "y": row["verified_share"],
                "tip": percent(row["verified_share"]),
            }
            for row in shares
        ]
        spec = plain.trend(points, None, axis("y", "Verified", "~%", domain=[0, 1]))
        caption = "If only high scores are examined, the other figures are biased."
        figures.append(Figure("Share whose outcome was ever verified", spec, caption))
    return [heading, Tiles(tiles), *in_pairs(figures)]


def _drift(findings: Findings, rows: Rows) -> list[Block]:
    heading = Heading("Are new patients like those it learned from?")
    if not rows:
        return [heading, Text("No file has come since the model was trained.")]
    names = {name: findings.label(name) or wording.words(name) for name in rows.distinct("name")}
    rows.sort(key=lambda row: (row["sequence"], -(row["stability_index"] or 0)))
    latest = rows.where(sequence=rows[-1]["sequence"])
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
    header = ["In the latest file", "", "Median in training", "Median now", "Stability index"]
    blocks: list[Block] = [heading, Table(header, body, labels=2)]
    most = latest.distinct("name")[:5]
    recent = rows.distinct("sequence")[-_LATEST_BATCHES:]
    points = [
        {"label": str(recent.index(row["sequence"]) + 1), "series": names[row["name"]]}
        | {"y": row["stability_index"], "tip": row["batch_id"]}
        for row in rows.having("stability_index")
        if row["sequence"] in recent and row["name"] in most
    ]
    if points and len(recent) > 1:
        spec = plain.trend(
            points, "Files, oldest first", axis("y", "Stability index"), reference=0.1
        )
        blocks.append(Figure("Drift over time", spec, "Above the dashed line, a shift is large."))
    return blocks
