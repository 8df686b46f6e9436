"""Telling a file that is still being copied from one that is whole."""

import os
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

QUIET_SECONDS = 2.0
# A file may be left open, and some network file systems refuse every lease. Neither may keep it
# waiting for ever.
STALLED_SECONDS = 600
_LINES_OF_TEXT = (".csv", ".tsv", ".txt", ".dat", ".asc", ".psv", ".tab")


def has_file_newer_than(folder: Path, marker: Path) -> bool:
    """A quick guess, for a command that has yet to load what would read the files."""
    with suppress(OSError):
        since = marker.stat().st_mtime if marker.exists() else 0
        files = (Path(at, name) for at, _, names in os.walk(folder) for name in names)
        return any(file.stat().st_mtime > since for file in files)
    return False


def wait_for_quiet(paths: Sequence[Path]) -> None:
    """Watch a file that was written a moment ago for long enough to see whether it still grows."""
    changes = [_last_change(path) for path in paths if path.exists()]
    time.sleep(min(QUIET_SECONDS, max(0, max(changes, default=0) + QUIET_SECONDS - time.time())))


def is_being_written(path: Path) -> bool:
    """Whether a quiet file shows signs of a copy that has stalled."""
    if time.time() > _last_change(path) + STALLED_SECONDS:
        return False
    if (refused := _refuses_a_lease(path)) is not None:
        return refused
    return _stops_within_a_line(path) or _is_open_elsewhere(path)


def _last_change(path: Path) -> float:
    """Tools that preserve a copy's modification time cannot set its change time. On Windows that
    is when the file was made."""
    status = path.stat()
    return max(status.st_ctime, min(status.st_mtime, time.time()) if os.name == "nt" else 0)


def _refuses_a_lease(path: Path) -> bool | None:
    """Linux refuses a read lease on a file that is open for writing. None: it cannot be asked."""
    if sys.platform != "linux":
        return None
    import fcntl

    try:
        with path.open("rb") as file:
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # SIGIO would end this process
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except BlockingIOError:
        return True
    except OSError:  # another account's file, or a file system without leases
        return None
    return False


def _stops_within_a_line(path: Path) -> bool:
    """The only sign that a writer on another machine leaves."""
    if path.suffix.lower() not in _LINES_OF_TEXT:
        return False
    try:
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - 2))
            return not {*b"\r\n"} & {*file.read()}  # two bytes, for UTF-16
    except PermissionError:
        return os.name == "nt"  # where a copy locks its file


def _is_open_elsewhere(path: Path) -> bool:
    import psutil

    real = str(path.resolve())
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if any(file.path == real for file in process.open_files()):
                return True
    return False
