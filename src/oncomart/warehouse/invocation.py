"""Calling dbt in this process, on a workspace's project and profile."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from oncomart.files import fingerprint, write_bytes
from oncomart.warehouse import failures
from oncomart.warehouse.lineage import read_lineage
from oncomart.warehouse.project import PACKAGE, overridden_names, profile_for, project_digest
from oncomart.workspace import Workspace


class Dbt:
    """Parses the project once, into `nodes`. Failures are raised without patients' values."""

    def __init__(self, workspace: Workspace, target: str, *options: str) -> None:
        project = workspace.dbt_project
        # A partial parse does not notice that a new file has taken over a shipped one's name.
        output = project / "target" / f"{target}-{fingerprint(overridden_names(project))}"
        profile = profile_for(project, target)
        profiles = {PACKAGE: {"target": target, "outputs": {target: profile}}}
        write_bytes(output / "profiles.yml", yaml.safe_dump(profiles).encode())
        self._target = target
        self._options = [*_options(project, target, output), *options]
        self._parsed = None

        # Writing the manifest takes a tenth of a small build, so one is kept for each project.
        kept = output / f"manifest-{fingerprint(project_digest(project), options)}.json"
        manifest = _read_manifest(kept)
        parsed = self._invoke("parse", "--no-write-json" if manifest else "--write-json")
        if not parsed.success:
            raise failures.parse_failure(parsed.exception)
        if not manifest:
            for older in output.glob("manifest-*.json"):
                older.unlink()
            manifest = _read_manifest((output / "manifest.json").replace(kept))
        self._parsed = parsed.result
        self.nodes = read_lineage(manifest, project, profile)

    def build(self, *selection: str, stored_last: Mapping[str, Path] | None = None) -> Any:
        """Returns dbt's results, or raises the first failure."""
        built = self._invoke("build", "--no-write-json", *selection)
        if not built.success:
            raise failures.run_failure(built, self.nodes, self._target, stored_last or {})
        return built.result

    def _invoke(self, *arguments: str) -> Any:
        from dbt.cli.main import dbtRunner

        return dbtRunner(self._parsed).invoke([*arguments, *self._options])


def _read_manifest(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError):
        return {}


def _options(project: Path, target: str, output: Path) -> list[str]:
    return [
        f"--project-dir={project}",
        f"--profiles-dir={output}",
        f"--profile={PACKAGE}",
        f"--target={target}",
        f"--target-path={output}",
        f"--log-path={output}",
        # A log would keep the values in a database's errors.
        "--log-level=none",
        "--log-level-file=none",
        "--partial-parse",
        "--cache-selected-only",
        "--no-use-colors",
        "--no-send-anonymous-usage-stats",
    ]
