"""What only a clinician may read. Each reading goes to the audit log before it is returned."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from oncomart import database
from oncomart.assets import equation_files
from oncomart.errors import InputError, OncomartError
from oncomart.files import fingerprint
from oncomart.learn.onnx.runtime import StoredModel
from oncomart.learn.published import Equation, compile_equation, load_equation
from oncomart.presentation.reading import Reading
from oncomart.presentation.rows import Row, Rows
from oncomart.presentation.serving.access import Reader
from oncomart.presentation.snapshot import Snapshot, fetch
from oncomart.release.audit import record_access
from oncomart.release.patient_reads import export_worklist, read_worklist
from oncomart.studies.cohort.records import Records, first_unmet, holds
from oncomart.studies.study_file import Study
from oncomart.tables import identifier

MOST_ROWS = 200
_DIGEST = "(hash({}::varchar) >> 32)::uinteger"


class Patients:
    def __init__(self, snapshot: Snapshot, reader: Reader) -> None:
        if reader.role != "clinician":
            raise PermissionError("only a clinician may read patients")
        self._snapshot, self._reader = snapshot, reader
        self._workspace = snapshot.release.workspace
        self.reading = Reading(snapshot, exact=True)

    def log(self, action: str, study: str, **what: Any) -> None:
        release = self._snapshot.release.id
        record_access(self._workspace, self._reader.name, action, study, release=release, **what)

    def worklist(self, study: str) -> Rows:
        """The most urgent patients. The exports hold them all."""
        sql = f"from scores.worklist where study = ? order by rank limit {MOST_ROWS}"
        rows = self._snapshot.query(["scores.worklist"], sql, study)
        self.log("view worklist", study, rows=len(rows))
        return rows

    def export(self, study: str, suffix: str) -> bytes:
        release, who = self._snapshot.release, self._reader.name
        header, rows = read_worklist(release, study, action="export worklist", who=who)
        with tempfile.TemporaryDirectory(prefix="spill-", dir=self._workspace.data) as folder:
            path = Path(folder) / f"worklist{suffix}"
            export_worklist(self._workspace, path, header, rows)
            return path.read_bytes()

    def index(self, study: str) -> str | None:
        """A table of the lines on which each id occurs, made once for each release.

        Parquet can skip to a line but not to an id, which on millions of rows takes a second.
        """
        records = self._records(study)
        if not (records.has("source_line") and records.is_integer("source_line")):
            return None
        select = " union all ".join(
            f"select {_DIGEST.format(column)} as id, try_cast(source_line as uinteger) as line "
            f"from {records.source} where {column} is not null"
            for column in _ids(records)
        )
        name = f"ids_{fingerprint(select)}"
        self._snapshot.once(name, lambda: self._run(records, f"create table {name} as {select}"))
        return name

    def find(self, study: str, wanted: str) -> Rows:
        """The records with this record or patient id, latest first. Each has its table's `values`,
        and `left_out` names the step of the study that it fails."""
        records, definition = self._records(study), self._definition(study)
        matches = f"from {records.source} where $1 in ({', '.join(_ids(records))})"
        if index := self.index(study):
            sql = f"select distinct line from {index} where id = {_DIGEST.format('$1')}"
            lines = self._run(records, sql, wanted).distinct("line")
            if None not in lines:
                matches += f" and source_line in ({', '.join(map(str, lines)) or 'null'})"
        rule = f"({definition.rule.where}\n)" if definition.rule else "null"
        found = self._run(
            records,
            f"""select {records.text(definition.key[0])} as record_id,
                concat_ws(':', {", ".join(map(records.text, definition.key))}) as key,
                {records.text(definition.patient)} as patient_id, {records.date} as day,
                {records.text(definition.site)} as site, {records.is_positive} as outcome,
                {rule} as rule_positive, {holds(definition.diagnosed or "false")} as diagnosed,
                {first_unmet(step.where for step in definition.include)} as unmet,
                matched as "values"
            from ({matches}) as matched order by 4 desc nulls first, 2 desc limit {MOST_ROWS}""",
            wanted,
        )
        for patient in (
            filter(None, found.distinct("patient_id")) if found.having("patient_id") else [wanted]
        ):
            self.log("look up", study, patient=patient, rows=len(found))
        return Rows(_with_label(definition, row) for row in found)

    def as_record(self, study: str, values: Mapping[str, Any]) -> Row:
        """Typed values, held to those of the study's conditions that they are enough to judge."""
        records, definition = self._records(study), self._definition(study)
        types = database.columns_of(records.connection, f"from {records.source}")
        typed = ", ".join(f"try_cast(? as {kind}) as {identifier(n)}" for n, kind in types.items())
        unmet = first_unmet(f"({step.where}\n) is not false" for step in definition.include)
        rule = f"({definition.rule.where}\n)" if definition.rule else "null"
        sql = f"select {unmet} as unmet, {rule} as rule_positive from (select {typed})"
        row = self._run(records, sql, *map(values.get, types)).first()
        return _with_label(definition, row | {"values": dict(values)})

    def marker(self, study: str) -> Row:
        """The row of `marker_settings` for a study's marker."""

        def read() -> Row:
            records = self._records(study)
            eligible = " and ".join(holds(s.where) for s in records.study.include) or "true"
            sql = f"select marker from {records.source} where {eligible} limit 1"
            name = self._run(records, sql).first().get("marker")
            return self._snapshot.rows("marts.marker_settings", marker=name).first()

        return self._snapshot.once(("marker", study), read)

    def model(self, study: str, name: str) -> StoredModel | None:
        """None unless it exists and may give a patient a number."""
        row = (
            self.reading.findings(study).models.get(name) if study in self.reading.studies else None
        )
        if not (row and row["can_look_up"] and row["onnx_path"]):
            return None
        path = self._workspace.root / row["onnx_path"]
        return self._snapshot.once(path, lambda: StoredModel.load(path))

    def calculators(self, study: str) -> list[tuple[Equation, StoredModel]]:
        """The published equations for a study's outcome, also those it could not validate."""

        def load() -> list[tuple[Equation, StoredModel]]:
            findings, files = (
                self.reading.findings(study),
                equation_files(self._workspace.published),
            )
            names = findings.rows("models", kind="published").distinct("model")
            names += findings.rows("notes", kind="not_validated").distinct("model")
            equations = [load_equation(path) for name, path in files.items() if name in names]
            return [(equation, compile_equation(equation)) for equation in equations]

        return self._snapshot.once(("calculators", study), load)

    def _definition(self, study: str) -> Study:
        if study not in self._snapshot.definitions:
            raise InputError(f"The study {study} is no longer in this workspace.")
        return self._snapshot.definitions[study]

    def _records(self, study: str) -> Records:
        definition = self._definition(study)
        tables = definition.tables_read(self._snapshot.release.tables)
        return Records(definition, next(iter(tables.values())), self._snapshot.cursor(*tables))

    def _run(self, records: Records, sql: str, *parameters: Any) -> Rows:
        try:
            return fetch(records.connection, sql, *parameters)
        except database.DatabaseError:  # its message may quote a patient's values
            raise OncomartError(
                f"The study {records.study.name} does not fit this release. Refresh the workspace."
            ) from None


def _ids(records: Records) -> list[str]:
    columns = filter(None, (records.study.key[0], records.study.patient))
    return [records.text(column) for column in dict.fromkeys(columns)]


def _with_label(study: Study, row: Row) -> Row:
    return row | {"left_out": None if row["unmet"] is None else study.include[row["unmet"]].label}
