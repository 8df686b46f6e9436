"""Protecting counts that change with each night's files: worklists, batches and monitoring.

They overlap each other and the cohorts in ways that nobody tracks, so none is given exactly. Each
is rounded up to a multiple of the limit, and shares are taken from the rounded counts.
"""

from collections.abc import Iterable

from oncomart.intake.quality.quality_tables import QUALITY_TABLES
from oncomart.monitoring.monitoring_tables import MONITORING_TABLES
from oncomart.presentation.disclosure.small_cells import Policy
from oncomart.presentation.rows import Row, Rows, blanked
from oncomart.tables import COUNT, ESTIMATE, OPEN, PRIVATE

SCHEMAS = {f"quality.{name}": own for name, own in QUALITY_TABLES.items()} | MONITORING_TABLES
_SHARES = {
    "quality.missingness": ("missing_share", "missing", "rows_loaded"),
    "monitoring.performance": ("verified_share", "verified", "matured"),
}


def rounded(row: Row, counts: Iterable[str], limit: int) -> Row:
    step = limit or 1
    return row | {name: row.get(name) and -(-row[name] // step) * step for name in counts}


def protect_activity(table: str, rows: Rows, policy: Policy) -> Rows:
    """A file's name may name a patient, so whatever the limit, a lead knows it by its number."""
    schema, protected = SCHEMAS[table], Rows()
    passed, counts, figures = (schema.named(kind) for kind in (OPEN, COUNT, ESTIMATE))
    is_periods = table == "monitoring.performance"
    large = _large_periods(rows, policy) if is_periods else _large_batches(rows, policy)
    for row in rows:
        shown = blanked(row, schema.named(PRIVATE))
        if policy.limit:
            kept = [*passed, *counts, *figures * (id(row) in large)]
            shown = rounded(blanked(row, row.keys() - kept), counts, policy.limit)
        if table in _SHARES:
            share, part, whole = _SHARES[table]
            shown[share] = shown[part] / shown[whole] if shown[whole] > policy.limit else None
        if table == "quality.batches":
            shown["file"] = f"File {row['sequence']}"
        elif table == "monitoring.alerts":  # those of format 1 have no summary, and name no file
            shown["message"] = row["summary"] or row["message"]
        protected.append(shown)
    return protected


def _large_batches(rows: Rows, policy: Policy) -> set[int]:
    def recorded(row: Row) -> int:
        return round(row["n"] * (1 - (row["missing_share"] or 0)))

    return {id(row) for row in rows if "median" in row and recorded(row) > policy.limit}


def _large_periods(rows: Rows, policy: Policy) -> set[int]:
    """An interval's width tells the count behind it, so the quarters are treated as counts."""

    def size(row: Row) -> tuple[int, int]:
        return row["events"], row["verified"] - row["events"]

    large = set()
    for whole in rows.where(period="all"):
        if min(size(whole)) > policy.limit:
            own = rows.where(**{name: whole[name] for name in ("study", "model", "model_version")})
            quarters = {id(row): size(row) for row in own.having("period_start")}
            large |= {id(whole), *policy.shown(quarters, size(whole))}
    return large
