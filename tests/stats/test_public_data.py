"""Single methods against R on real data. These skip when the data are absent."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from oncomart.stats import roc
from oncomart.stats.fitting.regression import fit_logistic


def design(*columns):
    return np.column_stack([np.ones(len(columns[0])), *columns]).astype(float)


def test_asah_delong(public_data, expected):
    data, wanted = pd.read_csv(public_data / "aSAH.csv"), expected["asah"]
    y = (data.outcome == "Poor").to_numpy(int)
    found = roc.auc_interval(data.ndka.to_numpy(), y, 1 - y)
    assert_allclose(found, list(wanted["ndka_auc"].values()), atol=1e-7)
    paired = roc.compare_aucs(data.wfns.to_numpy(float), data.s100b.to_numpy(), y, 1 - y)
    assert_allclose(paired[1:], list(wanted["wfns_v_s100b"].values()), atol=1e-7)


def test_sex2_separates_and_gets_firths_fit(public_data, expected):
    data = pd.read_csv(public_data / "sex2.csv")
    fit = fit_logistic(design(data.drop(columns="case")), np.eye(2)[data.case])
    assert fit.method == "firth"
    assert_allclose(fit.coefficients[:, 0], list(expected["sex2_firth"].values()), atol=1e-6)


def test_hsb2_multinomial(public_data, expected):
    data = pd.read_csv(public_data / "hsb2.csv")
    x = design(data.ses == "middle", data.ses == "high", data.write)
    fit = fit_logistic(x, pd.get_dummies(data.prog).to_numpy(int))
    wanted = [list(each.values()) for each in expected["hsb2_multinomial"].values()]
    assert_allclose(fit.coefficients.T, wanted, atol=1e-5)


def test_baxter_fit_auc(public_data, expected):
    data = pd.read_csv(public_data / "baxter2016_metadata.tsv", sep="\t")
    cancer, normal = ((data.dx == name).to_numpy(int) for name in ("cancer", "normal"))
    found = roc.auc(data.fit_result.to_numpy(float), cancer, normal)
    assert_allclose(found, expected["baxter"]["fit_auc_cancer_v_normal"], atol=1e-7)


def test_nhis_design_standard_errors(design_based, public_data, expected):
    data, wanted = pd.read_csv(public_data / "nhis2017_sample_adult.csv.gz"), expected["nhis"]
    clusters, cluster = np.unique(data[["PSTRAT", "PPSU"]], axis=0, return_inverse=True)
    case = data.CNKIND20 == 1
    control = ~case & ((data.CANEV == 2) | (data.CNKIND20 == 2))
    domain = (data.SEX == 1) & (data.AGE_P >= 35) & (data.VIGFREQW < 97)
    counts = np.column_stack([control & domain, case & domain])
    x = design(data.AGE_P, data.VIGFREQW.between(1, 94))
    coefficients, covariance, _ = design_based(
        x, counts * data[["WTFA_SA"]].to_numpy(), cluster, clusters[:, 0]
    )
    assert counts.sum() == wanted["n"]
    assert_allclose(coefficients, list(wanted["coefficients"].values()), atol=1e-6)
    errors = list(wanted["design_standard_errors"].values())
    assert_allclose(covariance.diagonal() ** 0.5, errors, atol=1e-6)
