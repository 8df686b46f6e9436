import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["tests.databases", "tests.fixtures_demo", "tests.fixtures_nights"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


def lacking(reason):
    """Skip for want of something outside the project, except in CI, which must run every test."""
    stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    stop(reason)


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("ONCOMART_PUBLIC_DATA")
    if not folder:
        lacking("ONCOMART_PUBLIC_DATA does not name the folder of public data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def expected(public_data):
    """What R computes on the public data, kept beside that folder."""
    path = public_data.parent / "reference" / "expected.json"
    if not path.is_file():
        lacking(f"R's answers are not at {path}")
    return json.loads(path.read_text())


@pytest.fixture(scope="session")
def oncomart():
    """Run the command as a user does, and require its exit code."""

    def run(*arguments, code=0, **options):
        command = [sys.executable, "-m", "oncomart", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        assert done.returncode == code, done.stdout + done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture
def lab(tmp_path):
    from tests.lab import Lab

    return Lab(tmp_path)
