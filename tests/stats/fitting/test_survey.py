import numpy as np
import pytest
from numpy.testing import assert_allclose

from oncomart.stats.fitting import survey
from oncomart.stats.fitting.regression import wald_ratio
from oncomart.stats.types import NotEstimable

STRATUM_OF_CLUSTER = np.arange(25) // 3


@pytest.mark.parametrize("weight_unit", [1e-6, 1, 1e4])
def test_a_domain_with_an_absent_and_a_lonely_cluster_matches_svyglm(
    design_based, model_of, made_up, r, weight_unit
):
    x, counts = model_of("y", "age", "flag")
    weights = made_up["weight"] * (made_up["age"] >= 55) * (made_up["psu"] != 4) * weight_unit
    coefficients, covariance, df = design_based(
        x, counts * weights[:, None], made_up["psu"].astype(int), STRATUM_OF_CLUSTER
    )
    wanted = r["survey"]
    assert_allclose(coefficients, wanted["coefficients"], rtol=1e-6)
    assert_allclose(covariance, wanted["covariance"], rtol=1e-5)
    assert df == wanted["df"]
    ratio, p = wald_ratio(coefficients[2], covariance[2, 2] ** 0.5, df)
    assert_allclose([*ratio, p], [*wanted["flag_odds_ratio"], wanted["flag_p"]], rtol=1e-5)


def test_separation_and_too_few_clusters_give_no_fit(design_based, model_of, made_up):
    cluster = made_up["psu"].astype(int)
    with pytest.raises(NotEstimable, match="separates"):
        survey.fit_survey_logistic(*model_of("y", "rare"))
    with pytest.raises(NotEstimable, match="too few clusters"):
        design_based(*model_of("y", "age"), cluster, np.arange(25))


def test_a_flag_with_one_outcome_leaves_the_other_estimates_as_svyglms(
    design_based, model_of, made_up, r
):
    x, counts = model_of("y", "age", "rare", "flag")
    weighted = (
        counts * (made_up["weight"] * (made_up["age"] >= 55) * (made_up["psu"] != 4))[:, None]
    )
    _, columns = survey.estimable_part(x, weighted)
    assert columns.tolist() == [True, True, False, True]
    coefficients, covariance, _ = design_based(
        x, weighted, made_up["psu"].astype(int), STRATUM_OF_CLUSTER
    )
    assert_allclose(coefficients, r["survey_separated"]["coefficients"], rtol=1e-5)
    assert_allclose(
        covariance.diagonal() ** 0.5, r["survey_separated"]["standard_errors"], rtol=1e-5
    )
