"""Running a plan through dbt, and recording what that wrote."""

import os
from pathlib import Path
from typing import Any

from oncomart import database
from oncomart.database import Connection
from oncomart.files import remove, write_json
from oncomart.tables import Part, Table, literal, read_parquet
from oncomart.warehouse.compiled import models_table
from oncomart.warehouse.invocation import Dbt
from oncomart.warehouse.lineage import Node, records_only
from oncomart.warehouse.outside import reads_outside
from oncomart.warehouse.plan import Plan
from oncomart.warehouse.state import Compiled, read_state, work_folder
from oncomart.workspace import Workspace

_SENTENCE = "message || coalesce(format(': {:,}', records), '') || '.'"


def carry_out_plan(workspace: Workspace, dbt: Dbt, plan: Plan) -> None:
    """Completes `plan.state`. A failure leaves none of its files, which could keep a disk full."""
    root, state, scratch = workspace.root, plan.state, work_folder(workspace) / "run"
    (workspace.data / "marts").mkdir(exist_ok=True)
    try:
        results = _run(workspace, dbt, plan, scratch) if plan.selected else []
        with database.connect(workspace) as connection:
            for result in results:
                node, sql = dbt.nodes[result["unique_id"]], result["compiled_code"]
                state.seconds[node.name] = result["execution_time"]
                if node.kind in ("model", "test") and reads_outside(connection, node, sql):
                    state.reading_outside.append(node.unique_id)
                if node.kind == "model":
                    shape = scratch / f"{node.unique_id}.parquet"
                    columns = _columns(connection, shape) if shape.exists() else []
                    state.compiled[node.unique_id] = Compiled(sql=sql, columns=columns)
            for unique_id in plan.written:
                state.stored[unique_id].table = _settle(
                    connection, root, dbt.nodes[unique_id], plan
                )
            state.models = models_table(connection, root, dbt.nodes, state)
            if warnings := state.tables().get("marts.data_warnings"):
                found = connection.sql(f"select {_SENTENCE} from ({warnings.select(root)})")
                state.warnings = sorted(warning for (warning,) in found.fetchall())
    except BaseException:
        for path in state.files() - read_state(workspace).files():
            remove(root / path)
        raise
    finally:
        remove(scratch)
        remove(work_folder(workspace) / "spill")


def _run(workspace: Workspace, dbt: Dbt, plan: Plan, scratch: Path) -> list[dict[str, Any]]:
    plan_file, end = scratch / "plan.json", list(plan.end.values())
    for node in plan.selected.values():
        if node.kind == "model" and node.reads_source and node.relation:
            shape = literal(scratch / f"{node.unique_id}.parquet")
            end.append(f"copy (from {node.relation} limit 0) to {shape};")
    steps = {"start": [*plan.start.values()], "marts": plan.marts, "end": end}
    write_json(plan_file, steps | {"records_only": records_only(dbt.nodes.values())})
    return dbt.build(
        "--indirect-selection=empty",
        "--select",
        *map(_selector, plan.selected.values()),
        stored_last={i: workspace.root / plan.written[i][0] for i in plan.end},
        ONCOMART_DBT_PLAN=plan_file.relative_to(workspace.data).as_posix(),
    )


def _selector(node: Node) -> str:
    # A selector is split at spaces and commas, which a folder's name may hold.
    name = ".".join(node.entry["fqn"]).translate(str.maketrans(" ,", "??"))
    return f"fqn:{name},resource_type:{node.kind}"


def _columns(connection: Connection, file: Path) -> list[tuple[str, str]]:
    return list(database.columns_of(connection, f"from {read_parquet([file])}").items())


def _settle(connection: Connection, root: Path, node: Node, plan: Plan) -> Table:
    """Make a table's new files durable, drop those that say nothing, and record its columns."""
    table = plan.state.stored[node.unique_id].table
    if table.where:
        return plan.state.stored[node.parents[0].unique_id].table.model_copy(
            update={"where": table.where}
        )

    empty = set()
    for path in plan.written[node.unique_id]:
        with (root / path).open("rb+") as written:
            os.fsync(written.fileno())
        if not connection.execute(f"from {read_parquet([root / path])} limit 1").fetchall():
            empty.add(path)
    parts = [Part(path=part.path) if part.replaces in empty else part for part in table.parts]
    settled = Table(
        parts=tuple(part for part in parts if part.replaces or part.path not in empty),
        key=table.key,
        columns=tuple(database.columns_of(connection, table.select(root)).items()),
    )
    for path in set(table.files()) - set(settled.files()):
        (root / path).unlink()

    def summary(table: Table) -> object:
        rows = connection.sql(f"select sum(hash(each_row)) from ({table.select(root)}) as each_row")
        return table.columns, rows.fetchall()

    earlier = plan.perhaps_unchanged.get(node.unique_id)
    return earlier if earlier and summary(earlier) == summary(settled) else settled
