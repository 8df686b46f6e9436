"""Calling dbt in this process, on a workspace's project and the shipped profile."""

from pathlib import Path
from typing import Any

from oncomart.documents import read_yaml
from oncomart.files import fingerprint
from oncomart.warehouse import failures
from oncomart.warehouse.lineage import read_lineage
from oncomart.warehouse.project import PACKAGE, VENDORED, overridden_names
from oncomart.workspace import Workspace


class Dbt:
    """Parses the project once, into `nodes`. Failures are raised without patients' values."""

    def __init__(self, workspace: Workspace, target: str, *options: str) -> None:
        project = workspace.dbt_project
        # A partial parse does not notice that a new file has taken over a shipped one's name.
        output = project / "target" / f"{target}-{fingerprint(overridden_names(project))}"
        self._target = target
        self._options = [*_options(project, target, output), *options]
        self._manifest = None
        parsed = self._invoke("parse")
        if not parsed.success:
            raise failures.parse_failure(parsed.exception)
        self._manifest = parsed.result
        variables = read_yaml(project / "dbt_project.yml").get("vars") or {}
        self.nodes = read_lineage(self._manifest, project, variables)

    def build(self, *selection: str) -> dict[str, float]:
        """Returns the seconds that each node took, by its name."""
        built = self._invoke("build", *selection)
        if not built.success:
            raise failures.run_failure(built, self.nodes, self._target)
        return {result.node.name: result.execution_time for result in built.result}

    def _invoke(self, *arguments: str) -> Any:
        from dbt.cli.main import dbtRunner

        return dbtRunner(self._manifest).invoke([*arguments, *self._options])


def _options(project: Path, target: str, output: Path) -> list[str]:
    return [
        f"--project-dir={project}",
        f"--profiles-dir={project / VENDORED}",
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
        "--no-write-json",
        "--no-send-anonymous-usage-stats",
    ]
