"""Refreshes are killed, or run out of disk, while a reader queries.

ONCOMART_KILLS sets the number of kills, and with it the number of full disks.
"""

import os
import random
import shutil
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from oncomart.operations.runs import read_runs
from oncomart.operations.status import read_status
from oncomart.workspace import Workspace
from tests.operations import faults
from tests.operations.hospital import STUDIES, content, records

pytestmark = pytest.mark.slow

KILLS = int(os.environ.get("ONCOMART_KILLS", "6"))
# About how many files each stage renames or deletes.
COMMITS = {"inbox": 24, "build": 4, "train": 40, "score": 12, "publish": 30, "retention": 8}
NIGHTS = range(-(-KILLS // len(COMMITS)))


@pytest.fixture(scope="module")
def night(hospital, built_once):
    """A workspace with new and corrected records and a new study, before and after a refresh."""

    def arrange(folder):
        shutil.copytree(hospital.root, folder)
        for source, start, count in ("prostate_biopsies", 500, 600), ("discharges", 2500, 3000):
            records(source, start, count).write_csv(folder / "inbox" / source / "tonight.csv")
        (folder / "models_ml/studies/new.yml").write_text(STUDIES["biopsy"])

    def finish(folder):
        shutil.copytree(before.root, folder)
        assert faults.in_process(faults.refresh, folder) == 0

    before = built_once("night-before", arrange)
    after = built_once("night-after", finish)
    assert (content(after)["marts.biopsies"][0], content(before)["marts.biopsies"][0]) == (
        1100,
        600,
    )
    assert content(after)["marts.discharge_risk_factors"][0] == 5500
    return before, after


@contextmanager
def readers_see_whole_releases(workspace, night):
    whole, stop = [content(each) for each in night], threading.Event()

    def read():
        while not stop.wait(0.3):
            assert content(workspace) in whole

    with ThreadPoolExecutor(1) as pool:
        reader = pool.submit(read)
        try:
            yield
        finally:
            stop.set()
        reader.result()
    assert content(workspace) in whole


def assert_recovers(workspace, after):
    assert faults.in_process(faults.refresh, workspace.root) == 0, read_runs(workspace)[-1].problems
    assert content(workspace) == content(after)
    assert read_status(workspace).attention == read_status(after).attention
    assert not [*workspace.data.rglob("*.unfinished"), *workspace.versions.rglob("*.unfinished")]


@pytest.mark.parametrize("seed", NIGHTS)
def test_a_refresh_killed_in_each_stage_in_turn_loses_and_doubles_nothing(
    night, copy_workspace, seed
):
    before, after = night
    workspace, draw = copy_workspace(before), random.Random(seed)
    seconds = read_runs(after)[-1].seconds
    with readers_see_whole_releases(workspace, night):
        for stage, commits in COMMITS.items():
            moment = draw.choice(
                [(draw.uniform(0, seconds[stage]), 10**6), (600, draw.randrange(commits))]
            )
            ended = faults.in_process(faults.killed_refresh, workspace.root, stage, *moment)
            assert ended == -signal.SIGKILL, (stage, moment)
            if (found := content(workspace)) != content(before):
                assert found == content(after), (stage, moment)
        assert any("cut short" in item for item in read_status(workspace).attention)
    assert_recovers(workspace, after)


@pytest.fixture
def small_disk(tmp_path):
    """A folder on a 32 MB file system of its own, or None where mounting is not allowed."""
    folder = tmp_path / "disk"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        yield None
        return
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.parametrize("seed", NIGHTS[::6])
def test_a_refresh_that_runs_out_of_disk_keeps_the_release_and_recovers(
    night, small_disk, tmp_path, seed
):
    """Room grows between attempts, so that each fails at a later write."""
    before, after = night
    workspace = Workspace.open(shutil.copytree(before.root, (small_disk or tmp_path) / "full"))
    draw, codes = random.Random(seed), []
    with readers_see_whole_releases(workspace, night):
        for room in (0, draw.randrange(4_000, 40_000), draw.randrange(40_000, 400_000)):
            if small_disk:
                with (small_disk / "ballast").open("wb") as ballast:
                    free = shutil.disk_usage(small_disk).free
                    os.posix_fallocate(ballast.fileno(), 0, free - room)
            limit = None if small_disk else room
            codes.append(faults.in_process(faults.refresh, workspace.root, limit))
            assert content(workspace) in (content(before), content(after)), room
    assert codes[:2] == [1, 1] and codes[2] in (0, 1)
    if small_disk:
        (small_disk / "ballast").unlink()
    assert_recovers(workspace, after)
