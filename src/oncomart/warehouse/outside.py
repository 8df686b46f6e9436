"""Telling whether a model reads something that can change without a batch or an edit."""

import json
import re
from typing import Any

from oncomart.database import Connection
from oncomart.tables import literal
from oncomart.warehouse.lineage import Node

_CLOCK = re.compile(r"\b(current_(date|timestamp)\b|(now|today)\s*\()", re.IGNORECASE)
_MAKE_THEIR_OWN_ROWS = {"range", "generate_series", "unnest"}


def reads_outside(connection: Connection, node: Node, sql: str) -> bool:
    """Such as an attached database, a file or the clock. SQL that cannot be parsed may."""
    if node.shipped:
        return False
    foreign = any(n.asks_outside or (n.kind == "source" and not n.sources) for n in node.upstream)
    if foreign or _CLOCK.search(sql):
        return True

    parts: list[dict[str, Any]] = []

    def collect(part: dict[str, Any]) -> dict[str, Any]:
        parts.append(part)
        return part

    [(tree,)] = connection.execute(f"select json_serialize_sql({literal(sql)})").fetchall()
    if json.loads(tree, object_hook=collect)["error"]:
        return True
    named = {
        entry["key"].lower()
        for part in parts
        if "cte_map" in part
        for entry in part["cte_map"]["map"]
    }
    tables = [part for part in parts if part.get("type") == "BASE_TABLE"]
    calls = {
        part["function"]["function_name"] for part in parts if part.get("type") == "TABLE_FUNCTION"
    }
    return not calls <= _MAKE_THEIR_OWN_ROWS or any(
        table["catalog_name"] != node.entry["database"]
        and (table["schema_name"] or table["table_name"].lower() not in named)
        for table in tables
    )
