"""Data quality: what came in, and what was wrong with it."""

import re
from functools import partial

from oncomart.presentation import numbers, wording
from oncomart.presentation.blocks import (
    Block,
    Figure,
    Heading,
    Notice,
    Text,
    TextTable,
    Tile,
    Tiles,
    in_pairs,
)
from oncomart.presentation.charts import plain
from oncomart.presentation.charts.base import axis
from oncomart.presentation.numbers import percent
from oncomart.presentation.reading import Reading
from oncomart.presentation.relabelling import in_words
from oncomart.presentation.rows import Row, Rows

_LATEST_BATCHES = 60
_CODE_SYSTEMS = {"icd9cm": "ICD-9-CM", "icd10cm": "ICD-10-CM", "snomed": "SNOMED CT"}
_USUALLY_EMPTY = re.compile(r"dx(?!1$)\d+|.+_qualifier")  # later diagnoses, and signs such as <


def sources_to_choose(reading: Reading) -> list[str]:
    return sorted(reading.activity("batches").distinct("source"))


def troubles(reading: Reading) -> list[Block]:
    """Files that are held back, and what the warehouse could not use of the others."""
    blocks: list[Block] = []
    for batch in reading.activity("batches", status="held"):
        failed = reading.activity("checks", batch_id=batch["batch_id"], passed=False)
        checks = dict.fromkeys(_failure(reading, batch["source"], check) for check in failed)
        text = (
            f"{wording.sentence('; '.join(checks)).rstrip('.')}. An analyst must accept or "
            f"withdraw batch {batch['batch_id']}."
        )
        blocks.append(Notice(text, "care", f"{batch['file']} is held back."))
    for row in reading.activity("warnings"):
        many = reading.count(row["records"])
        text = in_words(row["message"], {}) + f": {many}" * bool(row["records"])
        blocks.append(Notice(f"{text}.", "care"))
    return blocks


def _failure(reading: Reading, source: str, check: Row) -> str:
    if check["message"]:
        return in_words(check["message"], reading.column_labels(source))
    column = check["column_name"] and reading.column_label(source, check["column_name"])
    text = f"it failed the check “{wording.words(check['check_name'])}”"
    return f"{text} on {column}" if column else text


def quality(reading: Reading, source: str, batch_id: str | None = None) -> list[Block]:
    """`batch_id` is a file that the reader was led to, which is marked."""
    batches = reading.activity("batches", source=source)
    batches.sort(key=lambda batch: batch["sequence"])
    counted = ("rows_loaded", "rows_filtered", "rows_quarantined", "cells_blanked")
    listed = [b for b in batches[:-_LATEST_BATCHES] if b["batch_id"] == batch_id]
    listed = Rows(reversed(listed + batches[-_LATEST_BATCHES:]))
    body = [
        [batch["file"], numbers.day(batch["loaded_at"]), wording.words(batch["status"])]
        + [reading.count(batch[name]) for name in counted]
        for batch in listed
    ]
    header = ["File", "Loaded", "Status", "Rows kept", "Filtered out", "Set aside", "Cells blanked"]
    statuses = batches.by("status")
    tiles = [
        Tile(f"Files {status}", numbers.count(len(statuses.get(status, ()))))
        for status in ("accepted", "held", "withdrawn")
    ]
    wanted = listed.first(batch_id=batch_id)
    marked = listed.index(wanted) if wanted else None
    blocks: list[Block] = [Tiles(tiles), TextTable(header, body, labels=3, marked=marked)]
    if wanted:
        text = f"It is batch {batch_id}, and is marked below."
        blocks.insert(0, Notice(text, title=f"{wanted['file']}."))
    if not reading.exact:
        text = "Files are numbered, as their names may name patients."
        rounded = f" Counts are rounded up to a multiple of {reading.rounded_to}."
        blocks.append(Text(text + rounded * bool(reading.rounded_to), "small"))
    label = partial(reading.column_label, source)
    if reasons := reading.activity("reasons", source=source):
        reasons.sort(key=lambda row: -row["cells"])
        actions = {"quarantined": "Row set aside", "blanked": "Cell blanked"}
        body = [
            [
                label(row["column_name"]) if row["column_name"] else "Whole row",
                in_words(row["reason"], reading.column_labels(source)),
                actions[row["action"]],
                reading.count(row["cells"]),
            ]
            for row in reasons
        ]
        blocks += [
            Heading("What was wrong"),
            TextTable(["Column", "Reason", "Effect", "Times"], body, 3),
        ]
    accepted = Rows(statuses.get("accepted", ()))
    files = {batch["batch_id"]: batch["file"] for batch in accepted}
    assumed = Rows(
        row for row in reading.activity("constants", source=source) if row["batch_id"] in files
    )
    for column, rows in assumed.by("column_name").items():
        earlier = len(rows) - 1
        which = files[rows[-1]["batch_id"]] + f", like {earlier:,} before it," * bool(earlier)
        value = (rows[-1]["value"] or "one value").replace("_", " ")
        text = (
            f"{which} does not record “{label(column)}”: its mapping assumes {value} for everyone."
        )
        blocks.append(Text(text, "small"))
    for batch in (batch for batch in accepted if batch.get("rows_waiting")):
        text = f"{batch['file']} has results that wait for their records: "
        blocks.append(Notice(f"{text}{reading.count(batch['rows_waiting'])}.", "care"))
    blocks += _joins(reading, source)
    return blocks + _missingness(reading, source, accepted) + _codes(reading, source)


def _joins(reading: Reading, source: str) -> list[Block]:
    counted = ("rows", "rows_without_parent", "parents", "parents_without_rows")
    body = [
        [wording.words(row["source"]), wording.words(row["parent"])]
        + [reading.count(row[name]) for name in counted]
        for row in reading.activity("joins")
        if source in (row["source"], row["parent"])
    ]
    header = ["Table", "Its parent", "Rows", "With no parent", "Parents", "With no rows"]
    text = "Many rows with no parent suggest a table that has not come, or ids written two ways."
    blocks: list[Block] = [
        Heading("How it joins other tables"),
        TextTable(header, body, 2),
        Text(text, "small"),
    ]
    return blocks if body else []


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
    label, bound = partial(reading.column_label, source), "up to " if reading.rounded_to else ""
    title = "Share of rows with no value"
    blocks: list[Block] = []
    if shares := {row["column_name"]: row["missing_share"] for row in latest}:
        bars = [{"label": label(n), "x": x, "tip": bound + percent(x)} for n, x in shares.items()]
        spec = plain.bars(bars, title, what="Column")
        blocks.append(Figure("Empty cells in the latest file", spec))
    if len(batches) > 1:
        watched = list(shares)[:5]
        sizes, gaps = [], []
        for batch in batches:
            place = {"label": str(batch["sequence"]), "tip": batch["file"]}
            sizes.append(place | {"series": "", "y": batch["rows_loaded"]})
            gaps += [
                place | {"series": label(row["column_name"]), "y": row["missing_share"]}
                for row in rows[batch["batch_id"]]
                if row["column_name"] in watched
            ]
        order = "File, by its place in the load order"
        figures = [Figure("Rows in each file", plain.columns(sizes, order, axis("y", "Rows kept")))]
        if gaps:
            spec = plain.trend(gaps, order, axis("y", title, "~%"))
            figures.append(Figure("Empty cells over time", spec))
        blocks += in_pairs(figures)
    return blocks


def _codes(reading: Reading, source: str) -> list[Block]:
    if source != "discharges" or not (rows := reading.activity("codes")):
        return []
    counted = ("discharges", "without_diagnoses", "with_unknown_codes", "with_truncated_codes")
    body = [
        [str(row["year"]), _CODE_SYSTEMS.get(row["code_system"], str(row["code_system"]))]
        + [reading.count(row[name]) for name in counted]
        for row in rows
    ]
    header = ["Year", "Code system", "Discharges", "With no diagnosis", "With an unknown code"]
    header.append("With a truncated code")
    text = (
        "A code is unknown when it does not have the form of its system. Many of them suggest the "
        "wrong system, or zeros lost in a spreadsheet. A truncated code, such as 278 for 278.00, "
        "leaves what it might mean unknown."
    )
    return [Heading("Diagnosis codes"), TextTable(header, body, 2), Text(text, "small")]
