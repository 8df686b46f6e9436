from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from oncomart.intake.ingest import ingest
from oncomart.intake.quality.repair import faults
from oncomart.intake.records.accepted import read_accepted
from oncomart.workspace import FORMAT_VERSION, Workspace


@dataclass
class Desk:
    """An analyst's workspace, with a folder of their own files beside it."""

    workspace: Workspace
    folder: Path

    def __post_init__(self):
        self._numbers = count(1)

    def save(self, content, name=None):
        path = self.folder / (name or f"export{next(self._numbers)}.csv")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def load(self, content, source="prostate_biopsies", mapping=None, **options):
        path = content if isinstance(content, Path) else self.save(content)
        if isinstance(mapping, str):
            mapping = self.save(mapping, "mapping.yml")
        (batch,) = ingest(self.workspace, source, path, mapping=mapping, **options)
        assert batch.rows_read == batch.rows_loaded + batch.rows_filtered + batch.rows_quarantined
        assert batch.rows_loaded == len(self.rows(batch))
        return batch

    def rows(self, batch):
        parts = (pq.read_table(self.workspace.root / part) for part in batch.parts)
        return [row for part in parts for row in part.to_pylist()]

    def column(self, batch, name):
        return [row[name] for row in self.rows(batch)]

    def records(self, batch):
        """The rows without where they came from."""
        return [{k: v for k, v in row.items() if k[0] != "_"} for row in self.rows(batch)]

    def current(self, column, source="prostate_biopsies"):
        """Each record's value, as dbt makes it from what intake calls accepted."""
        accepted, records = read_accepted(self.workspace), {}
        for batch in (b for b in accepted.batches if b.source == source):
            for row in self.rows(batch):
                records.setdefault(row["record_id"], {}).update(row)
        if source in accepted.absent:
            for row in pq.read_table(self.workspace.root / accepted.absent[source]).to_pylist():
                del records[row["record_id"]]
        return {id: record.get(column) for id, record in records.items()}

    def faults(self, batch):
        found = faults(self.workspace, batch)
        return sorted((f["line"], f["column_name"] or "", f["reason"]) for f in found)

    def stored_bytes(self):
        """Every file's bytes, and each Parquet file's content once decompressed."""
        files = [path for path in self.workspace.data.rglob("*") if path.is_file()]
        parts = [pq.read_table(path) for path in files if path.suffix == ".parquet"]
        return b"".join(map(Path.read_bytes, files)) + str([p.to_pydict() for p in parts]).encode()


@pytest.fixture(scope="session")
def new_desk(tmp_path_factory):
    def make(settings=""):
        folder = tmp_path_factory.mktemp("desk")
        (folder / "workspace").mkdir()
        (folder / "workspace" / "oncomart.yml").write_text(
            f"format_version: {FORMAT_VERSION}\n{settings}"
        )
        return Desk(Workspace.open(folder / "workspace"), folder)

    return make


@pytest.fixture
def desk(new_desk):
    return new_desk()


@pytest.fixture(scope="module")
def no_batch_checks():
    """For tests of single rows, whose few odd values would hold a batch."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("oncomart.intake.batching.run_checks", lambda checks: ())
        yield
