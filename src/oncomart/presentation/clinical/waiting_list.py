"""Who is waiting, most urgent first. What is read of them goes to the audit log."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from oncomart.contracts.ids import bare_id
from oncomart.presentation import blocks as ui
from oncomart.presentation import numbers, wording
from oncomart.presentation.clinical.lookup import PatientRef
from oncomart.presentation.clinical.patient_view import in_labels, is_future
from oncomart.presentation.clinical.patients import Patients
from oncomart.presentation.rows import Row, Rows
from oncomart.release.patient_reads import export_worklist, read_worklist
from oncomart.scoring.score_tables import OUTSIDE_COHORT
from oncomart.tables import literal

ORDER = "Patients whom today's rule picks out and no model can score come first."
# Why a patient may need looking at. Several can hold at once.
REASONS = {
    "not-scored": ("Not scored", "probability is null"),
    "above": ("Above the threshold", "flagged"),
    "newly-above": ("Newly above the threshold", "newly_above"),
    "rule": ("Positive by today's rule", "rule_positive"),
    "below": ("Below the threshold", "model_status = 'promoted' and probability < threshold"),
    "imputed": ("Scored with a typical value", "imputed is not null"),
}
NO_SITE = " "  # no stored site is blank
_TABLE = "scores.worklist"


class Sought(NamedTuple):
    """Which rows a reader has asked for. An empty part leaves all in."""

    text: str = ""
    site: str = ""
    reason: str = ""

    @property
    def where(self) -> str:
        conditions = ["true"]
        if self.text:
            part = f"lower({literal(bare_id(self.text))})"
            within = (f"contains(lower({name}), {part})" for name in ("patient_id", "record_id"))
            conditions.append(f"({' or '.join(within)})")
        if self.site:
            conditions.append(f"coalesce(site, '{NO_SITE}') = {literal(self.site)}")
        if self.reason:
            conditions.append(REASONS[self.reason][1])
        return " and ".join(conditions)


def filters(patients: Patients) -> tuple[list[str], list[str]]:
    """The sites and the reasons that occur."""
    occurs = ", ".join(f'bool_or({sql}) as "{name}"' for name, (_, sql) in REASONS.items())
    sql = f"select site, {occurs} from {_TABLE} where study = ? group by 1 order by 1"
    sites = patients.once("filters", lambda: patients.snapshot.query([_TABLE], sql, patients.study))
    reasons = [name for name in REASONS if any(site[name] for site in sites)]
    return [site["site"] or NO_SITE for site in sites], reasons


def ranks(patients: Patients, sought: Sought) -> Sequence[int]:
    """Of the rows that a filter leaves. Only one page of them is ever read in full."""
    if not any(sought):
        waiting = patients.reading.activity("waiting", study=patients.study)
        return range(1, waiting.total("waiting") + 1)
    with patients.snapshot.cursor(_TABLE) as cursor:
        sql = f"select rank from {_TABLE} where study = ? and {sought.where}"
        found: Any = cursor.execute(sql, [patients.study]).fetchnumpy()["rank"]
    found.sort()
    return found


def ranked(patients: Patients, wanted: Sequence[int]) -> Rows:
    listed = ", ".join(map(str, wanted)) or "null"
    sql = f"from {_TABLE} where study = ? and rank in ({listed}) order by rank"
    rows = patients.snapshot.query([_TABLE], sql, patients.study)
    patients.log("view worklist", listed=(PatientRef.of(r).logged_as for r in rows), rows=len(rows))
    return rows


def export(patients: Patients, sought: Sought, suffix: str) -> bytes:
    release, study, who = patients.release, patients.study, patients.reader.name
    listing = read_worklist(release, study, action="export worklist", who=who, where=sought.where)
    with tempfile.TemporaryDirectory(prefix="spill-", dir=release.workspace.data) as folder:
        path = Path(folder) / f"worklist{suffix}"
        export_worklist(release.workspace, path, *listing)
        return path.read_bytes()


def table(patients: Patients, rows: Rows) -> ui.TextTable:
    """A row opens whom it shows, and not its position, which a new release may have changed."""
    risk = patients.findings.output.capitalize() + patients.findings.horizon
    header = ["Rank", "Patient", "Date", "Site", "Today's rule", "Model", risk]
    body = [
        [
            numbers.count(row["rank"]),
            row["patient_id"] or f"Record {row['record_id']}",
            numbers.day(row["record_date"]) + " (in the future)" * is_future(patients, row),
            row["site"] or numbers.ABSENT,
            wording.result(row["rule_positive"]),
            _remark(patients, row),
            numbers.percent(row["probability"]),
        ]
        for row in rows
    ]
    targets = [json.dumps([patients.study, *PatientRef.of(row)]) for row in rows]
    return ui.TextTable(header, body, labels=6, targets=targets)


def _remark(patients: Patients, row: Row) -> str:
    if row["probability"] is None:
        reason, model = row["reason_not_scored"], patients.live_model
        step = reason.partition(OUTSIDE_COHORT)[2]
        return "Not scored. " + (f"Does not meet “{step}”" if step else in_labels(model, reason))
    side = "Newly above" if row["newly_above"] else "Above" if row["flagged"] else "Below"
    verdict = f"{side} the threshold" if row["model_status"] == "promoted" else "Provisional"
    if not row["imputed"]:
        return verdict
    labels = map(patients.findings.label, row["imputed"].split(", "))
    return f"{verdict}. Not known: {', '.join(labels)}"
