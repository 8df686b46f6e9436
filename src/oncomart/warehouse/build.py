"""Bringing the marts up to date with the accepted batches and the dbt project."""

from collections.abc import Collection
from contextlib import closing, suppress

from oncomart.errors import InputError, OncomartError
from oncomart.files import fingerprint, remove
from oncomart.intake.records.accepted import read_accepted
from oncomart.progress import note
from oncomart.tables import Table
from oncomart.warehouse.invocation import Dbt
from oncomart.warehouse.outputs import carry_out_plan
from oncomart.warehouse.plan import Planner
from oncomart.warehouse.process import DbtProcess
from oncomart.warehouse.project import dbt_output, project_digest, vendor_shipped_package
from oncomart.warehouse.state import State, read_state, work_folder, write_state
from oncomart.workspace import Workspace


def prepare(workspace: Workspace, process: DbtProcess) -> None:
    """Let dbt load, and parse the project, while the caller gets ready to build."""
    process.start()
    with suppress(OncomartError):  # `build` reports it
        vendor_shipped_package(workspace.dbt_project)
        dbt = Dbt(workspace, process.invoke, "refresh")
        process.send(dbt.parse_ahead())


def build(
    workspace: Workspace,
    wanted: Collection[str] = (),
    process: DbtProcess | None = None,
    *,
    full: bool = False,
) -> dict[str, Table]:
    """`marts.<name>` for each mart, each seed, and each other model named in `wanted`.

    Unless `full`, dbt runs only if an input may have changed, and builds what depends on that.
    """
    project, process = workspace.dbt_project, process or DbtProcess()
    if not (project / "dbt_project.yml").is_file():
        raise InputError(f"{project / 'dbt_project.yml'} is missing. Restore it from a backup.")
    with workspace.writing(), closing(process):
        vendor_shipped_package(project)
        accepted, state = read_accepted(workspace), read_state(workspace)
        inputs = fingerprint(project_digest(project), accepted.model_dump_json(), sorted(wanted))
        intact = all(table.is_stored(workspace.root) for table in state.tables().values())
        if full or state.reading_outside or state.inputs != inputs or not intact:
            dbt = Dbt(workspace, process.invoke, "refresh")
            plan = Planner(workspace, dbt.nodes, accepted, State() if full else state).plan(wanted)
            carry_out_plan(workspace, dbt, plan)
            state = plan.state.model_copy(update={"inputs": inputs})
            write_state(workspace, state)
        for warning in state.warnings:
            note(f"Warning: {warning}")
        return state.tables()


def built_tables(workspace: Workspace) -> dict[str, Table]:
    """The last build's result, without building."""
    return read_state(workspace).tables()


def reset(workspace: Workspace) -> None:
    """Forget every build, and delete all that dbt wrote. Retention removes the marts' parts."""
    with workspace.writing():
        for path in [work_folder(workspace), *dbt_output(workspace.dbt_project)]:
            remove(path)
