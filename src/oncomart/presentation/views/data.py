"""Data quality: what came in, and what was wrong with it."""

import re
from functools import partial

from oncomart.presentation import blocks as ui
from oncomart.presentation import numbers, wording
from oncomart.presentation.charts import axis, plain
from oncomart.presentation.numbers import percent
from oncomart.presentation.reading import Reading
from oncomart.presentation.relabelling import in_words
from oncomart.presentation.rows import Row, Rows

_LATEST_BATCHES = 60
_CODE_SYSTEMS = {"icd9cm": "ICD-9-CM", "icd10cm": "ICD-10-CM", "snomed": "SNOMED CT"}
_USUALLY_EMPTY = re.compile(r"dx(?!1$)\d+|.+_qualifier")  # later diagnoses, and signs such as <
_ACTIONS = {"quarantined": "Row set aside", "blanked": "Cell blanked"}


def sources_to_choose(reading: Reading) -> list[str]:
    return sorted(reading.activity("batches").distinct("source"))


def troubles(reading: Reading) -> ui.Blocks:
    """Files that are held back, and what the warehouse could not use of the others."""
    for batch in reading.activity("batches", status="held"):
        failed = reading.activity("checks", batch_id=batch["batch_id"], passed=False)
        checks = dict.fromkeys(_failure(reading, batch["source"], check) for check in failed)
        text = wording.sentence("; ".join(checks)).rstrip(".")
        text += f". An analyst must accept or withdraw batch {batch['batch_id']}."
        yield ui.Notice(text, "care", f"{batch['file']} is held back.")
    for row in reading.activity("warnings"):
        many = f": {reading.count(row['records'])}" if row["records"] else ""
        yield ui.Notice(f"{in_words(row['message'], {})}{many}.", "care")


def _failure(reading: Reading, source: str, check: Row) -> str:
    if check["message"]:
        return in_words(check["message"], reading.column_labels(source))
    column = check["column_name"] and reading.column_label(source, check["column_name"])
    text = f"it failed the check “{wording.words(check['check_name'])}”"
    return f"{text} on {column}" if column else text


def quality(reading: Reading, source: str, batch_id: str | None = None) -> ui.Blocks:
    """`batch_id` is a file that the reader was led to, which is marked."""
    batches = reading.activity("batches", source=source).ordered("sequence")
    accepted = batches.where(status="accepted")
    yield from _files(reading, batches, batch_id)
    yield from _reasons(reading, source)
    yield from _assumptions(reading, source, accepted)
    for batch in accepted:
        if waiting := batch["rows_waiting"]:
            text = f"has results that wait for their records: {reading.count(waiting)}"
            yield ui.Notice(f"{batch['file']} {text}.", "care")
    yield from _joins(reading, source)
    yield from _missingness(reading, source, accepted)
    if source == "discharges":
        yield from _codes(reading)


def _files(reading: Reading, batches: Rows, batch_id: str | None) -> ui.Blocks:
    if wanted := batches.first(batch_id=batch_id):
        yield ui.Notice(f"It is batch {batch_id}, and is marked below.", title=f"{wanted['file']}.")
    sizes = {s: len(batches.where(status=s)) for s in ("accepted", "held", "withdrawn")}
    yield ui.Tiles([ui.Tile(f"Files {status}", numbers.count(n)) for status, n in sizes.items()])
    listed = [b for age, b in enumerate(batches[::-1]) if age < _LATEST_BATCHES or b is wanted]
    counted = ("rows_loaded", "rows_filtered", "rows_quarantined", "cells_blanked")
    body = [
        [batch["file"], numbers.day(batch["loaded_at"]), wording.words(batch["status"])]
        + [reading.count(batch[name]) for name in counted]
        for batch in listed
    ]
    header = ["File", "Loaded", "Status", "Rows kept", "Filtered out", "Set aside", "Cells blanked"]
    yield ui.TextTable(header, body, labels=3, marked=listed.index(wanted) if wanted else None)
    if not reading.exact:
        text = "Files are numbered, as their names may name patients."
        rounded = f" Counts are rounded up to a multiple of {reading.rounded_to}."
        yield ui.Text(text + rounded * bool(reading.rounded_to), "small")


def _reasons(reading: Reading, source: str) -> list[ui.Block]:
    body = []
    for row in sorted(reading.activity("reasons", source=source), key=lambda row: -row["cells"]):
        column = reading.column_label(source, row["column_name"] or "whole_row")
        reason = in_words(row["reason"], reading.column_labels(source))
        body.append([column, reason, _ACTIONS[row["action"]], reading.count(row["cells"])])
    table = ui.TextTable(["Column", "Reason", "Effect", "Times"], body, 3)
    return ui.section("What was wrong", table)


def _assumptions(reading: Reading, source: str, accepted: Rows) -> ui.Blocks:
    files = {batch["batch_id"]: batch["file"] for batch in accepted}
    assumed = Rows(
        r for r in reading.activity("constants", source=source) if r["batch_id"] in files
    )
    for column, (*earlier, last) in assumed.by("column_name").items():
        which = files[last["batch_id"]] + f", like {len(earlier):,} before it," * bool(earlier)
        text = f"{which} does not record “{reading.column_label(source, column)}”"
        value = (last["value"] or "one value").replace("_", " ")
        yield ui.Text(f"{text}: its mapping assumes {value} for everyone.", "small")


def _joins(reading: Reading, source: str) -> list[ui.Block]:
    counted = ("rows", "rows_without_parent", "parents", "parents_without_rows")
    body = [
        [wording.words(row["source"]), wording.words(row["parent"])]
        + [reading.count(row[name]) for name in counted]
        for row in reading.activity("joins")
        if source in (row["source"], row["parent"])
    ]
    header = ["Table", "Its parent", "Rows", "With no parent", "Parents", "With no rows"]
    text = "Many rows with no parent suggest a table that has not come, or ids written two ways."
    return ui.section("How it joins other tables", ui.TextTable(header, body, 2), text)


def _missingness(reading: Reading, source: str, accepted: Rows) -> ui.Blocks:
    rows = reading.activity("missingness", source=source).having("missing_share").by("batch_id")
    batches = [batch for batch in accepted if batch["batch_id"] in rows][-_LATEST_BATCHES:]
    latest = rows[batches[-1]["batch_id"]] if batches else []
    shares = {
        row["column_name"]: row["missing_share"]
        for row in sorted(latest, key=lambda row: -row["missing_share"])
        if row["missing"] and not _USUALLY_EMPTY.fullmatch(row["column_name"])
    }
    label, bound = partial(reading.column_label, source), "up to " if reading.rounded_to else ""
    title, order = "Share of rows with no value", "File, by its place in the load order"
    if shares:
        bars = [{"label": label(n), "x": x, "tip": bound + percent(x)} for n, x in shares.items()]
        yield ui.Figure("Empty cells in the latest file", plain.bars(bars, title, what="Column"))
    if len(batches) < 2:
        return
    sizes, gaps, watched = [], [], list(shares)[:5]
    for batch in batches:
        place = {"label": str(batch["sequence"]), "tip": batch["file"]}
        sizes.append(place | {"series": "", "y": batch["rows_loaded"]})
        gaps += [
            place | {"series": label(row["column_name"]), "y": row["missing_share"]}
            for row in rows[batch["batch_id"]]
            if row["column_name"] in watched
        ]
    figures = [ui.Figure("Rows in each file", plain.columns(sizes, order, axis("y", "Rows kept")))]
    if gaps:
        spec = plain.trend(gaps, order, axis("y", title, "~%"))
        figures.append(ui.Figure("Empty cells over time", spec))
    yield ui.SideBySide(figures)


def _codes(reading: Reading) -> list[ui.Block]:
    counted = {
        "discharges": "Discharges",
        "discharges_without_diagnoses": "With no diagnosis",
        "discharges_with_malformed_codes": "With an unknown code",
        "discharges_with_truncated_codes": "With a truncated code",
    }
    body = [
        [str(row["year"]), _CODE_SYSTEMS.get(row["code_system"], str(row["code_system"]))]
        + [reading.count(row[name]) for name in counted]
        for row in reading.activity("codes")
    ]
    text = (
        "A code is unknown when it does not have the form of its system. Many of them suggest the "
        "wrong system, or zeros lost in a spreadsheet. A truncated code, such as 278 for 278.00, "
        "leaves what it might mean unknown."
    )
    table = ui.TextTable(["Year", "Code system", *counted.values()], body, 2)
    return ui.section("Diagnosis codes", table, text)
