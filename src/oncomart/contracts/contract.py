"""What a source accepts: the `raw` tables of the dbt source YAML, as typed objects."""

import re
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any, Literal

from pydantic import model_validator

from oncomart import assets
from oncomart.contracts.ids import PATIENT
from oncomart.documents import Document, read_yaml, validate
from oncomart.errors import InputError
from oncomart.files import fingerprint
from oncomart.workspace import Workspace

SOURCE_NAME = "raw"
OWNER_COLUMNS = (PATIENT, "site", "hospital_id")  # whose a record is


class Column(Document):
    """A column's `name`, `data_type` and `description`, with the rules under `config.meta`."""

    name: str
    data_type: Literal["varchar", "integer", "bigint", "double", "boolean", "date"]
    description: str = ""
    label: str | None = None
    required: bool = False
    unit: str | None = None
    units: dict[str, str] = {}  # where the unit depends on the table's `compare_by` column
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
    # Keeps the unit of another column, whose values are stored as they are written.
    unit_of: str | None = None
    # A diagnosis code: its leading zeros matter, and dashes that pad it (`185--`) do not.
    code: bool = False
    # For batch checks: where a batch's median should lie, what a true outcome goes with,
    # and whether the column is rightly empty while a patient is pending.
    typical: tuple[float, float] | None = None
    rises_with: tuple[str, ...] = ()
    known_later: bool = False

    @property
    def is_number(self) -> bool:
        return self.data_type in ("integer", "bigint", "double")

    @property
    def is_id(self) -> bool:
        """Whether its cells are spelt by `ids.spell_id`."""
        named = self.identifies or self.name in (PATIENT, "record_id")
        return named and self.data_type == "varchar" and not self.code

    @property
    def is_age(self) -> bool:
        return self.unit == "years" or (not self.unit and "age" in self.name.split("_"))

    @property
    def own_units(self) -> tuple[str, ...]:
        return tuple(self.units.values() or (self.unit.split(" or ") if self.unit else ()))

    @property
    def derived_from(self) -> str | None:
        return self.qualifier_of or self.date_flag_of

    @model_validator(mode="after")
    def _rules_fit_type(self) -> "Column":
        if not re.fullmatch("[a-z][a-z0-9_]*", self.name):
            raise ValueError("a column's name is in lower case, with letters, digits and _")
        if not self.is_number and (self.min, self.max, self.typical) != (None, None, None):
            raise ValueError("min, max and typical are for numbers")
        if self.data_type != "varchar" and (self.values or self.pattern):
            raise ValueError("values and pattern are for varchar columns")
        if self.required and self.on_invalid == "blank":
            raise ValueError("a required column cannot be blanked")
        allowed = ("true", "false") if self.data_type == "boolean" else self.values
        if allowed and not set(self.synonyms.values()) <= set(allowed):
            raise ValueError(f"each synonym must stand for one of: {', '.join(allowed)}")
        try:
            re.compile(self.pattern or "")
        except re.error as error:
            raise ValueError(f"pattern is not a regular expression: {error}") from None
        return self


class Contract(Document):
    name: str
    description: str = ""
    key: tuple[str, ...] = ("record_id",)
    columns: dict[str, Column]
    # The source whose records these rows detail, and whose key they carry.
    belongs_to: str | None = None
    # Further sources whose records these rows name by key. Each such join is counted.
    joins: tuple[str, ...] = ()
    # A column whose values have different scales, so that batch checks compare like with like.
    compare_by: str | None = None
    # Of a file's rows with one key whose optional columns are empty, the highest in this stands.
    keep_highest: str | None = None

    @model_validator(mode="after")
    def _names_exist(self) -> "Contract":
        if not re.fullmatch("[a-z][a-z0-9_]*", self.name):
            raise ValueError("a source's name is in lower case, with letters, digits and _")
        named = [*self.key, self.compare_by, self.keep_highest]
        for column in self.columns.values():
            named += [column.derived_from, column.unit_of, *column.rises_with]
            day = self.columns.get(column.date_flag_of or "")
            if day and (day.data_type, column.data_type) != ("double", "boolean"):
                raise ValueError(f"{column.name} must be a boolean, and {day.name} a double")
            if column.units and not (column.unit and self.compare_by):
                raise ValueError(f"{column.name} has `units`, so it needs `unit` and `compare_by`")
        for name in named:
            if name and name not in self.columns:
                raise ValueError(f"`{name}` is named as a key or in a rule, but is not a column")
        if not any(self.columns[name].required for name in self.key):
            raise ValueError("at least one column of the key must be `required: true`")
        return self

    @property
    def parents(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, (self.belongs_to, *self.joins))))

    def only_amends(self, present: Collection[str], filled: Collection[str]) -> bool:
        """Whether a file gives records their outcomes, and says too little to make any."""
        describing = {
            name
            for name, c in self.columns.items()
            if name not in (*self.key, *OWNER_COLUMNS)
            and not (c.outcome or c.known_later or c.identifies or c.derived_from)
        }
        has_outcome = any(c.outcome and name in present for name, c in self.columns.items())
        return has_outcome and bool(describing) and describing.isdisjoint(filled)

    def lacking(self, present: Collection[str]) -> list[str]:
        return [name for name, c in self.columns.items() if c.required and name not in present]

    def rules(self) -> str:
        """A fingerprint of what decides how a file loads; wording and batch checks do not."""
        wording = {"description", "label", "typical", "rises_with", "known_later"}
        return fingerprint(
            [c.model_dump(exclude=wording, exclude_defaults=True) for c in self.columns.values()]
        )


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
        for s, source in enumerate(_items(path, read_yaml(path) or {}, "sources")):
            if source.get("name") != SOURCE_NAME:
                continue
            for t, table in enumerate(_items(path, source, "tables")):
                within: list[str | int] = ["sources", s, "tables", t]
                columns = [
                    validate(path, Column, _settings(column), [*within, "columns", c])
                    for c, column in enumerate(_items(path, table, "columns"))
                ]
                content = {**_settings(table), "columns": {c.name: c for c in columns}}
                contract = validate(path, Contract, content, within)
                contracts[contract.name] = contract
    return contracts


def _items(path: Path, node: Any, name: str) -> list[dict[str, Any]]:
    items = (node.get(name) or []) if isinstance(node, dict) else None
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise InputError(f"{path}: `{name}` must be a list whose items begin with `- name:`")
    return items


def _settings(node: dict[str, Any]) -> dict[str, Any]:
    """dbt's own properties of a table or column, flattened with its `meta`."""
    own = {name: node[name] for name in ("name", "data_type", "description") if name in node}
    return {**own, **(node.get("meta") or {}), **((node.get("config") or {}).get("meta") or {})}
