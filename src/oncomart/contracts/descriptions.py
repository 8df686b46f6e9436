"""A contract for people, as a table, and for other tools, in the Open Data Contract Standard."""

from itertools import groupby
from typing import Any

from oncomart import __version__
from oncomart.contracts.contract import SOURCE_NAME, Column, Contract

_LOGICAL_TYPES = {"varchar": "string", "bigint": "integer", "double": "number"}
_HEADER = ("Column", "Type", "Allowed", "Other headers", "Meaning")


def as_markdown(contract: Contract) -> str:
    rows: list[tuple[str, ...]] = [_HEADER, ("---",) * len(_HEADER)]
    # A run of columns with the same rules, such as dx1 to dx40, is one row.
    for cells, group in groupby(contract.columns.values(), key=_cells):
        first, *rest = (column.name for column in group)
        rows.append((f"`{first}` to `{rest[-1]}`" if rest else f"`{first}`", *cells))
    table = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in rows]
    about = f"{_one_line(contract.description)} Key: {', '.join(contract.key)}.".strip()
    return "\n".join([f"## {contract.name}", "", about, "", *table, ""])


def as_odcs(contract: Contract) -> dict[str, Any]:
    table = {
        "name": contract.name,
        "logicalType": "object",
        "physicalType": "table",
        "physicalName": f"{SOURCE_NAME}.{contract.name}",
        "properties": [_property(column, contract) for column in contract.columns.values()],
    }
    return {
        "apiVersion": "v3.1.0",
        "kind": "DataContract",
        "id": f"oncomart.{contract.name}",
        "name": contract.name,
        "version": f"{__version__}+{contract.rules()}",
        "status": "active",
        "description": {"purpose": _one_line(contract.description)},
        "schema": [table],
    }


def _cells(column: Column) -> tuple[str, str, str, str]:
    rules = ["**required**"] if column.required else []
    if column.min is not None and column.max is not None:
        rules.append(f"{column.min:.15g} to {column.max:.15g}")
    elif column.min is not None:
        rules.append(f"at least {column.min:.15g}")
    elif column.max is not None:
        rules.append(f"at most {column.max:.15g}")
    rules += [", ".join(column.values)] if column.values else []
    rules += [f"`{column.pattern}`"] if column.pattern else []
    rules += ["a bad value is blanked"] if column.on_invalid == "blank" else []
    kind = f"{column.data_type}, {column.unit}" if column.unit else column.data_type
    return kind, "; ".join(rules), ", ".join(column.aliases), _one_line(column.description)


def _property(column: Column, contract: Contract) -> dict[str, Any]:
    options = {"minimum": column.min, "maximum": column.max, "pattern": column.pattern}
    custom = {"unit": column.unit, "aliases": list(column.aliases), "onInvalid": column.on_invalid}
    allowed = {"validValues": list(column.values or ())}
    in_key = column.name in contract.key
    described = {
        "name": column.name,
        "businessName": column.label,
        "description": _one_line(column.description),
        "logicalType": _LOGICAL_TYPES.get(column.data_type, column.data_type),
        "physicalType": column.data_type,
        "required": column.required,
        "primaryKey": in_key,
        "primaryKeyPosition": in_key and contract.key.index(column.name) + 1,
        "classification": "restricted" if column.identifies else None,
        "logicalTypeOptions": {name: rule for name, rule in options.items() if rule is not None},
        "quality": column.values
        and [{"type": "library", "metric": "invalidValues", "arguments": allowed, "mustBe": 0}],
        "customProperties": [{"property": k, "value": v} for k, v in custom.items() if v],
    }
    return {name: value for name, value in described.items() if value}


def _one_line(text: str) -> str:
    return " ".join(text.split())
