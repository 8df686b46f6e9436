"""The first page: what needs attention, and where each study stands."""

from datetime import UTC, datetime, timedelta
from functools import partial

from oncomart.operations.runs import read_runs
from oncomart.presentation import numbers, wording
from oncomart.presentation.blocks import (
    Block,
    Heading,
    Notice,
    Points,
    StudyCard,
    Text,
    TextTable,
    Tile,
    Tiles,
)
from oncomart.presentation.findings import Findings
from oncomart.presentation.reading import Reading
from oncomart.presentation.trust import Reason, judge
from oncomart.workspace import Workspace


def freshness(reading: Reading) -> Text:
    published = f"{numbers.day(reading.published_at)}, {reading.published_at:%H:%M} UTC"
    return Text(
        f"Data as of {numbers.day(reading.as_of)}. Release {reading.id}, published {published}.",
        "small",
    )


def attention(workspace: Workspace, reading: Reading) -> list[Block]:
    """Depends on the clock and on runs that published nothing, so it is never kept."""
    points: list[Reason] = []
    runs = [run for run in read_runs(workspace) if run.status != "unfinished"]
    if runs and runs[-1].problems:
        text = "The last refresh had a problem, so some figures may be behind."
        points.append(("stop", f"{text} An analyst can see why with “oncomart status”."))
    checked = max([reading.published_at, *(run.started_at for run in runs if run.release)])
    if datetime.now(UTC) - checked > timedelta(hours=workspace.settings.stale_after_hours):
        points.append(("care", f"The data were last refreshed on {numbers.day(checked)}."))
    if not reading.activity("batches"):
        points.append(("care", "No file has been loaded yet. Put one in the workspace's inbox."))
    for batch in reading.activity("batches", status="held"):
        points.append(("care", f"{batch['file']} looks unusual, and is left out until accepted."))
    for study, title in reading.studies.items():
        if unscored := reading.activity("waiting", study=study).first().get("unscored"):
            many = numbers.rough_count(unscored, reading.rounded_to)
            text = f"{many} positive by today's rule could not be scored, and head the worklist"
            points.append(("care", f"{title}: {text}."))
        if reading.activity("alerts", study=study):
            points.append(("care", f"{title}: monitoring has raised an alert."))
    if not points:
        return [Notice("Nothing needs attention.", "good")]
    return [Heading("Needs attention"), Points(points)]


def study_card(reading: Reading, study: str) -> StudyCard:
    findings = reading.findings(study)
    verdict = judge(findings, reading.activity("alerts", study=study))
    blocks: list[Block] = [Points([*verdict.reasons, *standing(findings)])]
    if study in reading.worklists:
        blocks.insert(0, waiting(reading, study))
    if findings.headline:
        blocks.append(Text(_provenance(reading, findings), "small"))
    return StudyCard(findings.study["title"], verdict.label, verdict.tone, blocks)


def doubts(reading: Reading, study: str) -> list[Block]:
    """The verdict again, on any page that a reader may act on, unless all is well."""
    verdict = judge(reading.findings(study), reading.activity("alerts", study=study))
    text = " ".join(text for tone, text in verdict.reasons if tone in ("care", "stop"))
    return [Notice(text, verdict.tone, f"{verdict.label}.")] if text else []


def without_data(reading: Reading) -> list[Block]:
    studies = (reading.findings(name) for name in reading.studies)
    body = [[f.study["title"], f.study["reason"]] for f in studies if f.headline is None]
    return [Heading("No model yet", 2), TextTable(["Study", "Why"], body, labels=2)] if body else []


def waiting(reading: Reading, study: str) -> Tiles:
    findings, row = reading.findings(study), reading.activity("waiting", study=study).first()
    count = partial(numbers.rough_count, width=reading.rounded_to)
    tiles = [Tile("Waiting", count(row.get("waiting", 0)), "with no result yet")]
    if findings.live.get("status") == "promoted":
        detail = f"{numbers.threshold(findings.live['threshold'])} or more"
        detail += f"; {count(row['newly_above'])} new" if row.get("newly_above") else ""
        tiles.append(Tile("Above the threshold", count(row.get("flagged", 0)), detail))
    else:
        tiles.append(Tile("Above the threshold", numbers.ABSENT, "no model is promoted"))
    if rule := findings.study["rule_label"]:
        tiles.append(Tile("By today's rule", count(row.get("rule_positive", 0)), rule))
    return Tiles(tiles)


def standing(findings: Findings) -> list[Reason]:
    """Whether the live model flags anyone, and whether another is waiting to replace it."""
    live, points = findings.live, []
    if live.get("status") == "provisional" and findings.study["threshold_policy"]:
        points.append("It is provisional: it flags nobody until a person promotes it.")
    if newer := live.get("challenger_version"):
        verdict = findings.rows("challenges").first(version=newer).get("verdict", "")
        points.append(f"A newer version, {newer}, is waiting and does not score yet. {verdict}")
    return [("plain", point.strip()) for point in points]


def _provenance(reading: Reading, findings: Findings) -> str:
    study, parts = findings.study, []
    if live := findings.live:
        parts.append(f"Live model: {findings.title(live['model'])} ({live['version']}).")
    if study["n"] is not None:
        size = f"{numbers.count(study['n'])} {wording.units(findings)}"
        parts.append(f"Studied on {size}, {numbers.count(study['events'])} with the outcome.")
    if newest := reading.newest_file(findings.name):
        parts.append(f"Its newest file came on {numbers.day(newest)}.")
    return " ".join(parts)
