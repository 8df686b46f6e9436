"""dbt's parsed project, reduced to what each node's result depends on."""

from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from oncomart.contracts.contract import SOURCE_NAME
from oncomart.errors import InputError
from oncomart.files import fingerprint, sha256_of
from oncomart.warehouse.project import PACKAGE


@dataclass(frozen=True)
class Node:
    """`code`, `sources` and `own_files` cover the node and everything upstream of it."""

    unique_id: str
    kind: str  # dbt's resource type
    name: str
    file: str
    shipped: bool
    parents: tuple[str, ...]
    code: str
    sources: frozenset[str]
    own_files: frozenset[str]  # those of the analyst
    parsed: Any


def read_lineage(manifest: Any, project: Path, variables: dict[str, Any]) -> dict[str, Node]:
    """Every source, seed, model and test by its unique id, parents first."""
    parsed = {**manifest.sources, **manifest.nodes, **manifest.unit_tests}
    parents = {
        unique_id: tuple(getattr(getattr(node, "depends_on", None), "nodes", ()))
        for unique_id, node in parsed.items()
    }
    try:
        order = list(TopologicalSorter(parents).static_order())
    except CycleError as error:
        files = sorted({f"dbt_project/{parsed[i].original_file_path}" for i in error.args[1]})
        raise InputError(f"{', '.join(files)}: these models refer to each other") from None

    shipped_macros, all_macros = _macro_text(manifest)
    nodes: dict[str, Node] = {}
    for unique_id in order:
        node, upstream = parsed[unique_id], [nodes[parent] for parent in parents[unique_id]]
        kind, shipped = node.resource_type.value, node.package_name == PACKAGE
        own = node.package_name == manifest.metadata.project_name
        file = ("" if own else f"dbt_packages/{node.package_name}/") + node.original_file_path
        text = getattr(node, "raw_code", "") + (shipped_macros if shipped else all_macros)
        used = {k: v for k, v in variables.items() if k in text or isinstance(v, dict)}
        # dbt does not hash a seed of more than a megabyte.
        content = sha256_of(project / file) if kind == "seed" else text
        is_raw = kind == "source" and node.source_name == SOURCE_NAME
        nodes[unique_id] = Node(
            unique_id=unique_id,
            kind=kind,
            name=node.name,
            file=f"dbt_project/{file}",
            shipped=shipped,
            parents=parents[unique_id],
            code=fingerprint(content, used, _definition(node), sorted(n.code for n in upstream)),
            sources=frozenset([node.name] if is_raw else []).union(*(n.sources for n in upstream)),
            own_files=frozenset([] if shipped else [f"dbt_project/{file}"]).union(
                *(n.own_files for n in upstream)
            ),
            parsed=node,
        )
    return nodes


def _macro_text(manifest: Any) -> tuple[str, str]:
    """The shipped macros, and those with the analyst's. dbt's own change no result."""
    macros = [macro for _, macro in sorted(manifest.macros.items())]
    built_in = {"dbt", f"dbt_{manifest.metadata.adapter_type}"}
    return (
        "".join(macro.macro_sql for macro in macros if macro.package_name == PACKAGE),
        "".join(macro.macro_sql for macro in macros if macro.package_name not in built_in),
    )


def _definition(node: Any) -> list[Any]:
    """What a node's YAML says that can change its result; descriptions cannot."""
    columns = getattr(node, "columns", {}).values()
    return [
        node.config.to_dict(),
        [(c.name, c.data_type, c.meta, c.config.meta) for c in columns],
        [getattr(node, name, None) for name in ("meta", "test_metadata")],
        [getattr(node, name, None) for name in ("given", "expect", "overrides")],
    ]
