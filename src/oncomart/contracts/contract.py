"""What a source accepts: the `raw` tables of the dbt source YAML, as typed objects."""

from functools import cache
from pathlib import Path
from typing import Any, Literal

from oncomart import assets
from oncomart.documents import Document, read_yaml, validate
from oncomart.errors import InputError
from oncomart.workspace import Workspace

SOURCE_NAME = "raw"


class Column(Document):
    """A column's `name`, `data_type` and `description`, with the rules under `config.meta`."""

    name: str
    data_type: Literal["varchar", "integer", "bigint", "double", "boolean", "date"]
    description: str = ""
    label: str | None = None
    required: bool = False
    unit: str | None = None
    min: float | None = None
    max: float | None = None
    values: tuple[str, ...] | None = None
    synonyms: dict[str, str] = {}
    pattern: str | None = None
    aliases: tuple[str, ...] = ()
    identifies: bool = False
    outcome: bool = False
    on_invalid: Literal["quarantine", "blank"] = "quarantine"
    # Filled at intake from how another column's cell was written: `<0.1`, or a calendar date.
    qualifier_of: str | None = None
    date_flag_of: str | None = None


class Contract(Document):
    name: str
    description: str = ""
    key: tuple[str, ...] = ("record_id",)
    columns: dict[str, Column]


def load_contracts(workspace: Workspace | None = None) -> dict[str, Contract]:
    """The shipped contracts, and those that a workspace adds under `dbt_project/models`."""
    own = _read_folder(workspace.dbt_project / "models") if workspace else {}
    return {**_shipped_contracts(), **own}


def load_contract(source: str, workspace: Workspace | None = None) -> Contract:
    contracts = load_contracts(workspace)
    if source not in contracts:
        raise InputError(f"No source is named {source}. Choose from: {', '.join(contracts)}.")
    return contracts[source]


@cache
def _shipped_contracts() -> dict[str, Contract]:
    return _read_folder(assets.DBT_PROJECT / "models" / "sources")


def _read_folder(folder: Path) -> dict[str, Contract]:
    contracts = {}
    for path in sorted(folder.rglob("*.y*ml")):
        for s, source in enumerate((read_yaml(path) or {}).get("sources", [])):
            if source.get("name") != SOURCE_NAME:
                continue
            for t, table in enumerate(source.get("tables", [])):
                within: list[str | int] = ["sources", s, "tables", t]
                columns = [
                    validate(path, Column, _settings(column), [*within, "columns", c])
                    for c, column in enumerate(table.get("columns", []))
                ]
                content = {**_settings(table), "columns": {c.name: c for c in columns}}
                contract = validate(path, Contract, content, within)
                contracts[contract.name] = contract
    return contracts


def _settings(node: dict[str, Any]) -> dict[str, Any]:
    """dbt's own properties of a table or column, flattened with its `meta`."""
    own = {name: node[name] for name in ("name", "data_type", "description") if name in node}
    return {**own, **node.get("meta", {}), **node.get("config", {}).get("meta", {})}
