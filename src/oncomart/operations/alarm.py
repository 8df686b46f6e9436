"""Running the `on_failure` command, even when the settings that name it have been broken."""

import subprocess
from pathlib import Path

from oncomart.errors import OncomartError
from oncomart.files import write_bytes
from oncomart.operations.runs import Run
from oncomart.settings import Settings
from oncomart.workspace import Workspace

ON_FAILURE_SECONDS = 300
_LAST_GOOD = Path("data") / "last_settings.json"


def remember_settings(workspace: Workspace) -> None:
    kept = workspace.settings.model_copy(update={"exports": ()})  # a URL may hold a password
    if last_good_settings(workspace.root) != kept:
        write_bytes(workspace.root / _LAST_GOOD, kept.model_dump_json().encode())


def last_good_settings(folder: Path) -> Settings | None:
    try:
        return Settings.model_validate_json((folder / _LAST_GOOD).read_bytes())
    except (OSError, ValueError):
        return None


def raise_alarm(workspace: Workspace, run: Run) -> None:
    if not workspace.settings.on_failure:
        return
    try:
        subprocess.run(
            workspace.settings.on_failure,
            input=run.model_dump_json().encode(),
            stdout=2,  # standard output is kept for the summary
            cwd=workspace.root,
            timeout=ON_FAILURE_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError) as error:
        run.add_problem("on_failure", OncomartError(f"The on_failure command failed: {error}"))
