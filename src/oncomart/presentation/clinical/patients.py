"""What only a clinician may read. Each reading goes to the audit log before it is returned."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from oncomart.contracts.ids import bare_id
from oncomart.contracts.units import conversion
from oncomart.learn.onnx.runtime import StoredModel
from oncomart.learn.published import compile_equation
from oncomart.presentation.clinical.lookup import Lookup, PatientRef
from oncomart.presentation.clinical.typed_records import TypedRecords
from oncomart.presentation.clinical.worklist_filter import NO_SITE, REASONS, Sought
from oncomart.presentation.reading import Reading
from oncomart.presentation.rows import Rows
from oncomart.presentation.serving.access import Reader
from oncomart.presentation.snapshot import Snapshot
from oncomart.release.audit import record_access
from oncomart.release.patient_reads import export_worklist, read_worklist
from oncomart.studies.study_file import Study

_WORKLIST = ["scores.worklist"]


class Patients:
    def __init__(self, snapshot: Snapshot, reader: Reader) -> None:
        if reader.role != "clinician":
            raise PermissionError("only a clinician may read patients")
        self._snapshot, self.reader = snapshot, reader
        self._workspace = snapshot.release.workspace
        self._matched: dict[tuple[str, str], Rows] = {}
        self.reading = Reading(snapshot, exact=True)

    def log(self, action: str, study: str, **what: Any) -> None:
        release = self._snapshot.release.id
        record_access(self._workspace, self.reader.name, action, study, release=release, **what)

    def filters(self, study: str) -> tuple[list[str], list[str]]:
        """The sites and the reasons that occur on a worklist."""
        occurs = ", ".join(f'bool_or({sql}) as "{name}"' for name, (_, sql) in REASONS.items())
        sql = f"select site, {occurs} from scores.worklist where study = ? group by 1 order by 1"
        sites = self._snapshot.once(
            ("filters", study), lambda: self._snapshot.query(_WORKLIST, sql, study)
        )
        reasons = [name for name in REASONS if any(site[name] for site in sites)]
        return [site["site"] or NO_SITE for site in sites], reasons

    def ranks(self, study: str, sought: Sought) -> Sequence[int]:
        """Of the rows that a filter leaves. Only one page of them is ever read in full."""
        if not any(sought):
            waiting = self.reading.activity("waiting", study=study).first().get("waiting", 0)
            return range(1, waiting + 1)
        with self._snapshot.cursor(*_WORKLIST) as cursor:
            sql = f"select rank from scores.worklist where study = ? and {sought.where}"
            ranks: Any = cursor.execute(sql, [study]).fetchnumpy()["rank"]
        ranks.sort()
        return ranks

    def worklist(self, study: str, ranks: Sequence[int]) -> Rows:
        listed = ", ".join(map(str, ranks)) or "null"
        sql = f"from scores.worklist where study = ? and rank in ({listed}) order by rank"
        rows = self._snapshot.query(_WORKLIST, sql, study)
        shown = (PatientRef.of(row).logged_as for row in rows)
        self.log("view worklist", study, listed=shown, rows=len(rows))
        return rows

    def export(self, study: str, sought: Sought, suffix: str) -> bytes:
        release, who = self._snapshot.release, self.reader.name
        header, rows = read_worklist(
            release, study, action="export worklist", who=who, where=sought.where
        )
        with tempfile.TemporaryDirectory(prefix="spill-", dir=self._workspace.data) as folder:
            path = Path(folder) / f"worklist{suffix}"
            export_worklist(self._workspace, path, header, rows)
            return path.read_bytes()

    def prepare(self, study: str) -> None:
        """Does ahead of time what would make the first lookup slow."""
        self._lookup(study).index()

    def meanings(self, study: str, wanted: str) -> dict[PatientRef, Rows]:
        """Whom a typed id may mean, each once, with the records that have the id."""
        meant: dict[PatientRef, Rows] = {}
        for record in self._matching(study, wanted):
            meant.setdefault(PatientRef.of(record).person, Rows()).append(record)
        found = {
            person
            if person.patient_id and bare_id(person.patient_id) == bare_id(wanted)
            else PatientRef.of(records[0]): records
            for person, records in meant.items()
        }
        if not found:
            self.log("look up", study, patient=wanted, rows=0)
        elif len(found) > 1:
            self.log("search", study, listed=[t.logged_as for t in found], rows=len(found))
        return dict(sorted(found.items(), key=lambda item: [part or "" for part in item[0][::-1]]))

    def records(self, study: str, target: PatientRef) -> Rows:
        """All of a patient's, in the order of `Lookup.in_order`."""
        matching = self._matching(study, target.logged_as)
        own = Rows(record for record in matching if PatientRef.of(record).person == target.person)
        self.log("look up", study, patient=target.logged_as, rows=len(own))
        return self._lookup(study).in_order(own)

    def typed(self, study: str) -> TypedRecords:
        lookup = self._lookup(study)
        return self._snapshot.once(("typed", study), lambda: TypedRecords(self._snapshot, lookup))

    def marker(self, study: str) -> str:
        """The one that a study of screening tests is about."""
        lookup = self._lookup(study)
        return self._snapshot.once(("marker", study), lambda: lookup.admitted("marker")[0])

    def definition(self, study: str) -> Study:
        return self._snapshot.release.studies[study]

    def model(self, study: str, name: str) -> StoredModel | None:
        """None unless it exists and may give a patient a number."""
        row = (
            self.reading.findings(study).models.get(name) if study in self.reading.studies else None
        )
        if not (row and row["can_look_up"] and row["onnx_path"]):
            return None
        path = self._workspace.root / row["onnx_path"]
        return self._snapshot.once(path, lambda: StoredModel.load(path))

    def live_model(self, study: str) -> StoredModel | None:
        live = self.reading.findings(study).live
        return self.model(study, live["model"]) if live else None

    def calculators(self, study: str) -> dict[str, StoredModel]:
        """The published and imported equations for a study's outcome, also those that it could
        not validate. None is given a value in another unit, or asked about another horizon."""

        def load() -> dict[str, StoredModel]:
            findings, equations = self.reading.findings(study), self._snapshot.release.equations
            names = findings.rows("models", kind="published").distinct("model")
            names += findings.rows("notes", kind="not_validated").distinct("model")
            found = {}
            for name in names:
                if stored := self.model(study, name):  # it converts the study's units
                    found[name] = stored
                elif name in equations and fits(model := compile_equation(equations[name])):
                    found[name] = model
            return found

        def fits(model: StoredModel) -> bool:
            local = self.reading.findings(study).rows("inputs").having("unit")
            units = (
                (row["unit"], item.unit)
                for item in model.card.inputs
                for row in local.where(name=item.name)
                if item.unit
            )
            same = all(
                (c := conversion(ours, [theirs])) and c.factor == 1 for ours, theirs in units
            )
            return same and not self.definition(study).kind.mismatch(model.card)

        return self._snapshot.once(("calculators", study), load)

    def _lookup(self, study: str) -> Lookup:
        return self._snapshot.once(("lookup", study), lambda: Lookup(self._snapshot, study))

    def _matching(self, study: str, wanted: str) -> Rows:
        key = study, bare_id(wanted)
        if key not in self._matched:
            self._matched[key] = self._lookup(study).matching(wanted)
        return self._matched[key]
