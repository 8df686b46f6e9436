"""A release as one kind of reader may see it. Views have no other way to the data."""

from collections.abc import Callable, Hashable
from datetime import datetime
from functools import cache
from typing import Any, TypeVar

from oncomart.presentation.disclosure.activity import protect_activity
from oncomart.presentation.disclosure.study_tables import policy_for, protect
from oncomart.presentation.findings import Findings
from oncomart.presentation.rows import Rows
from oncomart.presentation.snapshot import Snapshot

T = TypeVar("T")

# For each table of activity: the stored table behind it, and the query if it is a summary.
_ACTIVITY = {
    "waiting": (
        "scores.worklist",
        """select study, count(*) as waiting, count(*) filter (flagged) as flagged,
            count(*) filter (newly_above) as newly_above,
            count(*) filter (rule_positive) as rule_positive,
            count(*) filter (rule_positive and probability is null) as unscored
        from scores.worklist group by study""",
    ),
    "reasons": (
        "quality.quarantine",
        """select source, column_name, reason, action, count(*) as cells from quality.quarantine
        semi join (from quality.batches where status <> 'withdrawn') using (batch_id)
        group by all order by source, column_name, reason""",
    ),
    "codes": (
        "marts.discharge_code_quality",
        """select year, code_system, sum(discharges)::bigint as discharges,
            sum(discharges_without_diagnoses)::bigint as without_diagnoses,
            sum(discharges_with_malformed_codes)::bigint as with_unknown_codes
        from marts.discharge_code_quality group by all order by all""",
    ),
    **{name: (f"quality.{name}", "") for name in ("batches", "checks", "constants", "missingness")},
    **{name: (f"monitoring.{name}", "") for name in ("alerts", "drift", "performance")},
}


class Reading:
    """With `exact` false, everything passes through disclosure control."""

    def __init__(self, snapshot: Snapshot, *, exact: bool) -> None:
        self._snapshot, self.exact = snapshot, exact
        release = snapshot.release
        self.id, self.as_of, self.published_at = release.id, release.as_of, release.published_at
        self.synthetic, self.worklists = release.synthetic, release.worklists
        self._limit = release.workspace.settings.small_cell_limit
        formats = set(snapshot.rows("quality.batches").distinct("format"))
        self._activity_policy = policy_for(self._limit, formats)
        self.rounded_to = 0 if exact else self._activity_policy.limit

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reading) and (self.id, self.exact) == (other.id, other.exact)

    def __hash__(self) -> int:
        return hash((self.id, self.exact))

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Shared with the readers of this release who may see the same."""
        return self._snapshot.once((self.exact, key), compute)

    @property
    def studies(self) -> dict[str, str]:
        """Titles by name: first those with patients waiting, and last those with no model."""
        rows = self._snapshot.rows("live_results.studies")
        rows.sort(key=lambda r: (r["status"] != "trained", r["study"] not in self.worklists))
        return {row["study"]: row["title"] for row in rows}

    def findings(self, study: str, *, challenger: bool = False) -> Findings:
        """Of the version that scores patients. Two versions' counts differ by the patients who
        came between them, so only an exact reader is given the challenger."""
        schema = "results" if challenger and self.exact else "live_results"
        return self.once(("findings", schema, study), lambda: self._findings(schema, study))

    def _findings(self, schema: str, study: str) -> Findings:
        @cache
        def rows(table: str, **equal: Any) -> Rows:
            own = "results" if table == "challenges" else schema
            return self._snapshot.rows(f"{own}.{table}", study=study, **equal)

        exact = Findings(study, rows)
        if self.exact:
            return exact
        used = set(rows("batches").distinct("source_batch_id"))
        batches = self._snapshot.rows("quality.batches")
        # A table with no batch on record may have been made from any of them.
        formats = {row["format"] for row in batches if row["batch_id"] in used or not used}
        return protect(exact, policy_for(self._limit, formats))

    def files_of(self, study: str) -> Rows:
        """The batches that a study's live version was trained on."""
        used = self._snapshot.rows("live_results.batches", study=study).distinct("source_batch_id")
        return Rows(batch for batch in self.activity("batches") if batch["batch_id"] in used)

    def newest_file(self, study: str) -> datetime | None:
        """When the sources that a study was trained on last had a file accepted."""
        sources = self.files_of(study).distinct("source")
        accepted = self.activity("batches", status="accepted")
        return max((b["loaded_at"] for b in accepted if b["source"] in sources), default=None)

    def activity(self, table: str, **equal: Any) -> Rows:
        """Counts here are rounded up to a multiple of `rounded_to`."""

        def read() -> Rows:
            stored, sql = _ACTIVITY[table]
            if stored not in self._snapshot.release.tables:
                return Rows()
            if sql:
                rows = self._snapshot.query([stored, "quality.batches"], sql)
            else:
                rows = self._snapshot.rows(stored)
            return rows if self.exact else protect_activity(table, rows, self._activity_policy)

        return self.once(("activity", table), read).where(**equal)
