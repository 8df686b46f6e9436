"""A study's report, as HTML or PDF. Whoever asks, it is made from what a lead may see."""

from pathlib import Path

from oncomart.errors import InputError
from oncomart.files import write_bytes
from oncomart.presentation.reading import Reading
from oncomart.presentation.rendering import html_document, pdf_document
from oncomart.presentation.report import checklist
from oncomart.presentation.snapshot import Snapshot
from oncomart.release.reader import open_release
from oncomart.workspace import Workspace


def write_report(workspace: Workspace, study: str, path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, such as {path / 'report.html'}.")
    if path.suffix.lower() not in (".pdf", ".html", ".htm", ""):
        raise InputError(f"A report is HTML or PDF, so {path.name} must end in .html or .pdf.")
    is_pdf = path.suffix.lower() == ".pdf"
    write_bytes(path, report(Snapshot(open_release(workspace)), study, as_pdf=is_pdf))


def report(snapshot: Snapshot, study: str, *, as_pdf: bool = False) -> bytes:
    reading = Reading(snapshot, exact=False)
    if study not in reading.studies:
        raise InputError(f"No study is named {study}. Choose from: {', '.join(reading.studies)}.")
    findings = reading.findings(study)
    if not findings.headline:
        raise InputError(f"There is nothing to report on {study}. {findings.study['reason']}")
    is_synthetic = reading.synthetic or findings.study["synthetic"]
    title = reading.studies[study] + " (synthetic data)" * bool(is_synthetic)
    write = pdf_document if as_pdf else html_document
    return reading.once((write, study), lambda: write(title, checklist.items(reading, findings)))
