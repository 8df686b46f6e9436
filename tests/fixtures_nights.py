"""Releases in the making, without the stages before them."""

from datetime import date

import pytest

from oncomart import database
from oncomart.scoring.draft import Draft
from oncomart.scoring.score_tables import CURRENT
from oncomart.tables import Part, Table
from oncomart.workspace import Workspace

_SCORE = {"study": "s", "model": "m", "model_version": "v1", "model_status": "promoted"}


class Nights:
    """Successive releases' drafts, fed with scores written by hand."""

    def __init__(self, workspace, connection):
        self.draft = Draft(workspace, connection, "r0", date(2026, 6, 30), {}, {})
        self.scores = Table(key=("study", "record_id", "record_qualifier"))
        self.count = 0

    def next(self, as_of=None):
        last, self.count = self.draft, self.count + 1
        day = date.fromisoformat(as_of) if as_of else last.as_of
        self.draft = Draft(last.workspace, last.connection, f"r{self.count}", day, {}, last.after)
        return self.draft

    def add(self, *rows):
        """Append a part, whose rows replace earlier ones with the same key."""
        records = [_SCORE | row for row in rows]
        [part] = self.draft.write_records(CURRENT.columns, records).parts
        parts = (*self.scores.parts, Part(path=part.path, replaces=part.path))
        self.scores = self.scores.model_copy(update={"parts": parts})
        return self.scores

    def rebuild(self, *rows):
        self.scores = self.scores.model_copy(update={"parts": ()})
        return self.add(*rows)

    def read(self, table, columns="*", where="true"):
        return self.draft.fetch(f"select {columns} from {self.draft.rows(table)} where {where}")


@pytest.fixture
def nights(tmp_path):
    (tmp_path / "oncomart.yml").write_text("format_version: 2\n")
    workspace = Workspace.open(tmp_path)
    with database.connect(workspace) as connection:
        yield Nights(workspace, connection)
