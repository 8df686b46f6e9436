"""Counts, as (without, with) the outcome, from Kuo 2013's Table 2 and Soonklang 2021's Table 1."""

import numpy as np
import pytest

from oncomart.stats.fitting.regression import fit_logistic, wald_ratio
from oncomart.stats.roc import auc

KUO_AGE = [(185, 44), (97, 45), (85, 55), (90, 96)]
KUO_PSA = [(162, 13), (136, 39), (128, 45), (31, 143)]
KUO_DRE = [(357, 60), (100, 180)]
SOONKLANG_SEX = [(893, 22), (365, 31)]
SOONKLANG_FIT = [(1217, 42), (41, 11)]


def ratio_of(table, level):
    x = np.eye(len(table))
    x[:, 0] = 1
    fit = fit_logistic(x, np.array(table))
    ratio, _ = wald_ratio(fit.coefficients[level, 0], np.sqrt(fit.covariance.diagonal())[level])
    return tuple(round(value, 2) for value in ratio)


def test_kuos_crude_odds_ratios():
    assert ratio_of(KUO_AGE, 1) == (1.95, 1.20, 3.16)
    assert ratio_of(KUO_AGE, 2) == (2.72, 1.70, 4.36)
    assert ratio_of(KUO_PSA, 1) == (3.57, 1.83, 6.97)
    assert ratio_of(KUO_PSA, 2) == (4.38, 2.27, 8.47)
    assert ratio_of(KUO_DRE, 1)[0] == 10.71


@pytest.mark.parametrize(
    ("table", "area"), [(KUO_PSA, 0.816), (SOONKLANG_SEX, 0.647), (SOONKLANG_FIT, 0.587)]
)
def test_single_predictor_aucs(table, area):
    nonevents, events = np.array(table).T
    assert round(auc(np.arange(len(table), dtype=float), events, nonevents), 3) == area
