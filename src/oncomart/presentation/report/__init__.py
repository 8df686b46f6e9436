"""A study's report, as HTML or PDF. Whoever asks, it is made from what a lead may see."""

from pathlib import Path

from oncomart.errors import InputError
from oncomart.files import write_bytes
from oncomart.presentation import html
from oncomart.presentation.blocks import Block
from oncomart.presentation.reading import Reading
from oncomart.presentation.report import checklist, pdf
from oncomart.presentation.snapshot import Snapshot
from oncomart.release.reader import open_release
from oncomart.workspace import Workspace


def write_report(workspace: Workspace, study: str, path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, such as {path / 'report.html'}.")
    if path.suffix.lower() not in (".pdf", ".html", ".htm", ""):
        raise InputError(f"A report is HTML or PDF, so {path.name} must end in .html or .pdf.")
    snapshot = Snapshot(open_release(workspace))
    is_pdf = path.suffix.lower() == ".pdf"
    write_bytes(path, report_pdf(snapshot, study) if is_pdf else report(snapshot, study).encode())


def report(snapshot: Snapshot, study: str) -> str:
    return snapshot.once(("report", study), lambda: html.document(*_content(snapshot, study)))


def report_pdf(snapshot: Snapshot, study: str) -> bytes:
    return snapshot.once(("pdf", study), lambda: pdf.document(*_content(snapshot, study)))


def _content(snapshot: Snapshot, study: str) -> tuple[str, list[Block]]:
    reading = Reading(snapshot, exact=False)
    if study not in reading.studies:
        raise InputError(f"No study is named {study}. Choose from: {', '.join(reading.studies)}.")
    findings = reading.findings(study)
    if findings.headline is None:
        raise InputError(f"There is nothing to report on {study}. {findings.study['reason']}")
    is_synthetic = reading.synthetic or findings.study["synthetic"]
    title = reading.studies[study] + " (synthetic data)" * bool(is_synthetic)
    return title, checklist.items(reading, findings)
