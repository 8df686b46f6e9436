"""Failures that are shown as a message. No message may hold a patient's values."""

import re
import traceback
from pathlib import Path


class OncomartError(Exception):
    """A stage could not finish."""

    exit_code = 1


class InputError(OncomartError):
    """The user's file, setting or argument is at fault."""

    exit_code = 2


class DamagedFileError(OncomartError, ValueError):
    """A file that oncomart wrote no longer holds what it should."""

    def __init__(self, path: Path, remedy: str = "Restore it from a backup.") -> None:
        super().__init__(f"{path} is {'damaged' if path.exists() else 'missing'}. {remedy}")


def describe(error: Exception) -> str:
    """A message that is safe to store: a library's own may quote a patient's values."""
    if isinstance(error, OncomartError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, ImportError):
        return f"{error}. Install oncomart again."
    if "Out of Memory" in str(error):
        return "Out of memory. Raise memory_limit_mb in oncomart.yml."
    if part := re.search(r"""['"]([^'"\n]+\.parquet)['"]""", str(error)):
        return f"{part[1]} cannot be read. `oncomart refresh` rebuilds it, or says what to do."
    frames = traceback.extract_tb(error.__traceback__)
    places = [f"{Path(f.filename).name}:{f.lineno}" for f in frames if "oncomart" in f.filename]
    return f"Unexpected {type(error).__name__} at {' > '.join(places[-4:])}"
