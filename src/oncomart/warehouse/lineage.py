"""dbt's `manifest.json`, reduced to what each node's result depends on.

dbt's `state:modified` would miss a changed variable and a deleted override, hence the fingerprints.
"""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from oncomart.contracts.contract import SOURCE_NAME
from oncomart.documents import read_yaml
from oncomart.errors import InputError
from oncomart.files import fingerprint, sha256_of
from oncomart.warehouse.project import PACKAGE, environment_of

_WHILE_COMPILING = re.compile(r"\b(env_var|run_query|run_started_at|statement)\b")


@dataclass(eq=False, repr=False)
class Node:
    unique_id: str
    kind: str  # dbt's resource type
    name: str
    file: str
    shipped: bool
    parents: list["Node"]
    entry: dict[str, Any]  # in the manifest
    asks_outside: bool  # the analyst's Jinja reads the environment, the clock or a query
    # These two cover the node and everything upstream of it.
    code: str
    own_files: frozenset[str]  # those of the analyst

    @cached_property
    def upstream(self) -> set["Node"]:
        return {self}.union(*(parent.upstream for parent in self.parents))

    @cached_property
    def sources(self) -> set[str]:
        """The raw ones upstream."""
        return {n.name for n in self.upstream if n.entry.get("source_name") == SOURCE_NAME}

    @property
    def meta(self) -> dict[str, Any]:
        return dict(self.entry["meta"])

    @property
    def relation(self) -> str:
        """Empty for an ephemeral model, which dbt writes into its children."""
        return self.entry.get("relation_name") or ""

    @property
    def reads_source(self) -> bool:
        return any(parent.kind == "source" for parent in self.parents)

    @property
    def is_step(self) -> bool:
        """A shipped view on the way to a mart."""
        return self.shipped and self.entry["config"].get("materialized") == "view"

    @property
    def has_own_sql(self) -> bool:
        return any(not file.endswith(".csv") for file in self.own_files)

    def inputs(self, through: Callable[["Node"], bool]) -> list["Node"]:
        """Its parents, with their own inputs in place of those that it reads `through`."""
        found = (parent.inputs(through) if through(parent) else [parent] for parent in self.parents)
        return sorted(set().union(*found), key=lambda node: node.unique_id)


def read_lineage(manifest: dict[str, Any], project: Path, profile: Any) -> dict[str, Node]:
    """Every source, seed, model and test by its unique id, parents first."""
    entries = {**manifest["sources"], **manifest["nodes"], **manifest["unit_tests"]}
    parents = {unique_id: manifest["parent_map"][unique_id] for unique_id in entries}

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

    def digest(jinja: str) -> str:
        used = {k: v for k, v in variables.items() if k in jinja or isinstance(v, dict)}
        return fingerprint(jinja, used, environment_of(f"{jinja}{used}"))

    shipped_macros, own_macros, overrides = _macros(manifest)
    # What every shipped node may depend on, and what every one of the analyst's may.
    for_own = fingerprint(everywhere, digest(shipped_macros + own_macros))
    for_shipped = for_own if overrides else fingerprint(everywhere, digest(shipped_macros))
    nodes: dict[str, Node] = {}
    for unique_id in order:
        entry, above = entries[unique_id], [nodes[parent] for parent in parents[unique_id]]
        kind, file = entry["resource_type"], file_of(entry)
        shipped = entry["package_name"] == PACKAGE
        # dbt does not hash a seed of more than a megabyte.
        text = sha256_of(project.parent / file) if kind == "seed" else entry.get("raw_code", "")
        inputs = [digest(text), _definition(entry), for_shipped if shipped else for_own]
        own_files = frozenset(map(file_of, overrides) if shipped else [file])
        nodes[unique_id] = Node(
            unique_id=unique_id,
            kind=kind,
            name=entry["name"],
            file=file,
            shipped=shipped,
            parents=above,
            entry=entry,
            asks_outside=not shipped and _asks_outside(entry, manifest),
            code=fingerprint(inputs, sorted(parent.code for parent in above)),
            own_files=own_files.union(*(parent.own_files for parent in above)),
        )
    return nodes


def records_only(nodes: Collection[Node]) -> list[str]:
    """The sources whose raw rows no SQL of the analyst's sees, but through `current_records`."""
    names = {name for node in nodes for name in node.sources}
    for node in nodes:
        text = node.entry.get("raw_code", "")
        macros = node.entry.get("depends_on", {}).get("macros")
        if not node.shipped and re.search(r"\braw\b", text):
            names = {name for name in names if name not in text}
        if node.has_own_sql and (node.shipped or macros != [f"macro.{PACKAGE}.current_records"]):
            names -= {parent.name for parent in node.parents if parent.kind == "source"}
    return sorted(names)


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


def _asks_outside(entry: dict[str, Any], manifest: dict[str, Any]) -> bool:
    """In the node's text, or that of the workspace's macros that it calls, at any depth."""
    own, called = f"macro.{manifest['metadata']['project_name']}.", [entry]
    for caller in called:
        for unique_id in caller.get("depends_on", {}).get("macros", ()):
            if unique_id.startswith(own) and manifest["macros"][unique_id] not in called:
                called.append(manifest["macros"][unique_id])
    texts = (each.get("raw_code") or each.get("macro_sql", "") for each in called)
    return any(map(_WHILE_COMPILING.search, texts))


def _definition(entry: dict[str, Any]) -> list[Any]:
    """What a node's YAML says that can change its result; descriptions cannot."""
    columns = [{**column, "description": ""} for column in entry.get("columns", {}).values()]
    others = ("config", "meta", "relation_name", "test_metadata", "given", "expect", "overrides")
    return [columns, *map(entry.get, others)]
