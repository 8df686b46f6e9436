"""The table `marts._models`: each model's SQL, so that a release can judge typed values by it."""

import json
from pathlib import Path

from oncomart import database
from oncomart.files import fingerprint
from oncomart.tables import Part, Table, literal
from oncomart.warehouse.lineage import Node
from oncomart.warehouse.state import State

_ROW = {
    **dict.fromkeys(("name", "relation", "sql"), "varchar"),
    **dict.fromkeys(("reads_source", "is_seed"), "boolean"),
    "parents": ["varchar"],
    "columns": [{"name": "varchar", "type": "varchar"}],
}


def models_table(
    connection: database.Connection, root: Path, nodes: dict[str, Node], state: State
) -> Table:
    """`sql` is null for a seed, a model that reads a source, and a mart that has never had rows."""
    rows = []
    for unique_id in sorted(state.compiled.keys() | state.stored.keys()):
        node = nodes[unique_id]
        compiled, stored = state.compiled.get(unique_id), state.stored.get(unique_id)
        columns = stored.table.columns if stored else compiled.columns if compiled else ()
        parents = node.inputs(through=lambda n: not n.relation) if compiled else ()
        rows.append(
            {
                "name": node.name,
                "relation": node.relation,
                "parents": sorted(parent.name for parent in parents if parent.kind != "source"),
                "reads_source": node.reads_source,
                "is_seed": node.kind == "seed",
                "sql": compiled.sql if compiled and not node.reads_source else None,
                "columns": [{"name": name, "type": kind} for name, kind in columns],
            }
        )
    path = f"data/marts/_models-{fingerprint(rows)}.parquet"
    if not (root / path).exists():
        typed = f"from_json({literal(json.dumps(rows))}, '{json.dumps([_ROW])}')"
        database.write_parquet(connection, f"select unnest({typed}, max_depth := 2)", root / path)
    return Table(parts=(Part(path=path),))
