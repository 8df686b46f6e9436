"""Progress lines on standard error."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def step(label: str) -> Iterator[None]:
    """Announce long work before it starts, and its duration once it has succeeded."""
    note(f"{label} ...")
    started = time.perf_counter()
    yield
    note(f"{label}: done in {time.perf_counter() - started:.1f} s")
