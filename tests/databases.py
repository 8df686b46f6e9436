"""Real database servers, each started once on loopback. A test gets the URL of an empty database,
with the password as a variable."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from oncomart.errors import OncomartError
from oncomart.servers import connected

PASSWORD = "s3cret p@ss/w:rd%"
PASSWORD_VARIABLE = "ONCOMART_TEST_PASSWORD"
_LOGIN = f"oncomart:${{{PASSWORD_VARIABLE}}}@127.0.0.1"
_ACCOUNT = "nobody" if os.geteuid() == 0 else None  # neither server runs as root


def execute(url, statement):
    """Run one statement, and return its rows if it has any."""
    with connected(url, isolation_level="AUTOCOMMIT") as engine, engine.connect() as connection:
        result = connection.exec_driver_sql(statement, execution_options={"no_parameters": True})
        return [tuple(row) for row in result] if result.returns_rows else None


def _program(name):
    from tests.conftest import lacking

    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin", *map(str, debian)])
    return shutil.which(name, path=path) or lacking(f"{name} is not installed")


@contextmanager
def _home():
    """A folder that the server's account can reach, and a free port."""
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv(PASSWORD_VARIABLE, PASSWORD)
        if _ACCOUNT:
            shutil.chown(folder, _ACCOUNT)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        yield Path(folder), port


@contextmanager
def _serving(prepare, command, folder, url):
    log = folder / "log"
    with log.open("wb") as output:
        how = {"user": _ACCOUNT, "cwd": folder, "stdout": output, "stderr": output}
        assert subprocess.run(prepare, check=False, **how).returncode == 0, log.read_bytes()
        with subprocess.Popen(command, **how) as server:
            try:
                deadline = time.monotonic() + 120
                while not _answers(url):
                    assert server.poll() is None and time.monotonic() < deadline, log.read_bytes()
                    time.sleep(0.1)
                yield
            finally:
                server.send_signal(signal.SIGQUIT)


def _answers(url):
    try:
        return execute(url, "select 1")
    except OncomartError:
        return False


@contextmanager
def postgresql_running():
    """Yields a function that makes a database and returns its URL."""
    with _home() as (folder, port):
        (folder / "password").write_text(PASSWORD, encoding="utf-8")
        (folder / "password").chmod(0o644)
        prepare = [_program("initdb"), "-D", "data", "-U", "oncomart", "--pwfile", "password"]
        prepare += ["-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "--no-sync"]
        command = [_program("postgres"), "-D", "data", "-F", "-h", "127.0.0.1", "-p", str(port)]
        server = f"postgresql://{_LOGIN}:{port}"
        with _serving(prepare, [*command, "-k", ""], folder, f"{server}/postgres"):
            yield lambda: _new_database(server, "postgres")


@contextmanager
def mariadb_running():
    with _home() as (folder, port):
        (folder / "start.sql").write_text(
            f"create user oncomart@'127.0.0.1' identified by '{PASSWORD}';\n"
            "grant all on *.* to oncomart@'127.0.0.1' with grant option;\n",
            encoding="utf-8",
        )
        (folder / "start.sql").chmod(0o644)
        shared = ["--no-defaults", f"--datadir={folder / 'data'}", "--innodb-log-file-size=8M"]
        command = [_program("mariadbd"), *shared, "--bind-address=127.0.0.1", f"--port={port}"]
        command += [f"--socket={folder / 'socket'}", f"--init-file={folder / 'start.sql'}"]
        command += ["--skip-name-resolve", "--character-set-server=utf8mb4"]
        prepare = [_program("mariadb-install-db"), *shared, "--skip-test-db"]
        server = f"mysql://{_LOGIN}:{port}"
        with _serving(prepare, command, folder, f"{server}/mysql"):
            yield lambda: _new_database(server, "mysql")


def _new_database(server, first):
    name = f"test_{secrets.token_hex(4)}"
    execute(f"{server}/{first}", f"create database {name}")
    return f"{server}/{name}"


@pytest.fixture(scope="session")
def postgresql_server():
    with postgresql_running() as new_database:
        yield new_database


@pytest.fixture(scope="session")
def mariadb_server():
    with mariadb_running() as new_database:
        yield new_database


@pytest.fixture
def postgresql(postgresql_server):
    return postgresql_server()


@pytest.fixture
def mariadb(mariadb_server):
    return mariadb_server()
