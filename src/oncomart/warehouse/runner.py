"""The subprocess that runs dbt: one line of JSON in, one out. `DbtProcess` is its only caller."""

import gc
import json
import os
import shutil
import sys
import threading
from pathlib import Path
from queue import SimpleQueue
from typing import Any, BinaryIO

from oncomart import database
from oncomart.errors import OncomartError, describe
from oncomart.files import write_json
from oncomart.intake.records.accepted import last_accepted
from oncomart.tables import Part, Table, literal, read_parquet
from oncomart.warehouse.compiled import models_table
from oncomart.warehouse.invocation import Dbt
from oncomart.warehouse.lineage import Node
from oncomart.warehouse.outside import reads_outside
from oncomart.warehouse.plan import Plan, Planner
from oncomart.warehouse.state import Compiled, State, read_state, work_folder
from oncomart.workspace import Workspace

Requests = SimpleQueue[tuple[list[str], bool]]
_SENTENCE = "message || coalesce(format(': {:,}', records), '') || '.'"


def run_dbt(workspace: Workspace, requests: Requests) -> State:
    """Parse the project, wait for the models wanted, and build what is out of date."""
    dbt = Dbt(workspace, "refresh")
    wanted, full = requests.get()
    before = State() if full else read_state(workspace)
    plan = Planner(workspace, dbt.nodes, last_accepted(workspace), before).plan(wanted)
    state = plan.state
    state.compiled = {i: compiled for i, compiled in before.compiled.items() if i in dbt.nodes}
    try:
        results = _run(dbt, workspace, plan) if plan.selected else []
        with database.connect(workspace) as connection:
            for result in results:
                _note_result(connection, workspace, dbt.nodes, state, result)
            for unique_id in plan.new_parts:
                _settle_node(connection, workspace.root, dbt.nodes[unique_id], plan)
            state.models = models_table(connection, workspace.root, dbt.nodes, state)
            if warnings := state.tables().get("marts.data_warnings"):
                found = connection.sql(
                    f"select {_SENTENCE} from ({warnings.select(workspace.root)})"
                )
                state.warnings = sorted(warning for (warning,) in found.fetchall())
    except BaseException:
        _discard_outputs(workspace, plan)
        raise
    finally:
        shutil.rmtree(_scratch(workspace), ignore_errors=True)
    return state


def _scratch(workspace: Workspace) -> Path:
    return work_folder(workspace) / "run"


def _run(dbt: Dbt, workspace: Workspace, plan: Plan) -> Any:
    plan_file, end = _scratch(workspace) / "plan.json", list(plan.end.values())
    for node in plan.selected.values():
        if node.kind == "model" and node.reads_source and node.entry["relation_name"]:
            shape = literal(_scratch(workspace) / f"{node.unique_id}.parquet")
            end.append(f"copy (from {node.entry['relation_name']} limit 0) to {shape};")
    write_json(plan_file, {"start": [*plan.start.values()], "marts": plan.marts, "end": end})
    os.environ["ONCOMART_DBT_PLAN"] = plan_file.relative_to(workspace.data).as_posix()
    selection = ["--indirect-selection=empty", "--select", *map(_selector, plan.selected.values())]
    files = {i: workspace.root / plan.state.stored[i].table.parts[0].path for i in plan.end}
    return dbt.build(*selection, stored_last=files)


def _note_result(
    connection: database.Connection,
    workspace: Workspace,
    nodes: dict[str, Node],
    state: State,
    result: Any,
) -> None:
    node = nodes[result.node.unique_id]
    state.seconds[node.name] = result.execution_time
    if (
        node.kind in ("model", "test")
        and not node.shipped
        and reads_outside(connection, node, nodes, result.node.compiled_code)
    ):
        state.reading_outside.append(node.unique_id)
    if node.kind == "model":
        shape = _scratch(workspace) / f"{node.unique_id}.parquet"
        columns = (
            database.columns_of(connection, f"from {read_parquet([shape])}")
            if shape.exists()
            else {}
        )
        state.compiled[node.unique_id] = Compiled(
            sql=result.node.compiled_code, columns=[*columns.items()]
        )


def _settle_node(connection: database.Connection, root: Path, node: Node, plan: Plan) -> None:
    stored = plan.state.stored[node.unique_id]
    if where := stored.table.where:
        stored.table = plan.state.stored[node.parents[0]].table.model_copy(update={"where": where})
        return
    stored.table = _settle(connection, root, stored.table, plan.new_parts[node.unique_id])
    earlier = plan.perhaps_unchanged.get(node.unique_id)
    if (
        earlier
        and earlier.columns == stored.table.columns
        and _same_rows(connection, earlier.select(root), stored.table.select(root))
    ):
        stored.table = earlier


def _selector(node: Node) -> str:
    # A selector is split at spaces and commas, which a folder's name may hold.
    name = ".".join(node.entry["fqn"]).translate(str.maketrans(" ,", "??"))
    return f"fqn:{name},resource_type:{node.kind}"


def _settle(connection: database.Connection, root: Path, table: Table, new_parts: int) -> Table:
    """Make a table's new files durable, drop those that say nothing, and record its columns."""
    columns = database.columns_of(connection, table.select(root))

    def has_rows(path: str) -> bool:
        with (root / path).open("rb+") as written:
            os.fsync(written.fileno())
        rows = Table(parts=(Part(path=path),)).select(root)
        return bool(connection.execute(f"{rows} limit 1").fetchall())

    parts = list(table.parts[:-new_parts])
    for part in table.parts[-new_parts:]:
        replaces = part.replaces if part.replaces and has_rows(part.replaces) else None
        if has_rows(part.path) or replaces:
            parts.append(Part(path=part.path, replaces=replaces))
    settled = Table(parts=tuple(parts), key=table.key, columns=tuple(columns.items()))
    for path in set(table.files()) - set(settled.files()):
        (root / path).unlink()
    return settled


def _same_rows(connection: database.Connection, *queries: str) -> bool:
    sums = (f"(select sum(hash(each_row)) from ({query}) as each_row)" for query in queries)
    return connection.execute(f"select {' is not distinct from '.join(sums)}").fetchall() == [
        (True,)
    ]


def _discard_outputs(workspace: Workspace, plan: Plan) -> None:
    """A failed build's files would otherwise keep a full disk full."""
    listed = {path for table in read_state(workspace).tables().values() for path in table.files()}
    for table in plan.state.tables().values():
        for path in set(table.files()) - listed:
            (workspace.root / path).unlink(missing_ok=True)


def _listen(pipe: BinaryIO, requests: Requests) -> None:
    """The pipe closes when oncomart dies, however it dies. An orphan must not go on writing."""
    for line in pipe:
        requests.put(json.loads(line))
    os._exit(1)


def main() -> None:
    # The pipes move off the standard streams, which an analyst's model may use.
    pipe, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w", encoding="utf-8")
    for stream in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    requests = Requests()
    threading.Thread(target=_listen, args=(pipe, requests), daemon=True).start()
    # dbt makes millions of long-lived objects, and collecting among them only costs time.
    gc.disable()
    answer: dict[str, Any]
    try:
        state = run_dbt(Workspace.open(Path(sys.argv[1])), requests)
        answer = {"state": state.model_dump()}
    except OncomartError as error:
        answer = {"error": str(error), "exit_code": error.exit_code}
    except Exception as error:
        answer = {"error": f"dbt could not finish: {describe(error)}", "exit_code": 1}
    print(json.dumps(answer), file=answers, flush=True)
    os._exit(0)


if __name__ == "__main__":
    main()
