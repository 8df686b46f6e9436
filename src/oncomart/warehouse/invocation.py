"""dbt's commands on a workspace's project and profile."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from oncomart.errors import DamagedFileError
from oncomart.files import fingerprint, read_json, write_bytes
from oncomart.warehouse import failures
from oncomart.warehouse.lineage import Node, read_lineage
from oncomart.warehouse.project import PACKAGE, overridden_names, profile_for, project_digest
from oncomart.workspace import Workspace

Invoke = Callable[[dict[str, Any]], dict[str, Any]]  # a `Runner`'s


class Dbt:
    """Failures are raised without patients' values."""

    def __init__(self, workspace: Workspace, invoke: Invoke, target: str, *options: str) -> None:
        self._workspace, self._invoke = workspace, invoke
        self._command = "dbt build --target spark" if target == "spark" else "dbt build"
        project = workspace.dbt_project
        # A partial parse does not notice that a new file has taken over a shipped one's name.
        self._output = project / "target" / f"{target}-{fingerprint(overridden_names(project))}"
        self._profile = profile_for(project, target)
        profiles = {PACKAGE: {"target": target, "outputs": {target: self._profile}}}
        write_bytes(self._output / "profiles.yml", yaml.safe_dump(profiles).encode())
        self._digest = fingerprint(project_digest(project), options)
        # With the manifest of an unchanged project at hand, `build` is dbt's only command.
        self._manifest = self._output / f"manifest-{self._digest}.json"
        self._options = [
            f"--project-dir={project}",
            f"--profiles-dir={self._output}",
            f"--profile={PACKAGE}",
            f"--target={target}",
            f"--target-path={self._output}",
            f"--log-path={self._output}",
            # A log would keep the values in a database's errors.
            "--log-level=none",
            "--log-level-file=none",
            "--partial-parse",
            "--cache-selected-only",
            "--no-use-colors",
            "--no-send-anonymous-usage-stats",
            *options,
        ]

    def _request(self, *arguments: str, **environment: str) -> dict[str, Any]:
        limit = f"{self._workspace.settings.memory_limit_mb}MB"
        return {
            "arguments": [*arguments, *self._options],
            "environment": {"ONCOMART_DBT_MEMORY_LIMIT": limit, **environment},
            "folder": str(self._workspace.dbt_project),
            "digest": self._digest,
            "group": bool(self._workspace.settings.group),
        }

    def parse_ahead(self) -> dict[str, Any]:
        writing = "--no-write-json" if self._manifest.exists() else "--write-json"
        return self._request("parse", writing) | {"ahead": True}

    @cached_property
    def nodes(self) -> dict[str, Node]:
        manifest = None
        with suppress(DamagedFileError):
            manifest = read_json(self._manifest)
        return read_lineage(manifest or self._parse(), self._workspace.dbt_project, self._profile)

    def build(
        self, *selection: str, stored_last: Mapping[str, Path] | None = None, **environment: str
    ) -> list[dict[str, Any]]:
        """Returns dbt's results, or raises the first failure: the others usually follow from it.
        A view fails only when the last hook copies it to its file in `stored_last`."""
        nodes = self.nodes
        built = self._invoke(self._request("build", "--no-write-json", *selection, **environment))
        if built["exception"] is not None:
            self._parse()  # which names a fault of the project, if it is one
            raise failures.early_stop(built["exception"], self._command)
        for result in built["results"]:
            if result["status"] in ("error", "fail"):
                node = nodes[result["unique_id"]]
                if node.shipped and "on-run-end" in node.name and stored_last:
                    unwritten = (nodes[i] for i, file in stored_last.items() if not file.exists())
                    node = next(unwritten, node)
                raise failures.node_failure(result, node, self._command)
        return list(built["results"])

    def _parse(self) -> Any:
        exception = self._invoke(self._request("parse", "--write-json"))["exception"]
        if exception is not None:
            raise failures.parse_failure(exception)
        for older in self._output.glob("manifest-*.json"):
            older.unlink()
        return read_json((self._output / "manifest.json").replace(self._manifest))
