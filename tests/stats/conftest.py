import json
from pathlib import Path

import numpy as np
import pytest

from oncomart.stats.fitting import survey
from oncomart.stats.fitting.regression import class_probabilities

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


@pytest.fixture(scope="session")
def design_based():
    """Coefficients, covariance and degrees of freedom. A study totals the scores in SQL."""

    def fit(x, weighted, cluster, strata):
        rows, columns = survey.estimable_part(x, weighted)
        x, weighted, cluster = x[rows][:, columns], weighted[rows], cluster[rows]
        found = survey.fit_survey_logistic(x, weighted)
        expected = weighted.sum(axis=1) * class_probabilities(x, found.coefficients)[:, 1]
        totals = np.eye(len(strata))[cluster].T @ (x * (weighted[:, 1] - expected)[:, None])
        covariance = survey.design_covariance(found.covariance, totals, strata)
        return found.coefficients[:, 0], covariance, survey.design_df(cluster, strata, x.shape[1])

    return fit
