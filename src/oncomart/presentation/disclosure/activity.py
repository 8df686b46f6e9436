"""Protecting counts that change with each night's files: worklists, batches and monitoring.

They overlap each other and the cohorts in ways that nobody tracks, so none is given exactly. Each
is rounded up to a multiple of the limit, and shares are taken from the rounded counts.
"""

from oncomart.presentation.disclosure.cells import Policy
from oncomart.presentation.rows import Row, Rows, with_limits

# For each table: the columns that pass unchanged, and the counts. All others are dropped.
_TABLES = {
    "waiting": ("study", "waiting flagged newly_above rule_positive unscored"),
    "batches": (
        "source batch_id sequence status file format loaded_at synthetic",
        "rows_loaded rows_filtered rows_quarantined cells_blanked rows_waiting",
    ),
    "checks": ("batch_id check_name column_name passed", ""),
    "columns": ("source column_name label", ""),
    "joins": ("source parent", "rows rows_without_parent parents parents_without_rows"),
    "constants": ("source batch_id column_name value", ""),
    "reasons": ("source column_name reason action", "cells"),
    "missingness": ("source batch_id column_name", "rows_loaded missing"),
    "codes": ("year code_system", "discharges without_diagnoses with_unknown_codes"),
    "alerts": ("study kind message source batch_id", ""),
    "drift": ("study kind name batch_id sequence arrival batches stability_index shifted", "n"),
    "performance": ("study model model_version period period_start", "matured verified events"),
}
_FIGURES = {
    "drift": ["median", "reference_median"],
    "performance": with_limits("auc", "observed_over_expected", "calibration_slope"),
}
_SHARES = {
    "missingness": ("missing_share", "missing", "rows_loaded"),
    "performance": ("verified_share", "verified", "matured"),
}


def without_file_names(rows: Rows) -> Rows:
    """A file's name may name a patient, whatever the limit. A lead knows a file by its number."""

    def renamed(row: Row) -> Row:
        if "sequence" in row:
            return row | {"file": f"File {row['sequence']}"}
        return row | {"file": None, "message": row["summary"]} if row["file"] else row

    return Rows(map(renamed, rows))


def protect_activity(table: str, rows: Rows, policy: Policy) -> Rows:
    if table in ("batches", "alerts"):
        rows = without_file_names(rows)
    if not policy.limit:
        return rows
    kept, counts = (names.split() for names in _TABLES[table])
    protected = Rows()
    large = _large_periods(rows, policy) if table == "performance" else _large_batches(rows, policy)
    for row in rows:
        shown: Row = dict.fromkeys(row) | {name: row[name] for name in kept}
        shown |= {
            name: row.get(name) and -(-row[name] // policy.limit) * policy.limit for name in counts
        }
        if table in _SHARES:
            share, part, whole = _SHARES[table]
            shown[share] = shown[part] / shown[whole] if shown[whole] > policy.limit else None
        if table in _FIGURES and id(row) in large:
            shown |= {name: row[name] for name in _FIGURES[table]}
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
