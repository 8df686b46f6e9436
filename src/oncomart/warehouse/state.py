"""What the last build stored, and what it was built from."""

from pathlib import Path

from pydantic import BaseModel

from oncomart.files import read_model, write_model
from oncomart.tables import Table
from oncomart.workspace import FORMAT_VERSION, Workspace


class Stored(BaseModel):
    """A model's or seed's rows. `code` and `batches` are digests of all that they depend on."""

    name: str
    table: Table
    code: str
    batches: list[str]


class Compiled(BaseModel):
    """A model's SQL, and its columns if it reads a source and is not stored."""

    sql: str
    columns: list[tuple[str, str]] = []


class State(BaseModel):
    format_version: int = FORMAT_VERSION
    inputs: str = ""
    # By dbt's unique id.
    stored: dict[str, Stored] = {}
    passed_tests: dict[str, str] = {}
    compiled: dict[str, Compiled] = {}
    reading_outside: list[str] = []
    models: Table | None = None
    warnings: list[str] = []
    # How long each node took in the last run of dbt, by name.
    seconds: dict[str, float] = {}

    def tables(self) -> dict[str, Table]:
        tables = {f"marts.{stored.name}": stored.table for stored in self.stored.values()}
        return tables | ({"marts._models": self.models} if self.models else {})

    def files(self) -> set[str]:
        return {path for table in self.tables().values() for path in table.files()}


def work_folder(workspace: Workspace) -> Path:
    return workspace.data / "warehouse"


def read_state(workspace: Workspace) -> State:
    return read_model(work_folder(workspace) / "state.json", State, derived=True)


def write_state(workspace: Workspace, state: State) -> None:
    write_model(work_folder(workspace) / "state.json", state)
