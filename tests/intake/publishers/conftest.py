from itertools import count

import polars as pl
import pytest

from oncomart.intake.ingest import ingest
from oncomart.workspace import FORMAT_VERSION, Settings, Workspace


@pytest.fixture
def new_workspace(tmp_path):
    numbers = count()

    def make(**settings):
        root = tmp_path / f"workspace{next(numbers)}"
        root.mkdir()
        return Workspace(root, Settings(format_version=FORMAT_VERSION, **settings))

    return make


@pytest.fixture
def load(new_workspace):
    """Ingest a file into a workspace of its own: its batch, and its rows in file order."""

    def run(source, path, **options):
        workspace = new_workspace()
        (batch,) = ingest(workspace, source, path, **options)
        rows = pl.read_parquet([workspace.root / part for part in batch.parts])
        return batch, rows.sort("_line", maintain_order=True).drop("_batch_id", "_line")

    return run


@pytest.fixture
def file(tmp_path):
    def write(name, *lines):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return path

    return write
