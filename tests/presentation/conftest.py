import pytest

from oncomart.presentation.snapshot import Snapshot
from oncomart.release.reader import open_release


@pytest.fixture(scope="session")
def biopsies(biopsy_workspace):
    return Snapshot(open_release(biopsy_workspace))


@pytest.fixture(scope="session")
def demo(demo_workspace):
    return Snapshot(open_release(demo_workspace))


@pytest.fixture(params=["biopsies", pytest.param("demo", marks=pytest.mark.slow)])
def snapshot(request):
    return request.getfixturevalue(request.param)
