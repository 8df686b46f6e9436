"""A reader holds its release's manifest open, and retention leaves such a release alone.

The operating system ends a lease with its process, so a crashed reader pins nothing.
"""

import os
import sys
import weakref
from pathlib import Path

if sys.platform != "win32":  # Windows refuses to delete an open file, which does the same job
    import fcntl


class Lease:
    """Lasts as long as the object. Raises FileNotFoundError if the manifest has been removed."""

    def __init__(self, manifest: Path) -> None:
        file = manifest.open("rb")
        weakref.finalize(self, file.close)
        if sys.platform != "win32":
            fcntl.flock(file, fcntl.LOCK_SH)
        if os.fstat(file.fileno()).st_nlink == 0:
            raise FileNotFoundError(manifest)
        self.content = file.read()


def remove_unless_leased(manifest: Path) -> None:
    try:
        if sys.platform == "win32":
            manifest.unlink()
        else:
            with manifest.open("rb+") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                manifest.unlink()
    except (BlockingIOError, PermissionError):
        pass
