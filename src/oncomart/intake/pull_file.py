"""A pull: the YAML that says which query fills which source."""

import re
from pathlib import Path

from pydantic import Field, field_validator, model_validator

from oncomart.documents import Document
from oncomart.intake.mapping.mapping_file import Mapping, load_as_text
from oncomart.intake.publishers import OMOP
from oncomart.intake.read.containers import MAPPING_SUFFIXES, natural_order
from oncomart.workspace import Workspace

_PASSWORD = re.compile(r"://[^:/@]*:(.+)@|(?:password|passwd|pwd)(?:=|%3D)([^&;]+)", re.I | re.S)
_READS = re.compile(r"(?:\s|\(|--.*\n|/\*(?s:.*?)\*/)*+(?:select|with|table|values)\b", re.I)


class Pull(Document):
    source: str
    url: str
    query: str | None = None
    cdm_schema: str | None = Field(default=None, alias="schema")
    cursor: str | None = None
    complete: bool = False
    mapping: Mapping = Mapping()
    expect_every_days: float | None = Field(default=None, gt=0)

    @field_validator("url")
    @classmethod
    def _names_no_password(cls, url: str) -> str:
        for found in _PASSWORD.finditer(url):
            if not re.fullmatch(r"\$\{\w+\}", found[1] or found[2]):
                raise ValueError("give the password as ${VARIABLE}, so that no file holds it")
        return url

    @field_validator("query")
    @classmethod
    def _only_reads(cls, query: str) -> str:
        if not _READS.match(query):
            raise ValueError("a pull only reads, so its query begins with select or with")
        return re.sub(r";\s*(--[^'\n]*)?$", "", query.strip())

    @model_validator(mode="after")
    def _settings_agree(self) -> "Pull":
        if self.source == OMOP and (self.cdm_schema is None or self.query or self.cursor):
            raise ValueError(f"`source: {OMOP}` takes a schema, and no query or cursor")
        if self.source != OMOP and (self.cdm_schema is not None or not self.query):
            raise ValueError(f"give a query; a schema is only for `source: {OMOP}`")
        if self.cursor and self.whole_mapping.complete:
            raise ValueError("a cursor fetches only some rows, so the pull cannot be complete")
        return self

    @property
    def whole_mapping(self) -> Mapping:
        own = {"complete": self.complete, "expect_every_days": self.expect_every_days}
        return self.mapping.model_copy(update={name: v for name, v in own.items() if v})


def pull_files(workspace: Workspace) -> list[Path]:
    found = (path for path in workspace.pulls.glob("[!.]*") if path.suffix in MAPPING_SUFFIXES)
    return sorted(found, key=natural_order)


def cursors_folder(workspace: Workspace) -> Path:
    return workspace.data / "cursors"


def load_pull(path: Path) -> Pull:
    return load_as_text(path, Pull)
