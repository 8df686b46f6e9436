"""Running the dashboard and a Chromium against it, for its benchmark and its browser tests."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
_SETTLED = """() =>
    document.querySelector('.stApp')?.dataset.testScriptState === 'notRunning'
    && document.querySelector('.om')
    && !document.querySelector('[data-stale=true], [data-testid=stSkeleton]')
    && [...document.querySelectorAll('.stVegaLiteChart')].every(c => c.querySelector('svg'))"""


def find_chromium() -> str | None:
    names = (os.environ.get("ONCOMART_CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=_QUIET)
        yield browser
        browser.close()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def dashboard(workspace: Path, port: int, log: Path) -> Iterator[str]:
    """Yields the address once the server listens."""
    command = [sys.executable, "-m", "oncomart", "dashboard", "-w", workspace, "--port", str(port)]
    with (
        log.open("wb") as output,
        subprocess.Popen(command, stdout=output, stderr=output) as server,
    ):
        try:
            deadline = time.monotonic() + 120
            while not _is_listening(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"the dashboard did not start:\n{log.read_text()}")
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def _is_listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def settle(page: Page) -> None:
    """Wait until the script has ended and every chart is drawn."""
    page.wait_for_function(_SETTLED, timeout=90_000)
