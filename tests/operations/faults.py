"""Refreshes that run in a process of their own and meet a fault."""

import multiprocessing
import os
import resource
import signal
import sys
import threading
from contextlib import contextmanager

from oncomart.intake import copying
from oncomart.operations import refresh as refreshing
from oncomart.operations.demo import AS_OF
from oncomart.workspace import Workspace

# Forked from a server that has the slow imports behind it, so that kills land in real work.
_PRELOADED = [__name__, "tests.operations.preloaded"]
TIME_LIMIT = 300


def in_process(work, *arguments):
    """The exit code of `work`, which is minus the signal if one ended it, or None if it hung."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED)
    process = context.Process(target=work, args=arguments)
    process.start()
    process.join(TIME_LIMIT)
    code = process.exitcode
    process.kill()
    return code


def refresh(root, file_size_limit=None):
    copying.QUIET_SECONDS = 0
    if file_size_limit is not None:
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)  # so that the write fails instead
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_size_limit, file_size_limit))
        sys.stderr = open(os.devnull, "w")  # noqa: PTH123, SIM115 (pytest's capture is a file too)
    sys.exit(refreshing.refresh(Workspace.open(root), as_of=AS_OF).exit_code)


def killed_refresh(root, stage, seconds, commits):
    """Die by SIGKILL in `stage`: after `seconds`, on the point of its rename or deletion number
    `commits`, or at its end, whichever comes first."""
    plain_stage = refreshing._stage

    def kill():
        os.kill(os.getpid(), signal.SIGKILL)

    def count_commits(event, _):
        nonlocal commits
        if event in ("os.rename", "os.remove"):
            commits -= 1
            if commits < 0:
                kill()

    @contextmanager
    def doomed_stage(run, name, **options):
        if run.problems:  # it has not recovered from the kill before
            print(run.problems, file=sys.stderr, flush=True)
            os._exit(1)
        with plain_stage(run, name, **options):
            if name == stage:
                timer = threading.Timer(seconds, kill)
                timer.daemon = True
                timer.start()
                sys.addaudithook(count_commits)
            yield
        if name == stage:
            kill()

    refreshing._stage = doomed_stage
    refresh(root)
