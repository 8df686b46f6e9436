"""The subprocess that runs dbt: one line of JSON in, one out. `DbtProcess` is its only caller."""

import gc
import json
import os
import sys
import threading
import traceback
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue
from typing import Any, BinaryIO

from oncomart import database
from oncomart.errors import OncomartError
from oncomart.files import write_json
from oncomart.intake.records.accepted import last_accepted
from oncomart.tables import Part, Table
from oncomart.warehouse.invocation import Dbt
from oncomart.warehouse.lineage import Node
from oncomart.warehouse.plan import Plan, Planner
from oncomart.warehouse.state import State, read_state, work_folder
from oncomart.workspace import Workspace


def run_dbt(workspace: Workspace, requests: "SimpleQueue[list[str]]") -> State:
    """Parse the project, wait for the models wanted, and build what is out of date."""
    from dbt.artifacts.resources import Hook

    dbt = Dbt(workspace, "refresh")
    import_module("dbt.task.build")  # now, while there may be time to spare
    nodes, wanted = dbt.nodes, requests.get()
    planner = Planner(
        workspace, nodes, list(last_accepted(workspace).batches), read_state(workspace)
    )
    plan = planner.plan(wanted)
    if not plan.selected:
        return plan.state

    for unique_id in plan.outputs:
        # As the node's own hook, so that a failure on a view's rows is blamed on that view.
        nodes[unique_id].parsed.config.post_hook.append(Hook("{{ oncomart.store_rows() }}"))
    plan_file = work_folder(workspace) / "plan.json"
    write_json(plan_file, {"stored": plan.stored, "outputs": plan.outputs})
    os.environ["ONCOMART_DBT_PLAN"] = plan_file.relative_to(workspace.data).as_posix()
    selection = ["--indirect-selection=empty", "--select", *map(_selector, plan.selected.values())]
    try:
        plan.state.seconds = dbt.build(*selection)
        for unique_id in plan.outputs:
            stored = plan.state.stored[unique_id]
            if where := stored.table.where:
                parent = plan.state.stored[nodes[unique_id].parents[0]]
                stored.table = parent.table.model_copy(update={"where": where})
            else:
                new_parts = len(plan.outputs[unique_id]["files"])
                stored.table = _settle(workspace, stored.table, new_parts)
    except BaseException:
        _discard_outputs(workspace, plan)
        raise
    finally:
        plan_file.unlink()
    return plan.state


def _selector(node: Node) -> str:
    # A selector is split at spaces and commas, which a folder's name may hold.
    name = ".".join(node.parsed.fqn).translate(str.maketrans(" ,", "??"))
    return f"fqn:{name},resource_type:{node.kind}"


def _settle(workspace: Workspace, table: Table, new_parts: int) -> Table:
    """Make a table's new files durable, drop those without rows, and record its columns."""
    earlier, new = table.parts[:-new_parts], table.parts[-new_parts:]
    with database.connect() as connection:
        columns = database.columns_of(connection, table.select(workspace.root))

        def kept(path: str) -> bool:
            rows = Table(parts=(Part(path=path),)).select(workspace.root)
            if not connection.execute(f"{rows} limit 1").fetchall():
                (workspace.root / path).unlink()
                return False
            with (workspace.root / path).open("rb+") as written:
                os.fsync(written.fileno())
            return True

        added = []
        for part in new:
            replaces = part.replaces if part.replaces and kept(part.replaces) else None
            added += [Part(path=part.path, replaces=replaces)] if kept(part.path) else []
    return Table(parts=(*earlier, *added), key=table.key, columns=tuple(columns.items()))


def _discard_outputs(workspace: Workspace, plan: Plan) -> None:
    """A failed build's files would otherwise keep a full disk full."""
    listed = {path for table in read_state(workspace).tables().values() for path in table.files()}
    for table in plan.state.tables().values():
        for path in set(table.files()) - listed:
            (workspace.root / path).unlink(missing_ok=True)


def _listen(pipe: BinaryIO, requests: "SimpleQueue[list[str]]") -> None:
    """The pipe closes when oncomart dies, however it dies. An orphan must not go on writing."""
    for line in pipe:
        requests.put(json.loads(line))
    os._exit(1)


def main() -> None:
    # The pipes move off the standard streams, which an analyst's model may use.
    pipe, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w", encoding="utf-8")
    for stream in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    requests: SimpleQueue[list[str]] = SimpleQueue()
    threading.Thread(target=_listen, args=(pipe, requests), daemon=True).start()
    # dbt makes millions of long-lived objects, and collecting among them only costs time.
    gc.disable()
    answer: dict[str, Any]
    try:
        state = run_dbt(Workspace.open(Path(sys.argv[1])), requests)
        answer = {"state": state.model_dump()}
    except OncomartError as error:
        answer = {"error": str(error), "exit_code": error.exit_code}
    except OSError as error:
        answer = {"error": f"dbt could not finish: {error.strerror}", "exit_code": 1}
    except Exception as error:  # its own words may hold a patient's values
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"{type(error).__name__} in {Path(place.filename).name}, line {place.lineno}"
        answer = {"error": f"dbt could not finish: {cause}", "exit_code": 1}
    print(json.dumps(answer), file=answers, flush=True)
    os._exit(0)


if __name__ == "__main__":
    main()
