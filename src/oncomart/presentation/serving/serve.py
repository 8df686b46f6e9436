"""Starting the dashboard."""

import os
import socket

from oncomart import WORKSPACE_VARIABLE, assets
from oncomart.errors import InputError
from oncomart.presentation.serving.access import LOOPBACK_ONLY, is_loopback, read_provider
from oncomart.workspace import Workspace


def serve(workspace: Workspace, port: int = 8501, address: str = "127.0.0.1") -> None:
    """Serve until interrupted."""
    if not (read_provider(workspace.root) or is_loopback(address)):
        raise InputError(LOOPBACK_ONLY)
    _require_free(address, port)

    import pandas  # noqa: F401  Streamlit's charts would load it while the first reader waits
    from streamlit.web import cli

    os.chdir(workspace.root)  # where Streamlit looks for .streamlit/config.toml
    os.environ[WORKSPACE_VARIABLE] = str(workspace.root)
    options = [f"--server.address={address}", f"--server.port={port}"]
    cli.main(["run", str(assets.DASHBOARDS / "app.py"), *options], standalone_mode=False)


def _require_free(address: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        socket.create_server((address, port), family=family).close()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown address"
        raise InputError(
            f"Cannot listen on {address}, port {port}: {cause}. Choose another with --port."
        ) from None
