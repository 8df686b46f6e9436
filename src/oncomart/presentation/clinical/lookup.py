"""Finding a patient's records in a release, however large."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from oncomart import database
from oncomart.contracts.ids import bare_id, same_id_sql
from oncomart.errors import OncomartError
from oncomart.files import fingerprint
from oncomart.presentation.rows import Row, Rows
from oncomart.presentation.snapshot import Snapshot
from oncomart.scoring.first_scores import same_record
from oncomart.scoring.score_parts import record_key
from oncomart.scoring.worklists import latest_first, waiting
from oncomart.studies.cohort.study_records import Records, all_hold, first_unmet, holds
from oncomart.tables import identifier, literal

MOST_RECORDS = 2000
# The same for all the ids that `same_id_sql` takes for one, and quicker to compute.
_DIGEST = "(hash(lower(ltrim({}::varchar, '0'))) >> 32)::uinteger"


class PatientRef(NamedTuple):
    """A patient, one record of a patient, or a record that names no patient."""

    patient_id: str | None
    record_id: str | None = None
    record_qualifier: str | None = None

    @classmethod
    def of(cls, record: Row) -> "PatientRef":
        return cls(*(record[name] for name in cls._fields))

    @property
    def person(self) -> "PatientRef":
        return PatientRef(self.patient_id) if self.patient_id else self

    @property
    def logged_as(self) -> str:
        return self.patient_id or self.record_id or ""


class Lookup:
    """One study's records. Nothing here is logged: `Patients` does that."""

    def __init__(self, snapshot: Snapshot, study: str) -> None:
        self._snapshot, self.study = snapshot, snapshot.release.studies[study]
        tables = self.study.tables_read(snapshot.release.tables)
        self._tables = [*tables, "scores.current"]
        self.records = Records(self.study, next(iter(tables.values())), snapshot.cursor(*tables))

    def run(self, sql: str, *parameters: Any, also: Sequence[str] = ()) -> Rows:
        try:
            return self._snapshot.query([*self._tables, *also], sql, *parameters)
        except database.DatabaseError:  # its message may quote a patient's values
            raise OncomartError(
                f"“{self.study.title}” does not fit this release. Refresh the workspace."
            ) from None

    def index(self) -> str | None:
        """A table of the lines on which each id occurs, made once for each release.

        Parquet can skip to a line but not to an id, which on millions of rows takes a second.
        """
        records = self.records
        if not (records.has("source_line") and records.is_integer("source_line")):
            return None
        select = " union all ".join(
            f"select {_DIGEST.format(column)} as id, try_cast(source_line as uinteger) as line "
            f"from {records.source} where {column} is not null"
            for column in self._ids()
        )
        name = f"ids_{fingerprint(select)}"
        self._snapshot.once(name, lambda: self.run(f"create table {name} as {select}"))
        return name

    def matching(self, wanted: str) -> Rows:
        """The records whose own id or patient's id may be the one that was typed. Each has its
        table's `values`, and `left_out` names the step of the study that it fails."""
        records, study = self.records, self.study
        where = f"({' or '.join(same_id_sql(column, wanted) for column in self._ids())})"
        if index := self.index():
            sql = f"select distinct line from {index} where id = {_DIGEST.format('?')}"
            lines = self.run(sql, bare_id(wanted)).distinct("line")
            where += _on_lines(lines)
        key = record_key(records)
        found = self.run(f"""
            select {key["record_id"]} as record_id, {key["record_qualifier"]} as record_qualifier,
                {records.text(study.patient)} as patient_id, {records.date} as record_date,
                {records.text(study.site)} as site, {records.is_positive} as outcome,
                {self.rule} as rule_positive, {holds(study.diagnosed or "false")} as diagnosed,
                {first_unmet(step.where for step in study.include)} as unmet, matched as "values"
            from (from {records.source} where {where} limit {MOST_RECORDS + 1}) as matched""")
        if len(found) > MOST_RECORDS:
            raise OncomartError(
                f"More than {MOST_RECORDS:,} records have that id, so it cannot be one patient's."
            )
        return Rows(map(self.labelled, found))

    def in_order(self, found: Rows) -> Rows:
        """One patient's records, the one that stands for them first. It is the one that the
        worklist lists, if any, and is then marked `listed`."""
        if len(found) < 2:
            return Rows(record | {"listed": False} for record in found)
        as_of, days = self._snapshot.release.as_of, self.study.worklist_days
        lines = _on_lines([record["values"].get("source_line") for record in found])
        ids = ", ".join(map(literal, found.distinct("record_id")))
        columns = (*PatientRef._fields, "record_date", "rule_positive")
        places = self.run(
            f"""with scored as materialized (
                from scores.current
                where study = {literal(self.study.name)} and record_id in ({ids}){lines}
                    and patient_id = $1 and {days is not None}
            ),
            own as (
                select own.*, scored.probability from (select unnest($2::struct(
                    patient_id text, record_id text, record_qualifier text, record_date date,
                    rule_positive boolean, position integer)[], recursive := true)) as own
                left join scored on {same_record("own", "scored")}
            )
            select position, listed.place is not null as listed
            from {latest_first("own", as_of)} as own
            left join {waiting("scored", as_of, days or 0)} as listed
                on {same_record("own", "listed")}
            order by 2 desc, own.place""",
            found[0]["patient_id"],
            [{c: r[c] for c in columns} | {"position": n} for n, r in enumerate(found)],
        )
        return Rows(found[row["position"]] | {"listed": row["listed"]} for row in places)

    def admitted(self, column: str) -> list[Any]:
        """Up to two of the values that a column has among the study's eligible records."""
        sql = f"select distinct {identifier(column)} as value from {self.records.source}"
        return self.run(f"{sql} where {all_hold(self.study.include)} limit 2").distinct("value")

    @property
    def rule(self) -> str:
        return f"cast(({self.study.rule.where}\n) as boolean)" if self.study.rule else "null"

    def labelled(self, row: Row) -> Row:
        step = None if row["unmet"] is None else self.study.include[row["unmet"]]
        return row | {"left_out": step and step.label}

    def _ids(self) -> list[str]:
        columns = filter(None, (self.study.key[0], self.study.patient))
        return [self.records.text(column) for column in dict.fromkeys(columns)]


def _on_lines(lines: Sequence[int | None]) -> str:
    """Lets Parquet skip the rest, unless a line is not known."""
    if not all(isinstance(line, int) for line in lines):
        return ""
    return f" and source_line in ({', '.join(map(str, lines)) or 'null'})"
