"""The subprocess that runs dbt: one line of JSON in, one out. `DbtProcess` is its only caller."""

import gc
import json
import os
import sys
import threading
from pathlib import Path
from queue import SimpleQueue
from typing import Any, BinaryIO

from oncomart import database
from oncomart.errors import OncomartError, describe
from oncomart.files import write_json
from oncomart.intake.records.accepted import last_accepted
from oncomart.tables import Part, Table
from oncomart.warehouse.invocation import Dbt
from oncomart.warehouse.lineage import Node
from oncomart.warehouse.outside import reads_outside
from oncomart.warehouse.plan import Plan, Planner
from oncomart.warehouse.state import State, read_state, work_folder
from oncomart.workspace import Workspace

Requests = SimpleQueue[tuple[list[str], bool]]


def run_dbt(workspace: Workspace, requests: Requests) -> State:
    """Parse the project, wait for the models wanted, and build what is out of date."""
    dbt = Dbt(workspace, "refresh")
    wanted, full = requests.get()
    before = State() if full else read_state(workspace)
    plan = Planner(workspace, dbt.nodes, last_accepted(workspace), before).plan(wanted)
    state = plan.state
    if not plan.selected:
        return state

    plan_file = work_folder(workspace) / "plan.json"
    write_json(plan_file, {"start": [*plan.start.values()], "marts": plan.marts, "end": [*plan.end.values()]})
    os.environ["ONCOMART_DBT_PLAN"] = plan_file.relative_to(workspace.data).as_posix()
    selection = ["--indirect-selection=empty", "--select", *map(_selector, plan.selected.values())]
    files = {i: workspace.root / state.stored[i].table.parts[0].path for i in plan.end}
    try:
        results = dbt.build(*selection, stored_last=files)
        with database.connect(workspace) as connection:
            for result in results:
                node = dbt.nodes[result.node.unique_id]
                state.seconds[node.name] = result.execution_time
                is_own_sql = node.kind in ("model", "test") and not node.shipped
                if is_own_sql and reads_outside(connection, node, dbt.nodes, result.node.compiled_code):
                    state.reading_outside.append(node.unique_id)
            for unique_id, count in plan.new_parts.items():
                stored, node = state.stored[unique_id], dbt.nodes[unique_id]
                if where := stored.table.where:
                    stored.table = state.stored[node.parents[0]].table.model_copy(update={"where": where})
                    continue
                stored.table = _settle(connection, workspace.root, stored.table, count)
                if earlier := plan.perhaps_unchanged.get(unique_id):
                    tables = [table.select(workspace.root) for table in (earlier, stored.table)]
                    if earlier.columns == stored.table.columns and _same_rows(connection, *tables):
                        stored.table = earlier
    except BaseException:
        _discard_outputs(workspace, plan)
        raise
    finally:
        plan_file.unlink()
    return state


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
    return connection.execute(f"select {' is not distinct from '.join(sums)}").fetchall() == [(True,)]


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
