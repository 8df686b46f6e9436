"""A release as one kind of reader may see it. Views have no other way to the data."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from typing import Any, TypeVar

from oncomart.presentation.blocks import Link
from oncomart.presentation.disclosure.activity import SCHEMAS, protect_activity, rounded
from oncomart.presentation.disclosure.study_tables import policy_for, protect
from oncomart.presentation.findings import Findings
from oncomart.presentation.numbers import rough_count
from oncomart.presentation.relabelling import relabelled
from oncomart.presentation.rows import Rows
from oncomart.presentation.snapshot import Snapshot
from oncomart.presentation.trust import Verdict, judge
from oncomart.presentation.wording import words

T = TypeVar("T")

# Counts that are taken from a larger table: that table, what they are counted by, and the counts.
_SUMMARIES = {
    "waiting": (
        "scores.worklist",
        "study",
        """count(*) as waiting, count(*) filter (flagged) as flagged,
        count(*) filter (newly_above) as newly_above,
        count(*) filter (rule_positive) as rule_positive,
        count(*) filter (rule_positive and probability is null) as unscored from {}""",
    ),
    "reasons": (
        "quality.quarantine",
        "source, column_name, reason, action",
        """count(*) as cells from {}
        semi join (from quality.batches where status <> 'withdrawn') using (batch_id)""",
    ),
    "codes": (  # a release of format 1 lacks the truncated ones
        "marts.discharge_code_quality",
        "year, code_system",
        r"""sum(columns('^discharges.*'))::bigint as '\0'
        from (from {} union all by name select 0 as discharges_with_truncated_codes where false)
        """,
    ),
    "warnings": ("marts.data_warnings", "message", "sum(records)::bigint as records from {}"),
}


def stored_findings(snapshot: Snapshot, schema: str, study: str) -> Findings:
    @cache
    def rows(table: str, **equal: Any) -> Rows:
        own = "results" if table == "challenges" else schema
        return snapshot.rows(f"{own}.{table}", study=study, **equal)

    return Findings(study, rows)


def protected(snapshot: Snapshot, stored: Findings, limit: int) -> Findings:
    used = set(stored.rows("batches").distinct("source_batch_id"))
    batches = snapshot.rows("quality.batches")
    # A table with no batch on record may have been made from any of them.
    formats = {row["format"] for row in batches if row["batch_id"] in used or not used}
    return protect(stored, policy_for(limit, formats))


@dataclass(unsafe_hash=True)
class Reading:
    """With `exact` false, everything passes through disclosure control."""

    _snapshot: Snapshot
    exact: bool = field(kw_only=True)

    def __post_init__(self) -> None:
        release = self._snapshot.release
        self.id, self.as_of, self.published_at = release.id, release.as_of, release.published_at
        self.synthetic, self.worklists = release.synthetic, release.worklists
        self._limit = release.workspace.settings.small_cell_limit
        formats = set(self._snapshot.rows("quality.batches").distinct("format"))
        self._activity_policy = policy_for(self._limit, formats)
        self.rounded_to = 0 if self.exact else self._activity_policy.limit

    def once(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Shared with the readers of this release who may see the same."""
        return self._snapshot.once((self.exact, key), compute)

    @property
    def studies(self) -> dict[str, str]:
        """Titles by name: first those with patients waiting, and last those with no model."""
        rows = self._snapshot.rows("live_results.studies")
        rows.sort(key=lambda r: (r["status"] != "trained", r["study"] not in self.worklists))
        return {row["study"]: row["title"] for row in rows}

    @property
    def trained_studies(self) -> dict[str, str]:
        trained = self._snapshot.rows("live_results.studies", status="trained").distinct("study")
        return {name: title for name, title in self.studies.items() if name in trained}

    def findings(self, study: str, *, challenger: bool = False) -> Findings:
        """Of the version that scores patients. Two versions' counts differ by the patients who
        came between them, so only an exact reader is given the challenger."""
        schema = "results" if challenger and self.exact else "live_results"
        return self.once(("findings", schema, study), lambda: self._findings(schema, study))

    def _findings(self, schema: str, study: str) -> Findings:
        stored = stored_findings(self._snapshot, schema, study)
        return relabelled(stored if self.exact else protected(self._snapshot, stored, self._limit))

    def verdict(self, study: str) -> Verdict:
        """Every reader gets the same one, though a lead may not get all the figures behind it."""

        def weigh() -> Verdict:
            stored = Reading(self._snapshot, exact=True).findings(study)
            return judge(self.findings(study), self.activity("alerts", study=study), stored)

        return self.once(("verdict", study), weigh)

    def files_of(self, study: str) -> Rows:
        """The batches that a study's live version was trained on."""
        used = self._snapshot.rows("live_results.batches", study=study).distinct("source_batch_id")
        return Rows(batch for batch in self.activity("batches") if batch["batch_id"] in used)

    def newest_record(self, study: str) -> date | None:
        """The latest date among the records that a study scores, up to the release's own."""
        sql = "select study, max(record_date) as day from scores.current where record_date <= ? "
        newest = self._snapshot.once(
            "newest records",
            lambda: self._snapshot.query(["scores.current"], f"{sql} group by study", self.as_of),
        )
        return newest.first(study=study).get("day")

    def link_to_file(self, batch_id: str | None) -> Link | None:
        if not (batch := self.activity("batches", batch_id=batch_id).first()):
            return None
        place = {"source": batch["source"], "batch": batch["batch_id"]}
        return Link("See the file" if self.exact else f"See {batch['file']}", "Data", place)

    def column_labels(self, source: str) -> dict[str, str]:
        rows = self.activity("columns", source=source).having("label")
        return {row["column_name"]: row["label"] for row in rows}

    def column_label(self, source: str, column: str) -> str:
        return self.column_labels(source).get(column) or words(column)

    def activity(self, table: str, **equal: Any) -> Rows:
        """Counts here are rounded up to a multiple of `rounded_to`."""
        read = self._summary if table in _SUMMARIES else self._activity
        return self.once(("activity", table), lambda: read(table)).where(**equal)

    def count(self, n: int | None) -> str:
        """One of `activity`'s counts, written no more exactly than it is known."""
        return rough_count(n, self.rounded_to)

    def _activity(self, table: str) -> Rows:
        stored = next(name for name in SCHEMAS if name.endswith(f".{table}"))
        rows = self._snapshot.rows(stored) if stored in self._snapshot.release.tables else Rows()
        return rows if self.exact else protect_activity(stored, rows, self._activity_policy)

    def _summary(self, table: str) -> Rows:
        stored, keys, counts = _SUMMARIES[table]
        if stored not in self._snapshot.release.tables:
            return Rows()
        sql = f"select {keys}, {counts.format(stored)} group by all order by all"
        rows, named = self._snapshot.query([stored, "quality.batches"], sql), keys.split(", ")
        return Rows(rounded(row, row.keys() - named, self.rounded_to) for row in rows)
