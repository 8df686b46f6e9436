"""The content of a workspace's `oncomart.yml`."""

from typing import Literal

from pydantic import Field

from oncomart.documents import Document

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
