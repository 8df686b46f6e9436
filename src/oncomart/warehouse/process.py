"""Starting and stopping the subprocess that runs dbt."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Collection
from contextlib import suppress

from oncomart.errors import InputError, OncomartError
from oncomart.warehouse.project import project_digest, vendor_shipped_package
from oncomart.warehouse.state import State, work_folder
from oncomart.workspace import Workspace


class DbtProcess:
    """dbt takes seconds to load and parse, which `start` lets it spend while files are loaded."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._process: subprocess.Popen[bytes] | None = None
        self._parsed = ""

    def start(self) -> None:
        """Does nothing if it is running on the project as that now stands."""
        workspace = self._workspace
        vendor_shipped_package(workspace.dbt_project)
        digest = project_digest(workspace.dbt_project)
        if self._process and digest == self._parsed:
            return
        self.close()
        (workspace.data / "marts").mkdir(exist_ok=True)
        work_folder(workspace).mkdir(exist_ok=True)
        # dbt's own variables, such as DBT_EMPTY, would change what a refresh builds.
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("DBT_") or name.startswith("DBT_ENV_")
        }
        environment["ONCOMART_DBT_MEMORY_LIMIT"] = f"{workspace.settings.memory_limit_mb}MB"
        self._parsed = digest
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "oncomart.warehouse.runner", workspace.root],
            bufsize=0,
            cwd=workspace.dbt_project,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def build(self, wanted: Collection[str], full: bool) -> State:
        self.start()
        process = self._process
        assert process and process.stdin and process.stdout
        # The runner stops when its input closes, so that stays open until it has answered.
        with suppress(BrokenPipeError):  # it has answered already, with a fault in the project
            process.stdin.write(json.dumps([sorted(wanted), full]).encode() + b"\n")
        line = process.stdout.read()
        if not line.endswith(b"\n"):
            raise OncomartError(
                f"dbt stopped early, with status {process.wait()}. Run the command again, or "
                "`dbt build` in dbt_project/ to see why."
            )
        answer = json.loads(line)
        if "error" in answer:
            is_input = answer["exit_code"] == InputError.exit_code
            raise (InputError if is_input else OncomartError)(answer["error"])
        return State.model_validate(answer["state"])

    def close(self) -> None:
        if process := self._process:
            with process:
                process.kill()
            self._process = None
            shutil.rmtree(work_folder(self._workspace) / "spill", ignore_errors=True)
