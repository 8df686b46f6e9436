from oncomart import assets
from oncomart.documents import load_document
from oncomart.release.reader import open_release
from oncomart.studies.study_file import Study


def test_a_release_gives_back_each_shipped_study_unchanged(workspace, publish_rows):
    studies = {
        path.stem: load_document(path, Study, name=path.stem, file=workspace.studies / path.name)
        for path in assets.STUDIES.glob("*.yml")
    }
    publish_rows("select 1", studies=studies)
    assert open_release(workspace).studies == studies
