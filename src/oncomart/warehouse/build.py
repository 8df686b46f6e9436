"""Bringing the marts up to date with the accepted batches and the dbt project."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Collection

from oncomart.errors import InputError, OncomartError
from oncomart.files import fingerprint
from oncomart.tables import Table
from oncomart.warehouse.project import dbt_output, project_digest, vendor_shipped_package
from oncomart.warehouse.state import (
    State,
    accepted_batches,
    is_intact,
    read_state,
    work_folder,
    write_state,
)
from oncomart.workspace import Workspace


def build(workspace: Workspace, wanted: Collection[str] = ()) -> dict[str, Table]:
    """`marts.<name>` for each mart, each seed, and each other model named in `wanted`.

    dbt starts only if a batch or the project changed, and builds only what depends on that.
    """
    project = workspace.dbt_project
    if not (project / "dbt_project.yml").is_file():
        raise InputError(f"{project / 'dbt_project.yml'} is missing. Restore it from a backup.")
    with workspace.writing():
        vendor_shipped_package(project)
        sources = [project_digest(project), *(b.digest for b in accepted_batches(workspace))]

        def inputs(state: State) -> str:
            return fingerprint(sources, sorted(set(wanted) & set(state.optional_models)))

        state = read_state(workspace)
        intact = all(is_intact(workspace, table) for table in state.tables().values())
        if state.inputs != inputs(state) or not intact:
            state = _run_dbt(workspace, wanted)
            state.inputs = inputs(state)
            write_state(workspace, state)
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


def _run_dbt(workspace: Workspace, wanted: Collection[str]) -> State:
    (workspace.data / "marts").mkdir(exist_ok=True)
    work_folder(workspace).mkdir(exist_ok=True)
    # dbt's own variables, such as DBT_EMPTY, would change what a refresh builds.
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("DBT_") or name.startswith("DBT_ENV_")
    }
    environment["ONCOMART_DBT_MEMORY_LIMIT"] = f"{workspace.settings.memory_limit_mb}MB"
    request = {"workspace": str(workspace.root), "wanted": sorted(wanted)}
    try:
        with subprocess.Popen(
            [sys.executable, "-P", "-m", "oncomart.warehouse.runner"],
            cwd=workspace.dbt_project,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as process:
            assert process.stdin and process.stdout
            # The runner stops when its input closes, so that stays open until it has answered.
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
            line = process.stdout.readline()
    finally:
        shutil.rmtree(work_folder(workspace) / "spill", ignore_errors=True)

    if not line.endswith(b"\n"):
        raise OncomartError(
            f"dbt stopped early, with status {process.returncode}. Run the command again, or "
            "`dbt build` in dbt_project/ to see why."
        )
    answer = json.loads(line)
    if "error" in answer:
        is_input = answer["exit_code"] == InputError.exit_code
        raise (InputError if is_input else OncomartError)(answer["error"])
    return State.model_validate(answer["state"])
