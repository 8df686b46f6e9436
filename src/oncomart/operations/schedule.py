"""The text that makes cron, systemd or Windows run a refresh each day, and a loop that does."""

import shlex
import signal
import subprocess
import sys
import time as clock
from datetime import datetime, time, timedelta
from pathlib import Path
from xml.sax.saxutils import escape

from oncomart.errors import InputError
from oncomart.files import fingerprint
from oncomart.progress import note

# A scheduled run queues behind an analyst's command rather than skipping the night.
WAIT_SECONDS = 1800


def refresh_command(root: Path) -> list[str]:
    """By absolute paths, as a scheduler has neither the user's PATH nor their folder."""
    command = [sys.executable, "-P", "-m", "oncomart", "refresh", "--wait", str(WAIT_SECONDS)]
    command += ["-w", str(root)]
    if any(character < " " for character in "".join(command)):
        raise InputError("A path with a line break or control character cannot be scheduled.")
    return command


def task_name(root: Path) -> str:
    """Distinct for each workspace on a machine."""
    return f"oncomart-{fingerprint(root)[:8]}"


def cron_line(root: Path, at: time) -> str:
    # cron ends a command at a bare %, even inside quotes. Each is escaped outside them, where
    # no backslash of the path's can come just before it.
    words = ["\\%".join(map(shlex.quote, word.split("%"))) for word in refresh_command(root)]
    return f"{at.minute} {at.hour} * * * {' '.join(words)} --quiet\n"


def systemd_units(root: Path, at: time) -> dict[str, str]:
    """The content of a service and its timer, by file name."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%", "$": "$$"})
    # systemd refuses some characters in a program's path that it allows in an argument.
    words = " ".join(f'"{word.translate(escapes)}"' for word in refresh_command(root))
    name = task_name(root)
    return {
        f"{name}.service": (
            "[Unit]\nDescription=oncomart refresh\n\n"
            f"[Service]\nType=oneshot\nExecStart=/usr/bin/env {words}\n"
        ),
        f"{name}.timer": (
            "[Unit]\nDescription=Daily oncomart refresh\n\n"
            f"[Timer]\nOnCalendar=*-*-* {at:%H:%M}:00\nPersistent=true\n\n"
            "[Install]\nWantedBy=timers.target\n"
        ),
    }


def windows_task(root: Path, at: time) -> str:
    """Task Scheduler's XML, which has neither the length limit nor the quoting of `/TR`."""
    program, *arguments = refresh_command(root)
    if any(word.count("%") > 1 for word in (program, *arguments)):
        raise InputError("Windows reads %...% in a task's path as a variable. Rename the folder.")
    return f"""\
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers>
    <CalendarTrigger>
      <StartBoundary>2020-01-01T{at:%H:%M}:00</StartBoundary>
      <ScheduleByDay><DaysInterval>1</DaysInterval></ScheduleByDay>
    </CalendarTrigger>
  </Triggers>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StartWhenAvailable>true</StartWhenAvailable>
  </Settings>
  <Actions>
    <Exec>
      <Command>"{escape(program)}"</Command>
      <Arguments>{escape(subprocess.list2cmdline(arguments))}</Arguments>
    </Exec>
  </Actions>
</Task>
"""


def next_run(now: datetime, at: time, every: timedelta | None) -> datetime:
    if every:
        return now + every
    today = datetime.combine(now.date(), at)
    return today if today > now else today + timedelta(days=1)


def run_in_foreground(root: Path, at: time, every: timedelta | None) -> None:
    """Refresh now and then on schedule, for ever. Each run is a process of its own, so that a
    crash ends only that run and its memory is given back."""
    # A container's first process ignores a stop signal that it does not handle.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    while True:
        subprocess.run(refresh_command(root), check=False)
        due = next_run(datetime.now(), at, every)
        note(f"Next refresh at {due:%Y-%m-%d %H:%M:%S}")
        while (left := (due - datetime.now()).total_seconds()) > 0:
            clock.sleep(min(left, 60))  # in short steps, as the clock may be changed
