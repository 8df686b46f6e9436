import pytest

from oncomart.workspace import Workspace
from tests.operations.hospital import query
from tests.pages import follow_page


@pytest.mark.slow
def test_the_tutorial_ends_in_a_promoted_model_and_a_worklist(tmp_path):
    follow_page("docs/tutorial.md", tmp_path)
    workspace = Workspace.open(tmp_path / "clinic")
    [(waiting, flagged)] = query(
        workspace, "select count(*), count_if(flagged) from scores.worklist where study = 'mri'"
    )
    assert 0 < flagged < waiting
    assert len((workspace.root / "waiting.csv").read_text().splitlines()) == waiting + 1
