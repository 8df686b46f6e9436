"""Bringing the marts up to date with the accepted batches and the dbt project."""

import shutil
from collections.abc import Collection
from contextlib import closing

from oncomart.errors import InputError
from oncomart.files import fingerprint
from oncomart.intake.records.accepted import read_accepted
from oncomart.progress import note
from oncomart.tables import Table
from oncomart.warehouse.process import DbtProcess
from oncomart.warehouse.project import dbt_output, project_digest, vendor_shipped_package
from oncomart.warehouse.state import State, is_intact, read_state, work_folder, write_state
from oncomart.workspace import Workspace


def build(
    workspace: Workspace,
    wanted: Collection[str] = (),
    dbt: DbtProcess | None = None,
    *,
    full: bool = False,
) -> dict[str, Table]:
    """`marts.<name>` for each mart, each seed, and each other model named in `wanted`.

    Unless `full`, dbt starts only if an input may have changed, and builds what depends on that.
    The caller may pass one that it has already started.
    """
    project = workspace.dbt_project
    if not (project / "dbt_project.yml").is_file():
        raise InputError(f"{project / 'dbt_project.yml'} is missing. Restore it from a backup.")
    with workspace.writing():
        vendor_shipped_package(project)
        sources = [project_digest(project), read_accepted(workspace).model_dump_json()]

        def inputs(state: State) -> str:
            return fingerprint(sources, sorted(set(wanted) & set(state.optional_models)))

        state = read_state(workspace)
        intact = all(is_intact(workspace, table) for table in state.tables().values())
        if full or state.reading_outside or state.inputs != inputs(state) or not intact:
            with closing(dbt or DbtProcess(workspace)) as process:
                state = process.build(wanted, full)
            state.inputs = inputs(state)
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
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)
