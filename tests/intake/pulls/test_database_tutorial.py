from datetime import date

import polars as pl
import pytest
import sqlalchemy

from oncomart.intake.batch_log import read_log
from oncomart.intake.ingest import ingest
from oncomart.intake.quality.repair import withdraw
from oncomart.operations.attention import needs_attention
from oncomart.operations.refresh import refresh
from oncomart.workspace import Workspace
from tests.databases import PASSWORD, PASSWORD_VARIABLE
from tests.operations.hospital import query
from tests.pages import follow_page

SCORES = """select study, record_id, patient_id, probability, flagged, outcome from scores.current
    where record_id <> 'SYN-NEW' order by all"""


@pytest.mark.slow
def test_an_empty_database_becomes_a_worklist_with_the_scores_of_the_same_file(
    postgresql, tmp_path
):
    url = sqlalchemy.make_url(postgresql)
    server = {"PGHOST": url.host, "PGPORT": str(url.port), "PGDATABASE": url.database}
    login = {"PGUSER": url.username, "PGPASSWORD": PASSWORD, PASSWORD_VARIABLE: ""}
    follow_page("docs/database-tutorial.md", tmp_path, env=server | login)
    workspace = Workspace.open(tmp_path / "clinic")
    waiting = pl.read_csv(workspace.root / "waiting.csv")
    assert waiting.filter(record_id="SYN-NEW")["flagged"].to_list() == [True]
    pulled = query(workspace, SCORES)

    # The password is no longer set, so the pull fails and the rest goes on.
    withdraw(workspace, read_log(workspace)[0].batch_id)
    ingest(workspace, "prostate_biopsies", workspace.root / "biopsies.csv")
    run = refresh(workspace, as_of=date(2026, 12, 18))
    assert (run.published, [problem.file for problem in run.problems]) == (
        True,
        ["pulls/urology.yml"],
    )
    assert [concern.kind for concern in needs_attention(workspace)] == ["refused_file"]
    assert len(pulled) > 1000
    assert query(workspace, SCORES) == pulled
