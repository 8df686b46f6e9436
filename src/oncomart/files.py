"""Writing files so that a crash leaves the old content or the new, never a part."""

import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from oncomart.errors import DamagedFileError

if TYPE_CHECKING:
    from pydantic import BaseModel

M = TypeVar("M", bound="BaseModel")

UNFINISHED_SUFFIX = ".unfinished"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}{UNFINISHED_SUFFIX}")
    try:
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def private(*, group: bool) -> Iterator[None]:
    """Keep the files that the block makes to their owner, or to their group as well."""
    previous_mask = os.umask(0o007 if group else 0o077)
    try:
        yield
    finally:
        os.umask(previous_mask)


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def write_json(path: Path, content: Any) -> None:
    write_bytes(path, json.dumps(content, indent=1, default=str).encode())


def write_model(path: Path, state: "BaseModel") -> None:
    """Leaves a file alone that says so already."""
    content = state.model_dump_json().encode()
    if not path.is_file() or path.read_bytes() != content:
        write_bytes(path, content)


def read_json(path: Path, default: Any = None, **options: Any) -> Any:
    try:
        return json.loads(path.read_bytes(), **options)
    except FileNotFoundError:
        return default
    except ValueError:
        raise DamagedFileError(path) from None


def read_model(path: Path, model: type[M], *, derived: bool = False) -> M:
    """A state file, which is empty until it is first written. So is a damaged one whose content
    is `derived`, so that its stage does the work again."""
    try:
        return model.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return model()
    except ValueError:
        if derived:
            return model()
        raise DamagedFileError(path) from None


def sha256_of(path: Path) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def fingerprint(*items: Any) -> str:
    """A short, stable digest of JSON-like values."""
    text = json.dumps(items, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
