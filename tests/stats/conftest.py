import json
from pathlib import Path

import numpy as np
import pytest

ANSWERS = Path(__file__).parent / "answers"


@pytest.fixture(scope="session")
def made_up():
    """The cohort that answers/make.R invented."""
    return np.genfromtxt(ANSWERS / "cohort.csv", delimiter=",", names=True)


@pytest.fixture(scope="session")
def r():
    return json.loads((ANSWERS / "answers.json").read_text())


@pytest.fixture(scope="session")
def model_of(made_up):
    """The design and counts, one row a pattern, for an outcome and predictors of that cohort."""

    def build(outcome, *predictors):
        x = np.column_stack([np.ones(len(made_up)), *(made_up[name] for name in predictors)])
        classes = made_up[outcome].astype(int)
        return x, np.eye(classes.max() + 1, dtype=int)[classes]

    return build
