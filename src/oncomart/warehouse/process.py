"""The subprocess that runs dbt. It takes a second to load, which it can spend while files do."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from typing import Any

from oncomart.errors import OncomartError

# dbt makes millions of long-lived objects, and collecting among them only costs time.
_PROGRAM = "import gc; gc.disable(); from oncomart.warehouse.runner import serve; serve()"


class DbtProcess:
    """A `Runner` in another process, which starts when it is first needed."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> "subprocess.Popen[bytes]":
        # dbt's own variables, such as DBT_EMPTY, would change what a refresh builds.
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("DBT_") or name.startswith("DBT_ENV_")
        }
        self._process = self._process or subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        return self._process

    def send(self, request: dict[str, Any]) -> None:
        pipe = self.start().stdin
        assert pipe
        with suppress(BrokenPipeError):  # `invoke` reports it
            pipe.write(json.dumps(request).encode() + b"\n")
            pipe.flush()

    def invoke(self, request: dict[str, Any]) -> dict[str, Any]:
        self.send(request)
        process = self.start()
        assert process.stdout
        try:
            line = process.stdout.readline()
        except BaseException:  # such as Ctrl-C, after which it must write no more
            self.close()
            raise
        if not line.endswith(b"\n"):
            raise OncomartError(
                f"dbt stopped early, with status {process.wait()}. Run the command again, or "
                "`dbt build` in dbt_project/ to see why."
            )
        return dict(json.loads(line))

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(BrokenPipeError), process:
                process.kill()
