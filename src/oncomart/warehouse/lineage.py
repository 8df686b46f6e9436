"""dbt's `manifest.json`, reduced to what each node's result depends on.

dbt's `state:modified` would miss a changed variable and a deleted override, hence the fingerprints.
"""

import re
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from oncomart.contracts.contract import SOURCE_NAME
from oncomart.documents import read_yaml
from oncomart.errors import InputError
from oncomart.files import fingerprint, sha256_of
from oncomart.warehouse.project import PACKAGE, environment_of

_WHILE_COMPILING = re.compile(r"\b(env_var|run_query|run_started_at|statement)\b")


@dataclass(frozen=True)
class Node:
    """The fields from `code` on cover the node and everything upstream of it."""

    unique_id: str
    kind: str  # dbt's resource type
    name: str
    file: str
    shipped: bool
    parents: tuple[str, ...]
    entry: dict[str, Any]  # in the manifest
    reads_source: bool
    code: str
    upstream: frozenset[str]
    sources: frozenset[str]
    own_files: frozenset[str]  # those of the analyst
    asks_outside: bool  # through a source that is not raw, or the analyst's Jinja

    @property
    def meta(self) -> dict[str, Any]:
        return {**self.entry.get("meta", {}), **self.entry["config"].get("meta", {})}

    @property
    def is_step(self) -> bool:
        """A shipped view on the way to a mart."""
        return self.shipped and self.entry["config"].get("materialized") == "view"

    @property
    def has_own_sql(self) -> bool:
        return any(not file.endswith(".csv") for file in self.own_files)


def read_lineage(manifest: dict[str, Any], project: Path, profile: Any) -> dict[str, Node]:
    """Every source, seed, model and test by its unique id, parents first."""
    entries = {**manifest["sources"], **manifest["nodes"], **manifest["unit_tests"]}
    parents = {unique_id: tuple(manifest["parent_map"][unique_id]) for unique_id in entries}

    def file_of(entry: dict[str, Any]) -> str:
        own = entry["package_name"] == manifest["metadata"]["project_name"]
        folder = "" if own else f"dbt_packages/{entry['package_name']}/"
        return f"dbt_project/{folder}{entry['original_file_path']}"

    try:
        order = list(TopologicalSorter(parents).static_order())
    except CycleError as error:
        files = sorted({file_of(entries[unique_id]) for unique_id in error.args[1]})
        raise InputError(f"{', '.join(files)}: these models refer to each other") from None

    settings = read_yaml(project / "dbt_project.yml")
    variables = settings.get("vars") or {}
    everywhere = fingerprint(profile, settings.get("dispatch"), settings.get("on-run-start"))
    shipped_macros, own_macros, overrides = _macros(manifest)
    nodes: dict[str, Node] = {}
    for unique_id in order:
        entry, above = entries[unique_id], [nodes[parent] for parent in parents[unique_id]]
        kind, shipped, file = (
            entry["resource_type"],
            entry["package_name"] == PACKAGE,
            file_of(entry),
        )
        text = entry.get("raw_code", "") + shipped_macros
        text += own_macros if overrides or not shipped else ""
        used = {k: v for k, v in variables.items() if k in text or isinstance(v, dict)}
        # dbt does not hash a seed of more than a megabyte.
        content = sha256_of(project.parent / file) if kind == "seed" else text
        inputs = [content, used, environment_of(f"{text}{used}"), everywhere, _definition(entry)]
        is_raw = kind == "source" and entry["source_name"] == SOURCE_NAME
        own_files = map(file_of, overrides) if shipped else [file]
        nodes[unique_id] = Node(
            unique_id=unique_id,
            kind=kind,
            name=entry["name"],
            file=file,
            shipped=shipped,
            parents=parents[unique_id],
            entry=entry,
            reads_source=any(n.kind == "source" for n in above),
            code=fingerprint(inputs, sorted(n.code for n in above)),
            upstream=frozenset([unique_id]).union(*(n.upstream for n in above)),
            sources=frozenset([entry["name"]] if is_raw else []).union(*(n.sources for n in above)),
            own_files=frozenset(own_files).union(*(n.own_files for n in above)),
            asks_outside=(kind == "source" and not is_raw)
            or any(n.asks_outside for n in above)
            or bool(not shipped and _WHILE_COMPILING.search(_own_jinja(entry, manifest))),
        )
    return nodes


def _macros(manifest: dict[str, Any]) -> tuple[str, str, list[dict[str, Any]]]:
    """The text of the shipped macros and of the analyst's, and those of the analyst's that take
    the place of one that a shipped model may call."""
    macros = [macro for _, macro in sorted(manifest["macros"].items())]
    given = {PACKAGE, "dbt", f"dbt_{manifest['metadata']['adapter_type']}"}
    own = [macro for macro in macros if macro["package_name"] not in given]
    taken = {macro["name"].split("__")[-1] for macro in macros if macro["package_name"] in given}
    return (
        "".join(macro["macro_sql"] for macro in macros if macro["package_name"] == PACKAGE),
        "".join(macro["macro_sql"] for macro in own),
        [macro for macro in own if macro["name"].split("__")[-1] in taken],
    )


def _own_jinja(entry: dict[str, Any], manifest: dict[str, Any]) -> str:
    """A node's text, and that of the workspace's macros that it calls, at any depth."""
    own, called = f"macro.{manifest['metadata']['project_name']}.", [entry]
    for caller in called:
        for unique_id in caller.get("depends_on", {}).get("macros", ()):
            if unique_id.startswith(own) and manifest["macros"][unique_id] not in called:
                called.append(manifest["macros"][unique_id])
    return " ".join(each.get("raw_code") or each.get("macro_sql", "") for each in called)


def _definition(entry: dict[str, Any]) -> list[Any]:
    """What a node's YAML says that can change its result; descriptions cannot."""
    columns = [{**column, "description": ""} for column in entry.get("columns", {}).values()]
    others = ("config", "meta", "relation_name", "test_metadata", "given", "expect", "overrides")
    return [columns, *map(entry.get, others)]
