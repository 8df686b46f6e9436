"""What only a clinician may read. Each reading goes to the audit log before it is returned."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from oncomart.contracts.ids import bare_id
from oncomart.contracts.units import conversion
from oncomart.learn.onnx.runtime import StoredModel
from oncomart.learn.published import compile_equation
from oncomart.presentation.clinical.lookup import Lookup, PatientRef
from oncomart.presentation.clinical.typed_records import TypedRecords
from oncomart.presentation.reading import Reading
from oncomart.presentation.rows import Rows
from oncomart.presentation.serving.access import Reader
from oncomart.presentation.snapshot import Snapshot
from oncomart.release.audit import record_access

T = TypeVar("T")


class Patients:
    """Those of one study, and the models that may be asked about them."""

    def __init__(self, snapshot: Snapshot, reader: Reader, study: str) -> None:
        if reader.role != "clinician":
            raise PermissionError("only a clinician may read patients")
        self.snapshot, self.release = snapshot, snapshot.release
        self.reader, self.study, self.reading = reader, study, Reading(snapshot, exact=True)
        self.findings = self.reading.findings(study)
        self._matched: dict[str, Rows] = {}

    def log(self, action: str, **what: Any) -> None:
        who, release = self.reader.name, self.release
        record_access(release.workspace, who, action, self.study, release=release.id, **what)

    def once(self, name: str, compute: Callable[[], T]) -> T:
        return self.reading.once((name, self.study), compute)

    def prepare(self) -> None:
        """Starts, behind the page, what would make the first lookup slow."""
        index = self._lookup.index
        self.once("indexing", lambda: ThreadPoolExecutor(1).submit(index))

    def meanings(self, wanted: str) -> dict[PatientRef, Rows]:
        """Whom a typed id may mean, each once, with the records that have the id."""
        meant: dict[PatientRef, Rows] = {}
        for record in self._matching(wanted):
            meant.setdefault(PatientRef.of(record).person, Rows()).append(record)
        found = {
            person
            if person.patient_id and bare_id(person.patient_id) == bare_id(wanted)
            else PatientRef.of(records[0]): records
            for person, records in meant.items()
        }
        if not found:
            self.log("look up", patient=wanted, rows=0)
        elif len(found) > 1:
            self.log("search", listed=[t.logged_as for t in found], rows=len(found))
        return dict(sorted(found.items(), key=lambda item: [part or "" for part in item[0][::-1]]))

    def records(self, target: PatientRef) -> Rows:
        """All of a patient's, in the order of `Lookup.in_order`."""
        matching = self._matching(target.logged_as)
        own = Rows(record for record in matching if PatientRef.of(record).person == target.person)
        self.log("look up", patient=target.logged_as, rows=len(own))
        return self._lookup.in_order(own)

    @property
    def typed(self) -> TypedRecords:
        return self.once("typed", lambda: TypedRecords(self.snapshot, self._lookup))

    @property
    def marker(self) -> str:
        """The one that a study of screening tests is about."""
        return self.once("marker", lambda: self._lookup.admitted("marker")[0])

    def model(self, study: str, name: str) -> StoredModel | None:
        """None unless it exists and may give a patient a number."""
        row = study in self.reading.studies and self.reading.findings(study).models.get(name)
        if not (row and row["can_look_up"] and row["onnx_path"]):
            return None
        path = self.release.workspace.root / row["onnx_path"]
        return self.reading.once(path, lambda: StoredModel.load(path))

    @property
    def live_model(self) -> StoredModel | None:
        return self.model(self.study, self.findings.live.get("model", ""))

    @property
    def calculators(self) -> dict[str, StoredModel]:
        """The published and imported equations for the study's outcome, also those that it could
        not validate. None is given a value in another unit, or asked about another horizon."""
        return self.once("calculators", lambda: dict(self._calculators()))

    def _calculators(self) -> Iterator[tuple[str, StoredModel]]:
        equations = self.release.equations
        names = self.findings.rows("models", kind="published").distinct("model")
        for name in names + self.findings.rows("notes", kind="not_validated").distinct("model"):
            if stored := self.model(self.study, name):  # it converts the study's units
                yield name, stored
            elif name in equations and self._fits(model := compile_equation(equations[name])):
                yield name, model

    def _fits(self, model: StoredModel) -> bool:
        theirs = {item.name: item.unit for item in model.card.inputs if item.unit}
        ours = (row for row in self.findings.rows("inputs").having("unit") if row["name"] in theirs)
        conversions = (conversion(row["unit"], [theirs[row["name"]]]) for row in ours)
        is_same = all(each and each.factor == 1 for each in conversions)
        return is_same and not self.release.studies[self.study].kind.mismatch(model.card)

    @property
    def _lookup(self) -> Lookup:
        return self.once("lookup", lambda: Lookup(self.snapshot, self.study))

    def _matching(self, wanted: str) -> Rows:
        if (key := bare_id(wanted)) not in self._matched:
            self._matched[key] = self._lookup.matching(wanted)
        return self._matched[key]
