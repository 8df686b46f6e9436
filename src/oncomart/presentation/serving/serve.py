"""Starting the dashboard."""

import importlib
import os
import socket
import tomllib

from oncomart import assets
from oncomart.errors import InputError
from oncomart.presentation.serving.access import LOOPBACK_ONLY, is_loopback
from oncomart.progress import note
from oncomart.workspace import Workspace

# Loaded while starting, so that the first reader does not wait for them.
_PRELOADED = ("oncomart.presentation.report", "oncomart.presentation.views.marker", "pandas")


def serve(workspace: Workspace, port: int = 8501, address: str = "127.0.0.1") -> None:
    """Serve until interrupted."""
    if not (_has_sign_in(workspace) or is_loopback(address)):
        raise InputError(LOOPBACK_ONLY)
    _require_free(address, port)

    from streamlit import net_util
    from streamlit.web import cli

    for module in _PRELOADED:
        importlib.import_module(module)

    # To judge a request from another origin, Streamlit would ask outside hosts for our address.
    vars(net_util).update(get_external_ip=lambda: None, get_internal_ip=lambda: None)
    os.chdir(workspace.root)  # where Streamlit looks for .streamlit/secrets.toml
    os.environ["ONCOMART_WORKSPACE"] = str(workspace.root)
    host = f"[{address}]" if ":" in address else address
    note(f"The dashboard is at http://{host}:{port}. Press Ctrl+C to stop it.")
    options = [f"--server.address={address}", f"--server.port={port}"]
    cli.main(["run", str(assets.DASHBOARDS / "app.py"), *options], standalone_mode=False)


def _has_sign_in(workspace: Workspace) -> bool:
    path = workspace.root / ".streamlit" / "secrets.toml"
    try:
        return path.is_file() and "auth" in tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None


def _require_free(address: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        socket.create_server((address, port), family=family).close()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown address"
        raise InputError(
            f"Cannot listen on {address}, port {port}: {cause}. Choose another with --port."
        ) from None
