"""The only module that imports dbt. It imports no stage, so that as a subprocess it starts quickly.

A request has dbt's `arguments` and `environment`, the project's `folder` and `digest`, and whether
a `group` may read what is written. An answer has dbt's `exception` and `results`, whose messages
may quote patients' values.
"""

import json
import os
import threading
from queue import SimpleQueue
from typing import Any

from dbt.cli.main import dbtRunner

from oncomart.files import private


class Runner:
    """dbt in this process. What it has parsed serves the next command on the same project."""

    def __init__(self) -> None:
        self._parsed: dict[str, Any] = {}

    def invoke(self, request: dict[str, Any]) -> dict[str, Any]:
        os.environ.update(request["environment"])
        if request["arguments"][0] == "parse":
            done = dbtRunner().invoke(request["arguments"])
            self._parsed = {request["digest"]: done.result}
        else:
            done = dbtRunner(self._parsed.get(request["digest"])).invoke(request["arguments"])
        results = [
            {
                "unique_id": result.node.unique_id,
                "compiled_code": getattr(result.node, "compiled_code", None),
                "status": result.status,
                "message": result.message or "",
                "failures": result.failures,
                "execution_time": result.execution_time,
            }
            for result in getattr(done.result, "results", ())
        ]
        return {"exception": done.exception and str(done.exception), "results": results}


def serve() -> None:
    """Answer each line of JSON with another. A request marked `ahead` only says what is likely to
    be needed, and is carried out if there is nothing else to do."""
    # The pipes move off the standard streams, which an analyst's model may use.
    pipe, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w", encoding="utf-8")
    for stream in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    requests = SimpleQueue[dict[str, Any]]()

    def listen() -> None:
        for line in pipe:
            requests.put(json.loads(line))
        # The pipe closes when oncomart dies, however it dies. An orphan must not go on writing.
        os._exit(1)

    threading.Thread(target=listen, daemon=True).start()
    runner, early, answer = Runner(), None, None
    while True:
        request = requests.get()
        is_ahead = request.pop("ahead", False)
        if is_ahead and not requests.empty():
            continue
        if request != early:
            os.chdir(request["folder"])
            with private(group=request["group"]):
                answer = runner.invoke(request)
        early = request if is_ahead else None
        if not is_ahead:
            print(json.dumps(answer), file=answers, flush=True)
