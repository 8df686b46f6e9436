"""Running the dashboard and a Chromium against it, for its benchmark and its browser tests."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import httpx2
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
def serving(
    command: Sequence[str | Path], port: int, log: Path, env: Mapping[str, str] | None = None
) -> Iterator[None]:
    """Runs a server for as long as the block, which starts once it listens."""
    env = {**os.environ, **(env or {})}
    with (
        log.open("wb") as output,
        subprocess.Popen(command, stdout=output, stderr=output, env=env) as server,
    ):
        try:
            deadline = time.monotonic() + 180
            while not _is_listening(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command[0]} did not start:\n{log.read_text('utf-8')}")
                time.sleep(0.1)
            yield
        finally:
            server.kill()


@contextmanager
def dashboard(
    workspace: Path, port: int, log: Path, env: Mapping[str, str] | None = None
) -> Iterator[str]:
    """Yields the address, without the secret of the printed link."""
    command = [sys.executable, "-m", "oncomart", "dashboard", "-w", workspace, "--port", str(port)]
    with serving(command, port, log, env):
        url = f"http://127.0.0.1:{port}"
        httpx2.get(f"{url}/_stcore/health", timeout=180)  # answered once the link is printed
        yield url


def printed_link(log: Path) -> str:
    """The newest, which has not been used."""
    return re.findall(r"http://\S+\?token=\S+", log.read_text("utf-8"))[-1]


def _is_listening(port: int) -> bool:
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def settle(page: Page) -> None:
    """Wait until the script has ended and every chart is drawn."""
    page.wait_for_function(_SETTLED, timeout=90_000)
