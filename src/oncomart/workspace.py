"""A workspace: one folder that holds a hospital's settings, data, models and releases."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field

from oncomart.documents import Document, read_yaml, validate
from oncomart.errors import InputError, OncomartError
from oncomart.files import private

SETTINGS_FILE = "oncomart.yml"
FORMAT_VERSION = 2


class Roles(Document):
    """Signed-in readers, by e-mail address or by a group in the identity token."""

    lead: tuple[str, ...] = ()
    clinician: tuple[str, ...] = ()
    groups_claim: str = "groups"


class Export(Document):
    to: str = Field(min_length=1)
    tables: tuple[str, ...] = ()  # the only way to export a patient-level table
    aggregates: bool = True
    format: Literal["parquet", "csv"] | None = None
    schema_name: str | None = Field(default=None, alias="schema")


class Settings(Document):
    format_version: int
    synthetic: bool = False
    group: str | None = None
    memory_limit_mb: int = Field(default=1000, ge=200)
    keep_releases: int = Field(default=7, ge=2)
    stale_after_hours: float = Field(default=36, gt=0)
    on_failure: tuple[str, ...] = ()
    exports: tuple[Export, ...] = ()
    small_cell_limit: int = Field(default=10, ge=0)
    roles: Roles = Roles()


def own_paths(root: Path) -> list[Path]:
    """Those that exist of the names that make up a workspace. Its folder may hold others."""
    names = (SETTINGS_FILE, "inbox", "pulls", "data", "dbt_project", "models_ml", "gx")
    return [root / name for name in names if (root / name).exists()]


@dataclass(frozen=True)
class Workspace:
    root: Path
    settings: Settings

    @classmethod
    def open(cls, folder: Path) -> "Workspace":
        path = folder / SETTINGS_FILE
        if not path.is_file():
            raise InputError(
                f"{folder} is not a workspace: it has no {SETTINGS_FILE}. "
                "Name one with -w DIR, or make one with `oncomart init DIR`."
            )
        content = read_yaml(path)
        version = content.get("format_version") if isinstance(content, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise InputError(
                f"{path}: this workspace has format version {version}, and this oncomart "
                f"reads up to {FORMAT_VERSION}. Upgrade oncomart."
            )
        return cls(folder.resolve(), validate(path, Settings, content))

    @property
    def inbox(self) -> Path:
        return self.root / "inbox"

    @property
    def pulls(self) -> Path:
        return self.root / "pulls"

    @property
    def dbt_project(self) -> Path:
        return self.root / "dbt_project"

    @property
    def studies(self) -> Path:
        return self.root / "models_ml" / "studies"

    @property
    def published(self) -> Path:
        return self.root / "models_ml" / "published"

    @property
    def versions(self) -> Path:
        return self.root / "models_ml" / "versions"

    @property
    def expectations(self) -> Path:
        return self.root / "gx" / "expectations"

    @property
    def data(self) -> Path:
        """Everything that oncomart writes about patients, apart from the dbt warehouse."""
        return self.root / "data"

    @property
    def releases(self) -> Path:
        return self.data / "releases"

    def relative(self, path: Path) -> str:
        """How a path is stored, so that a workspace can be moved or restored elsewhere."""
        return path.relative_to(self.root).as_posix()

    def private_files(self) -> AbstractContextManager[None]:
        return private(group=bool(self.settings.group))

    @contextmanager
    def writing(self, wait_seconds: float = 0) -> Iterator[None]:
        """Hold the one writer's lock, and keep new files private. Re-entrant."""
        from filelock import FileLock, Timeout

        with self.private_files():
            self.data.mkdir(exist_ok=True)
            lock = FileLock(self.data / "writer.lock", is_singleton=True)
            try:
                lock.acquire(timeout=wait_seconds)
            except Timeout:
                raise OncomartError(
                    f"Another oncomart command is writing to {self.root}. Try again when it ends."
                ) from None
            try:
                yield
            finally:
                lock.release()
