import json
import re
import shutil
import subprocess
import sys
import xml.etree.ElementTree as ET
from datetime import datetime, time, timedelta
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from oncomart.errors import InputError
from oncomart.operations import schedule

AT = time(2, 30)
ODD = '/srv/St Mary\'s "50%" $HOME `x` \\ é;*'


def as_cron_reads_it(line):
    """The command that Vixie cron hands to the shell: it ends at the first unescaped %."""
    command = line.rstrip("\n").split(" ", 5)[5]
    before_input = re.match(r"(\\.|[^%\\])*", command)[0]
    return re.sub(r"\\(.)", lambda m: "%" if m[1] == "%" else m[0], before_input)


@given(st.text(alphabet="a %'\"\\$`*;é", min_size=1, max_size=8))
@example(ODD)
def test_a_cron_line_gives_the_shell_the_exact_path(name):
    root = Path("/srv") / name
    line = schedule.cron_line(root, AT)
    assert line.startswith("30 2 * * * ")
    shell = ["sh", "-c", f"printf '%s\\n' {as_cron_reads_it(line)}"]
    words = subprocess.run(shell, capture_output=True, text=True, check=True).stdout.splitlines()
    assert words == [*schedule.refresh_command(root), "--quiet"]


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_accepts_the_units(tmp_path):
    for name, text in schedule.systemd_units(Path(ODD), AT).items():
        (tmp_path / name).write_text(text)
    verify = ["systemd-analyze", "verify", "--man=no", *tmp_path.iterdir()]
    done = subprocess.run(verify, capture_output=True, text=True, check=True)
    assert "oncomart" not in done.stdout + done.stderr


def test_systemd_expands_nothing_in_the_path():
    service, timer = schedule.systemd_units(Path(ODD), AT).values()
    assert service.endswith('"-w" "/srv/St Mary\'s \\"50%%\\" $$HOME `x` \\\\ é;*"\n')
    assert "OnCalendar=*-*-* 02:30:00" in timer


def test_a_windows_task_is_well_formed_and_quotes_its_path():
    task = ET.fromstring(schedule.windows_task(Path("R&D <new>"), AT))
    assert task.findtext(".//{*}Arguments").endswith('-w "R&D <new>"')
    assert task.findtext(".//{*}StartBoundary").endswith("T02:30:00")
    with pytest.raises(InputError, match="variable"):
        schedule.windows_task(Path("%TEMP%"), AT)


def test_a_line_break_in_a_path_cannot_add_a_job():
    with pytest.raises(InputError, match="line break"):
        schedule.cron_line(Path("/srv/a\n* * * * * true"), AT)


def test_the_next_run_is_never_now():
    now = datetime(2026, 12, 31, 2, 30)
    assert schedule.next_run(now, AT, None) == datetime(2027, 1, 1, 2, 30)
    assert schedule.next_run(now, time(3), None) == datetime(2026, 12, 31, 3)
    assert schedule.next_run(now, AT, timedelta(minutes=5)) == datetime(2026, 12, 31, 2, 35)


def test_the_printed_cron_line_refreshes_in_silence_with_no_environment(
    oncomart, hospital, copy_workspace
):
    workspace = copy_workspace(hospital, "St Mary's 50% $HOME")
    line = oncomart("schedule", "-w", workspace.root).stdout
    shell = ["/bin/sh", "-c", as_cron_reads_it(line)]
    done = subprocess.run(shell, env={}, cwd="/", capture_output=True, check=True)
    assert done.stdout + done.stderr == b""
    runs = json.loads(oncomart("runs", "--json", "-w", workspace.root).stdout)
    assert [run["status"] for run in runs] == ["ok"] * 3


@pytest.mark.slow
def test_the_foreground_loop_outlives_a_failed_refresh_and_stops_when_told(
    hospital, copy_workspace
):
    workspace = copy_workspace(hospital)
    (workspace.dbt_project / "dbt_project.yml").unlink()
    command = [sys.executable, "-m", "oncomart", "schedule", "foreground", "--every", "0.01"]
    with subprocess.Popen(command, cwd=workspace.root, stderr=subprocess.PIPE, text=True) as loop:
        lines = [loop.stderr.readline()[:12] for _ in range(4)]
        loop.terminate()
        assert loop.wait(30) == 0
    assert lines == ["Error: " + str(workspace.root)[:5], "Next refresh"] * 2
