"""Who is waiting, most urgent first."""

from oncomart.operations.attention import needs_attention
from oncomart.presentation import numbers, wording
from oncomart.presentation.blocks import Block, Notice
from oncomart.presentation.clinical.patient_view import in_labels, is_future
from oncomart.presentation.clinical.patients import Patients
from oncomart.presentation.reading import Reading
from oncomart.presentation.rows import Row
from oncomart.presentation.views.overview import gate_notice
from oncomart.scoring.score_tables import OUTSIDE_COHORT
from oncomart.workspace import Workspace

ORDER = "Patients whom today's rule picks out and no model can score come first."


def missing_patients(workspace: Workspace, reading: Reading, study: str) -> list[Block]:
    """Why the list may not be whole. It depends on runs that published nothing."""
    sources = (None, *reading.files_of(study).distinct("source"))
    said = dict.fromkeys(
        concern.summary
        for concern in needs_attention(workspace)
        if concern.serious and concern.kind != "gate"
        if concern.study in (None, study) and concern.source in sources
    )
    return [*gate_notice(workspace, reading), *[Notice(" ".join(said), "care")] * bool(said)]


def cells(patients: Patients, study: str, row: Row) -> dict[str, str]:
    """One row, by its headers."""
    about = patients.reading.findings(study).study
    risk = wording.probability_name(about).capitalize() + wording.horizon(about)
    return {
        "Rank": numbers.count(row["rank"]),
        "Patient": row["patient_id"] or f"Record {row['record_id']}",
        "Date": numbers.day(row["record_date"]) + " (in the future)" * is_future(patients, row),
        "Site": row["site"] or numbers.ABSENT,
        "Today's rule": wording.result(row["rule_positive"]),
        "Model": _remark(patients, study, row),
        risk: numbers.percent(row["probability"]),
    }


def _remark(patients: Patients, study: str, row: Row) -> str:
    if row["probability"] is None:
        reason, model = row["reason_not_scored"], patients.live_model(study)
        step = reason.partition(OUTSIDE_COHORT)[2]
        return "Not scored. " + (f"Does not meet “{step}”" if step else in_labels(model, reason))
    side = "Newly above" if row["newly_above"] else "Above" if row["flagged"] else "Below"
    verdict = f"{side} the threshold" if row["model_status"] == "promoted" else "Provisional"
    if not row["imputed"]:
        return verdict
    labels = map(patients.reading.findings(study).label, row["imputed"].split(", "))
    return f"{verdict}. Not known: {', '.join(labels)}"
