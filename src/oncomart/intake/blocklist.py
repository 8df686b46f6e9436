"""Erased patients and their records, kept as keyed hashes so that they cannot be loaded again."""

import hashlib
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oncomart.contracts.contract import Contract
from oncomart.contracts.ids import PATIENT
from oncomart.database import connect
from oncomart.files import read_json, write_json
from oncomart.intake.read.stream import RAW_TEXT, plain
from oncomart.intake.read.vocabulary import NOT_KNOWN
from oncomart.tables import literal
from oncomart.workspace import Workspace

_JOINT = "\x1f"


@dataclass(frozen=True)
class Blocklist:
    """A hash is of the secret, a scope (a patient, or the source of a record) and the id."""

    secret: str
    hashes: Mapping[str, list[str]]

    @classmethod
    def read(cls, workspace: Workspace) -> "Blocklist":
        return cls(**read_json(_path(workspace), {"secret": secrets.token_hex(16), "hashes": {}}))

    def write(self, workspace: Workspace) -> None:
        write_json(_path(workspace), vars(self))

    def adding(self, scope: str, ids: Iterable[Iterable[object]]) -> "Blocklist":
        texts = (self._prefix(scope) + _JOINT.join(map(str, parts)) for parts in ids)
        new = {hashlib.sha256(text.encode()).hexdigest() for text in texts}
        both = sorted(new.union(self.hashes.get(scope, ())))
        return Blocklist(self.secret, {**self.hashes, scope: both} if both else self.hashes)

    def blocks(self, rows: pa.Table, owner: Contract | None) -> np.ndarray:
        """Which rows are an erased patient's. `owner` is the source whose key they carry."""
        blocked = np.zeros(len(rows), bool)
        if not self.hashes:
            return blocked
        anonymous = ~blocked
        if PATIENT in rows.column_names:
            patients = _trimmed(rows[PATIENT])
            blocked |= self._holds(PATIENT, patients)
            unnamed = pa.array([None, *NOT_KNOWN], pa.string())
            anonymous = np.asarray(pc.is_in(pc.utf8_lower(patients), unnamed))
        # A row that names another patient is that patient's, whatever its key.
        if owner and (key := record_key(owner)) and set(key) <= set(rows.column_names):
            parts = [_trimmed(rows[name]).filter(anonymous) for name in key]
            blocked[anonymous] |= self._holds(
                owner.name, pc.binary_join_element_wise(*parts, _JOINT)
            )
        if RAW_TEXT in rows.column_names:
            # In a line that could not be split, any cell may be the id.
            cells = pc.split_pattern_regex(plain(rows[RAW_TEXT]), r'[,;|\t"]')
            texts = _trimmed(cells.flatten())
            hits = self._holds(PATIENT, texts) | self._holds(owner.name if owner else "", texts)
            blocked[np.asarray(cells.value_parent_indices())[hits]] = True
        return blocked

    def _holds(self, scope: str, ids: pa.StringArray) -> np.ndarray:
        if scope not in self.hashes or not len(ids):
            return np.zeros(len(ids), bool)
        with connect() as connection:
            connection.register("ids", pa.table({"id": ids}))
            query = connection.sql(f"select sha256({literal(self._prefix(scope))} || id) from ids")
            return np.asarray(pc.is_in(query.to_arrow_table()[0], pa.array(self.hashes[scope])))

    def _prefix(self, scope: str) -> str:
        return f"{self.secret}{scope}{_JOINT}"


def record_key(contract: Contract) -> list[str]:
    """The columns that name a record without naming its patient, if there are any."""
    if PATIENT in contract.key:
        return []
    return [name for name in contract.key if contract.columns[name].required]


def _trimmed(cells: pa.Array) -> pa.StringArray:
    return pc.utf8_trim_whitespace(plain(cells))


def _path(workspace: Workspace) -> Path:
    return workspace.data / "erased.json"
