import os
import shutil
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from oncomart import database
from oncomart.contracts.contract import load_contract
from oncomart.intake.batch_log import Batch, read_log
from oncomart.intake.parse.values import ARROW_TYPES
from oncomart.intake.records.accepted import commit
from oncomart.warehouse.build import build
from oncomart.warehouse.project import create_project
from oncomart.warehouse.state import read_state
from oncomart.workspace import Workspace


def run_dbt(folder, *arguments, strict=True):
    """Plain dbt, as an analyst runs it, with any deprecation, or if `strict` warning, an error."""
    program = "from dbt.cli.main import cli; cli()"
    command = [sys.executable, "-c", program, *["--warn-error"] * strict, *map(str, arguments)]
    environment = {k: v for k, v in os.environ.items() if not k.startswith("DBT_")}
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "deprecat" not in done.stdout.lower()
    return done.stdout


class Warehouse:
    """A workspace whose batch log is written directly, so a test decides each batch's shape."""

    def __init__(self, root):
        if not root.exists():
            root.mkdir()
            (root / "oncomart.yml").write_text("format_version: 1\n")
            create_project(root / "dbt_project")
        self.workspace = Workspace.open(root)
        self.root, self.project = self.workspace.root, self.workspace.dbt_project
        self.tables = {}

    def load(self, source, rows, status="accepted"):
        """Log `rows` as a file that has the columns they mention, and return its batch id."""
        log = read_log(self.workspace)
        batch_id = f"b{len(log) + 1}"
        contract = load_contract(source, self.workspace)
        names = [name for name in contract.columns if any(name in row for row in rows)]
        columns = {
            name: pa.array(
                [row.get(name) for row in rows], ARROW_TYPES[contract.columns[name].data_type]
            )
            for name in names
        }
        lines = list(range(2, len(rows) + 2))
        part = f"data/raw/{batch_id}.parquet"
        (self.root / part).parent.mkdir(parents=True, exist_ok=True)
        table = pa.table({**columns, "_batch_id": [batch_id] * len(rows), "_line": lines})
        with (self.root / part).open("wb") as file:
            pq.write_table(table, file)
        counts = {"rows_read": len(rows), "rows_loaded": len(rows)}
        batch = Batch(
            **{"source": source, "batch_id": batch_id, "sequence": len(log) + 1, "status": status},
            **{"file": "", "sha256": "", "rows_filtered": 0, "rows_quarantined": 0, **counts},
            columns=names,
            parts=[part],
        )
        commit(self.workspace, [*log, batch])
        return batch_id

    def change(self, batch_id, **changes):
        log = read_log(self.workspace)
        commit(self.workspace, [b.but(**changes) if b.batch_id == batch_id else b for b in log])

    def set_status(self, batch_id, status):
        self.change(batch_id, status=status)

    def write(self, name, text):
        (self.project / name).parent.mkdir(parents=True, exist_ok=True)
        (self.project / name).write_text(text)

    def build(self, wanted=()):
        self.tables = build(self.workspace, wanted)
        return self.tables

    def state(self):
        return read_state(self.workspace)

    def dbt(self, *arguments):
        return run_dbt(self.project, *arguments)

    def query(self, sql):
        with database.connect() as connection:
            database.create_views(connection, self.root, self.tables)
            return connection.execute(sql).fetchall()


@pytest.fixture(scope="session")
def warehouse_at():
    return Warehouse


@pytest.fixture(scope="session")
def plain_dbt():
    return run_dbt


@pytest.fixture(scope="session")
def first_build(tmp_path_factory):
    built = Warehouse(tmp_path_factory.mktemp("first") / "workspace")
    built.load("prostate_biopsies", [{"record_id": "1", "patient_id": "Secret", "psa_ng_ml": 7}])
    codes = {"year": 2010, "code_system": "icd9cm", "dx1": "185"}
    built.load("discharges", [{"record_id": "1", **codes}, {"record_id": "2", **codes}])
    built.build()
    return built


@pytest.fixture
def warehouse(first_build, tmp_path):
    """A built workspace, moved to a path that would break careless quoting."""
    moved = Warehouse(shutil.copytree(first_build.root, tmp_path / "St Mary's [2] {{ x }}"))
    moved.tables = first_build.tables
    return moved
