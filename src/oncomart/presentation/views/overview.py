"""The first page: what needs attention, and where each study stands."""

from collections.abc import Iterator
from datetime import timedelta
from pathlib import PurePath

from oncomart.operations.attention import Concern, needs_attention
from oncomart.presentation import blocks as ui
from oncomart.presentation import numbers, wording
from oncomart.presentation.findings import Findings
from oncomart.presentation.reading import Reading
from oncomart.presentation.relabelling import alert_text
from oncomart.workspace import Workspace

_OLD_RECORDS = timedelta(days=90)


def freshness(reading: Reading) -> ui.Text:
    published = f"{numbers.day(reading.published_at)}, {reading.published_at:%H:%M} UTC"
    text = f"Release {reading.id}, published {published}, as of {numbers.day(reading.as_of)}."
    if newest := max(filter(None, map(reading.newest_record, reading.studies)), default=None):
        text += f" Its newest dated record is from {newest:%B %Y}."
    return ui.Text(text, "small")


def attention(workspace: Workspace, reading: Reading) -> list[ui.Block]:
    """Depends on the clock and on runs that published nothing, so it is never kept."""
    concerns = needs_attention(workspace)
    found = [_concern(reading, concern) for concern in concerns if concern.kind != "gate"]
    found += reading.once("attention", lambda: list(_about_studies(reading)))
    found.sort(key=lambda item: item[0][0] != "stop")
    blocks: list[ui.Block] = []
    for reason, link in dict(found).items():
        blocks += filter(None, (ui.Points([reason]), link))
    if not reading.activity("batches"):
        blocks += first_steps()
    if blocks:
        blocks.insert(0, ui.Heading("Needs attention"))
    return _gate(reading, concerns) + blocks or [ui.Notice("Nothing needs attention.", "good")]


def missing_patients(workspace: Workspace, reading: Reading, study: str) -> ui.Blocks:
    """Why a worklist may not be whole. It too depends on runs that published nothing."""
    concerns = needs_attention(workspace)
    sources = (None, *reading.files_of(study).distinct("source"))
    own = (c for c in concerns if c.study in (None, study) and c.source in sources)
    yield from _gate(reading, concerns)
    if said := dict.fromkeys(c.summary for c in own if c.serious and c.kind != "gate"):
        yield ui.Notice(" ".join(said), "care")


def _gate(reading: Reading, concerns: list[Concern]) -> list[ui.Block]:
    title = "The newest data were not published, so new patients are missing."
    reasons = dict.fromkeys(_said(reading, c, c.cause) for c in concerns if c.kind == "gate")
    return [ui.Notice(" ".join(reasons), "stop", title)] if reasons else []


def _said(reading: Reading, concern: Concern, text: str) -> str:
    about = reading.studies.get(concern.study or "") or wording.words(concern.source or "")
    text = f"{about}: {text}" if about else text
    if reading.exact and concern.file:
        text += f" The file is {PurePath(concern.file).name}."
    return text


def _concern(reading: Reading, concern: Concern) -> tuple[ui.Reason, ui.Link | None]:
    tone: ui.Tone = "stop" if concern.serious else "care"
    return (tone, _said(reading, concern, concern.summary)), reading.link_to_file(concern.batch_id)


def _about_studies(reading: Reading) -> Iterator[tuple[ui.Reason, ui.Link | None]]:
    careful = []
    for study, title in reading.trained_studies.items():
        verdict = reading.verdict(study)
        if verdict.tone == "stop":
            yield ("stop", f"{title}: {verdict.label.lower()}. Its card below says why."), None
        careful += [title] * (verdict.tone == "care")
        for alert in reading.activity("alerts", study=study):
            text = alert_text(reading.findings(study), alert)
            monitoring = ui.Link("See its monitoring", "Monitoring", {"study": study})
            link = reading.link_to_file(alert["batch_id"]) or monitoring
            yield ("care", f"{title}: {text}"), link
        if unscored := reading.activity("waiting", study=study).first().get("unscored"):
            many = reading.count(unscored)
            text = f"{many} positive by today's rule could not be scored, and head the worklist"
            yield ("care", f"{title}: {text}."), None
        newest = reading.newest_record(study)
        if study in reading.worklists and newest and reading.as_of - newest > _OLD_RECORDS:
            text = f"its newest record is from {newest:%B %Y}, so newer patients may be missing"
            yield ("care", f"{title}: {text}."), None
    if careful:
        yield ("care", f"To be used with care, as their cards say: {'; '.join(careful)}."), None


def first_steps() -> list[ui.Block]:
    steps = (
        "oncomart inspect FILE --save mapping.yml\n"
        "oncomart ingest SOURCE FILE --mapping mapping.yml\n"
        "oncomart refresh"
    )
    text = (
        "An analyst runs these in the workspace's folder, and this page follows. The first names "
        "the file's source and drafts its mapping. Check that draft, and give it the column with "
        "the outcome: a study trains only on records that have one."
    )
    return [ui.Notice(text, "care", "No file has been loaded yet."), ui.Text(steps, "code")]


def study_card(reading: Reading, study: str) -> ui.StudyCard:
    findings, verdict = reading.findings(study), reading.verdict(study)
    blocks: list[ui.Block] = [ui.Points([*verdict.reasons, *_standing(findings)])]
    if study in reading.worklists:
        blocks.insert(0, waiting(reading, study))
    if findings.headline:
        blocks.append(ui.Text(_provenance(reading, findings), "small"))
    return ui.StudyCard(findings.study["title"], verdict.label, verdict.tone, blocks)


def doubts(reading: Reading, study: str) -> ui.Blocks:
    """The verdict again, on any page that a reader may act on, unless all is well."""
    findings, verdict = reading.findings(study), reading.verdict(study)
    reasons = [r for tone in ("stop", "care") for r in verdict.reasons if r[0] == tone]
    live = f" (the live model, “{findings.title(findings.headline)}”)" if findings.live else ""
    if reasons:
        yield ui.Notice(reasons[0][1], verdict.tone, f"{verdict.label}{live}.")
    if others := reasons[1:]:
        title = f"{len(others)} more reason{'s' * (len(others) > 1)}"
        yield ui.Collapsed(title, [ui.Points(others)])


def without_data(reading: Reading) -> list[ui.Block]:
    studies = (reading.findings(name) for name in reading.studies)
    body = [[f.study["title"], f.study["reason"]] for f in studies if not f.headline]
    title = f"No model yet: {len(body)} {'study' if len(body) == 1 else 'studies'}"
    return [ui.Collapsed(title, [ui.TextTable(["Study", "Why"], body, labels=2)])] if body else []


def waiting(reading: Reading, study: str) -> ui.Tiles:
    findings, row = reading.findings(study), reading.activity("waiting", study=study).first()
    count = reading.count
    tiles = [ui.Tile("Waiting", count(row.get("waiting", 0)), "with no result yet")]
    if findings.live.get("status") == "promoted":
        detail = f"{numbers.threshold(findings.live['threshold'])} or more"
        detail += f"; {count(row['newly_above'])} new" if row.get("newly_above") else ""
        tiles.append(ui.Tile("Above the threshold", count(row.get("flagged", 0)), detail))
    else:
        tiles.append(ui.Tile("Above the threshold", numbers.ABSENT, "no model is promoted"))
    if rule := findings.study["rule_label"]:
        tiles.append(ui.Tile("By today's rule", count(row.get("rule_positive", 0)), rule))
    return ui.Tiles(tiles)


def _standing(findings: Findings) -> Iterator[ui.Reason]:
    """Whether the live model flags anyone, and whether another is waiting to replace it."""
    if findings.live.get("status") == "provisional" and findings.study["threshold_policy"]:
        yield "plain", "It is provisional: it flags nobody until a person promotes it."
    if newer := findings.live.get("challenger_version"):
        verdict = findings.rows("challenges").first(version=newer).get("verdict", "")
        text = f"A newer version, {newer}, is waiting and does not score yet. {verdict}"
        yield "plain", text.strip()


def _provenance(reading: Reading, findings: Findings) -> str:
    study, parts = findings.study, []
    if live := findings.live:
        parts.append(f"Live model: {findings.title(live['model'])} ({live['version']}).")
    if study["n"] is not None:
        size = f"{numbers.count(study['n'])} {'tests' if findings.units == 'tests' else 'records'}"
        size += f" of {numbers.count(study['patients'])} patients" * bool(study["patients"])
        cases = numbers.count(study["events"])
        parts.append(f"Studied on {size}, {cases} with the outcome{findings.horizon}.")
    if newest := reading.newest_record(findings.name):
        parts.append(f"Its newest record is from {newest:%B %Y}.")
    return " ".join(parts)
