"""Who is waiting, most urgent first."""

from oncomart.presentation import numbers, wording
from oncomart.presentation.blocks import Block, Notice, Text, TextTable
from oncomart.presentation.patients import MOST_ROWS
from oncomart.presentation.rows import Row, Rows
from oncomart.scoring.score_tables import OUTSIDE_COHORT


def worklist(rows: Rows) -> list[Block]:
    if not rows:
        return [Notice("Nobody is waiting.", "good")]
    body = [
        [
            str(row["rank"]),
            row["patient_id"] or row["record_id"],
            numbers.day(row["record_date"]),
            row["site"] or "",
            wording.result(row["rule_positive"]),
            _remark(row),
            numbers.percent(row["probability"]),
        ]
        for row in rows
    ]
    text = "Patients whom today's rule picks out and no model can score come first."
    if len(rows) == MOST_ROWS:
        text += f" These are the first {MOST_ROWS}; an export holds everyone."
    header = ["", "Patient", "Date", "Site", "Today's rule", "Model", "Risk"]
    return [Text(text, "small"), TextTable(header, body, labels=6)]


def _remark(row: Row) -> str:
    if row["probability"] is None:
        step = row["reason_not_scored"].partition(OUTSIDE_COHORT)[2]
        return "Not scored: " + (f"does not meet “{step}”" if step else row["reason_not_scored"])
    side = "Newly above" if row["newly_above"] else "Above" if row["flagged"] else "Below"
    verdict = f"{side} the threshold" if row["model_status"] == "promoted" else "Provisional"
    return verdict + (f"; imputed {row['imputed']}" if row["imputed"] else "")
