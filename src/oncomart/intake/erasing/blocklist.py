"""Erased patients and their records, kept as keyed hashes so that they cannot be loaded again."""

import hashlib
import secrets
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from oncomart.contracts.contract import Contract
from oncomart.contracts.ids import PATIENT, bare_id, bare_ids, spell_ids
from oncomart.database import connect
from oncomart.errors import DamagedFileError
from oncomart.files import write_model
from oncomart.intake.batch_log import Record, read_log
from oncomart.intake.read.stream import RAW_TEXT, cells_of_unsplit, plain
from oncomart.intake.read.vocabulary import NOT_KNOWN
from oncomart.tables import literal
from oncomart.workspace import Workspace

Key = tuple[str, ...]  # a patient's id alone, or the parts of a record's key
_JOINT = "\x1f"


class Blocklist(Record):
    """A hash is of the secret, a scope (a patient, or the source of a record) and the bare id."""

    secret: str = Field(default_factory=lambda: secrets.token_hex(16))
    hashes: dict[str, list[str]] = {}
    spared: list[str] = []  # of other people's exact ids, whose bare form is an erased one's
    unmatched: list[str] = []  # those that erased no row, and so may be unblocked
    # Format 1 hashed ids as they were typed: these are the lengths to which they may be padded.
    old_widths: list[int] | None = None

    @classmethod
    def read(cls, workspace: Workspace) -> Self:
        try:
            return cls.model_validate_json(blocklist_path(workspace).read_bytes())
        except FileNotFoundError:
            if not any(batch.rows_blocked for batch in read_log(workspace)):
                return cls()
        except ValueError:
            pass
        remedy = "Erased patients would be loaded again without it. Restore it from a backup."
        raise DamagedFileError(blocklist_path(workspace), remedy)

    def write(self, workspace: Workspace) -> None:
        write_model(blocklist_path(workspace), self)

    def digest(self, scope: str, key: Key) -> str:
        return hashlib.sha256((self._prefix(scope) + _JOINT.join(key)).encode()).hexdigest()

    def adding(self, scope: str, keys: Iterable[Key], sparing: Iterable[Key] = ()) -> Self:
        keys = list(keys)
        bare = {self.digest(scope, tuple(map(bare_id, key))) for key in keys}
        spared = {*self.spared, *(self.digest(scope, key) for key in sparing)}
        spared -= {self.digest(scope, key) for key in keys}
        hashes = {scope: sorted(bare.union(self.hashes.get(scope, ())))} if bare else {}
        return self.but(hashes=self.hashes | hashes, spared=sorted(spared))

    def has_patient(self, spelt: str) -> bool:
        return bool(self.holds(PATIENT, [pa.array([spelt])])[0])

    def blocks(self, rows: pa.Table, owner: Contract | None) -> np.ndarray:
        """Which rows are an erased patient's. `owner` is the source whose key they carry."""
        blocked = np.zeros(len(rows), bool)
        if not self.hashes:
            return blocked
        anonymous = ~blocked
        if PATIENT in rows.column_names:
            patients = spell_ids(plain(rows[PATIENT]))
            blocked |= self.holds(PATIENT, [patients]) | self._as_typed(PATIENT, [rows[PATIENT]])
            unnamed = pa.array([None, *NOT_KNOWN], pa.string())
            anonymous = np.asarray(pc.is_in(pc.utf8_lower(patients), unnamed))
        # A row that names another patient is that patient's, whatever its key.
        scope, key = (owner.name, record_key(owner)) if owner else ("", [])
        if scope in self.hashes and key and set(key) <= set(rows.column_names):
            written = [plain(rows[name]).filter(anonymous) for name in key]
            parts = [spell_ids(part) for part in written]
            blocked[anonymous] |= self.holds(scope, parts) | self._as_typed(scope, written)
        if RAW_TEXT in rows.column_names:
            cells = cells_of_unsplit(rows[RAW_TEXT])
            texts = [spell_ids(cells.flatten())]
            hits = self.holds(PATIENT, texts) | self.holds(scope, texts)
            blocked[np.asarray(cells.value_parent_indices())[hits]] = True
        return blocked

    def holds(self, scope: str, spelt: Sequence[pa.StringArray]) -> np.ndarray:
        """Which keys are blocked, given each of their parts as a column."""
        found = np.zeros(len(spelt[0]), bool)
        if scope not in self.hashes or not len(found):
            return found
        first, *rest = bare = [bare_ids(part) for part in spelt]
        forms = [bare]
        if self.old_widths is not None:
            padded = (pc.utf8_lpad(first, width, "0") for width in self.old_widths)
            forms += [[*spelt], *([form, *rest] for form in (pc.ascii_upper(first), *padded))]
        for form in forms:
            found |= self.among(scope, form, self.hashes[scope])
        if self.spared and found.any():
            found[found] = ~self.among(scope, [part.filter(found) for part in spelt], self.spared)
        return found

    def _as_typed(self, scope: str, written: Sequence[pa.Array]) -> np.ndarray | bool:
        """Keys that format 1 hashed with what is now spelt away, as in `7 700 123`."""
        if self.old_widths is None or scope not in self.hashes or not len(written[0]):
            return False
        trimmed = [pc.utf8_trim_whitespace(plain(part)) for part in written]
        return self.among(scope, trimmed, self.hashes[scope])

    def among(self, scope: str, key: Sequence[pa.StringArray], hashes: list[str]) -> np.ndarray:
        """Which keys, just as they are given, have one of these hashes."""

        with connect() as connection:
            connection.register("ids", pa.table({"id": pc.binary_join_element_wise(*key, _JOINT)}))
            query = connection.sql(f"select sha256({literal(self._prefix(scope))} || id) from ids")
            return np.asarray(pc.is_in(query.to_arrow_table()[0], pa.array(hashes, pa.string())))

    def _prefix(self, scope: str) -> str:
        return f"{self.secret}{scope}{_JOINT}"


def record_key(contract: Contract) -> list[str]:
    """The columns that name a record without naming its patient, if there are any."""
    if PATIENT in contract.key:
        return []
    return [name for name in contract.key if contract.columns[name].required]


def blocklist_path(workspace: Workspace) -> Path:
    return workspace.data / "erased.json"
