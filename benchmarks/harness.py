"""Timing a command or a function, and what a benchmark reports."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float | None = None  # of the largest process


@dataclass(frozen=True)
class Measurement:
    task: str
    ours: Timing
    peer_name: str = ""
    peer: Timing | None = None
    remark: str = ""


def time_command(*command: object) -> Timing:
    """Wall time and peak memory of a process, which must succeed."""
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen([str(part) for part in command], stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            output.seek(0)
            raise RuntimeError(f"{command} failed:\n{output.read().decode()}")
    return Timing(seconds, usage.ru_maxrss / 1024)


def time_oncomart(*arguments: object) -> Timing:
    return time_command(sys.executable, "-m", "oncomart", *arguments)


def time_call(work: Callable[[], object]) -> Timing:
    started = time.perf_counter()
    work()
    return Timing(time.perf_counter() - started)
