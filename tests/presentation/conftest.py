import pytest

from oncomart.presentation.snapshot import Snapshot
from oncomart.release.reader import open_release
from tests.lab import Lab
from tests.studies.outcomes.test_time_to_event import COMPETING, OUTCOME, PREDICTORS, followed


@pytest.fixture(scope="session")
def biopsies(biopsy_workspace):
    return Snapshot(open_release(biopsy_workspace))


@pytest.fixture(scope="session")
def demo(demo_workspace):
    return Snapshot(open_release(demo_workspace))


@pytest.fixture(scope="session")
def followed_up(built_once):
    """Cox models: `plain` has an interaction and a lasso, and `competing` a second cause."""

    def build(folder):
        people = followed(3000, dying=0.05)
        people.loc[::9, "x"] = None
        models = {"crossed": {"family": "cox", "interactions": [["x", "male"]]}}
        shared = {"predictors": PREDICTORS, "site": "site", "threshold": {"sensitivity": 0.8}}
        shared |= {
            "rule": {"label": "Men", "where": "male"},
            "validation": {"bootstrap": 0, "folds": 4},
        }
        lab = Lab(folder).put(people).study("competing", outcome=COMPETING, **shared)
        models["shrunk"] = {"family": "cox", "penalty": "lasso", "lambda": 0.02}
        lab.study("plain", outcome=OUTCOME, models=models, **shared).publish()

    return Snapshot(open_release(built_once("followed-up", build)))


@pytest.fixture(params=["biopsies", "followed_up", pytest.param("demo", marks=pytest.mark.slow)])
def snapshot(request):
    return request.getfixturevalue(request.param)
