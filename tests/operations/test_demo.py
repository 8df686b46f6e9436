import pytest

from oncomart.operations.status import read_status
from oncomart.release.reader import current_release_id
from tests.operations.hospital import query

pytestmark = pytest.mark.slow


def test_the_demo_trains_every_study_and_lists_its_waiting_patients(demo_workspace):
    status = read_status(demo_workspace)
    assert status.synthetic and status.attention == []
    versions = "select study from results.studies where n > 0"
    assert len(query(demo_workspace, versions)) == len(list(demo_workspace.studies.iterdir()))
    [prostate] = [study for study in status.studies if study.study == "prostate_biopsy"]
    assert prostate.model_status == "promoted" and 0 < prostate.flagged < prostate.waiting
    assert query(demo_workspace, "select bool_and(synthetic) from scores.worklist") == [(True,)]


def test_running_the_demo_again_changes_nothing(oncomart, demo_workspace, copy_workspace):
    workspace = copy_workspace(demo_workspace, "demo")
    done = oncomart("demo", "--no-serve", cwd=workspace.root.parent)
    assert "synthetic" in done.stdout
    assert current_release_id(workspace) == current_release_id(demo_workspace)
