import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from oncomart.errors import InputError
from oncomart.warehouse.build import built_tables

BUILD = """
import pathlib, sys
from oncomart.errors import OncomartError
from oncomart.warehouse.build import Workspace, build
try:
    build(Workspace.open(pathlib.Path(sys.argv[1])))
except OncomartError as error:
    sys.exit(str(error))
"""
slow = pytest.mark.slow


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("models/m.sql", "select patient_id::int from {{ ref('biopsies') }}", "Conversion Error"),
        ("models/m.sql", "select psa from {{ ref('biopsies') }}", '"psa" not found'),
        pytest.param("models/m.sql", "from {{ ref('biopsy') }}", "named 'biopsy'", marks=slow),
        pytest.param("tests/t.sql", "from {{ ref('biopsies') }}", "on 1 row", marks=slow),
        pytest.param(
            "seeds/marker_settings.csv",
            "marker,horizon_months,minimum_interval_days\npsa,never,0\n",
            "marker_settings_are_valid",
            marks=slow,
        ),
    ],
)
def test_an_analysts_mistake_is_named_without_patient_values(warehouse, file, text, cause):
    parts = set((warehouse.root / "data" / "marts").iterdir())
    warehouse.write(file, text)
    with pytest.raises(InputError) as raised:
        warehouse.build()

    message = str(raised.value)
    assert file in message
    assert cause in message
    assert "Secret" not in message
    assert built_tables(warehouse.workspace) == warehouse.tables
    assert set((warehouse.root / "data" / "marts").iterdir()) == parts
    for path in warehouse.root.rglob("*"):
        if path.is_file() and path.suffix != ".parquet":
            assert b"Secret" not in path.read_bytes(), path


@slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_dbt_dies_with_a_killed_oncomart_and_the_next_build_recovers(warehouse):
    warehouse.load("prostate_biopsies", [{"record_id": "2"}])
    warehouse.write(
        "models/endless.sql",
        "select sum(hash(range)) from {{ ref('biopsies') }}, range(9e12::long)",
    )
    marts = warehouse.root / "data" / "marts"
    with subprocess.Popen([sys.executable, "-c", BUILD, warehouse.root]) as oncomart:
        try:
            wait_until(lambda: len(list(marts.glob("biopsies-*"))) == 2)
            child = Path(f"/proc/{oncomart.pid}/task/{oncomart.pid}/children").read_text().strip()
        finally:
            os.kill(oncomart.pid, signal.SIGKILL)

    def has_ended():
        try:
            return "State:\tZ" in Path(f"/proc/{child}/status").read_text()
        except (FileNotFoundError, ProcessLookupError):
            return True

    wait_until(has_ended)
    (warehouse.project / "models" / "endless.sql").unlink()
    [parse] = warehouse.project.glob("target/*/partial_parse.msgpack")
    parse.write_bytes(b"\x81torn")
    warehouse.build()
    assert warehouse.query("select count(*) from marts.biopsies") == [(2,)]


@slow
def test_a_full_disk_is_named_and_leaves_no_part_behind(warehouse):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5_000_000, 5_000_000))

    parts = set((warehouse.root / "data" / "marts").iterdir())
    warehouse.write("models/large.sql", "select hash(range) as noise from range(1000000)")
    command = [sys.executable, "-c", BUILD, warehouse.root]
    done = subprocess.run(command, preexec_fn=limit_file_size, capture_output=True, text=True)

    assert "The disk is full" in done.stderr
    assert set((warehouse.root / "data" / "marts").iterdir()) == parts
    assert "marts.large" in warehouse.build()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)
