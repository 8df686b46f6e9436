import pytest

from oncomart.operations.create import create_workspace
from oncomart.operations.demo import AS_OF
from oncomart.operations.refresh import refresh
from oncomart.studies.registry.model_versions import promote
from tests.operations.hospital import STUDIES, load, records


@pytest.fixture(scope="session")
def hospital(built_once):
    """Two releases over a mart that is rebuilt (biopsies) and one that grows (discharges), with
    studies that train in a moment. It holds 600 biopsies and 3,000 discharges."""

    def build(folder):
        workspace = create_workspace(folder)
        with (folder / "oncomart.yml").open("a") as settings:
            settings.write("keep_releases: 2\n")
        for shipped in workspace.studies.iterdir():
            shipped.unlink()
        for name, text in STUDIES.items():
            (workspace.studies / f"{name}.yml").touch(0o600)
            (workspace.studies / f"{name}.yml").write_text(text)
        load(workspace, "prostate_biopsies", records("prostate_biopsies", 0, 600))
        load(workspace, "discharges", records("discharges", 0, 3000))
        assert refresh(workspace, as_of=AS_OF).problems == []
        with workspace.writing():
            promote(workspace, "biopsy")
        assert refresh(workspace, as_of=AS_OF).problems == []

    return built_once("hospital", build)
