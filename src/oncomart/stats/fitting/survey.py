"""Design-based logistic regression on a domain of a stratified cluster sample, as R's svyglm.

Clusters are numbered from 0 across the whole design and taken as drawn with replacement.
`stratum_of_cluster` lists them all: one with no row in the domain still adds to the variance.
A cluster alone in its stratum is measured from the mean of all clusters, which errs on the wide
side (R's `survey.lonely.psu = "adjust"`).
"""

import numpy as np

from oncomart.stats.fitting.regression import Fit, fit_logistic, independent_columns
from oncomart.stats.types import Flags, Floats, Ints, NotEstimable


def estimable_part(x: Floats, weighted_counts: Floats) -> tuple[Flags, Flags]:
    """The rows and columns left once each flag whose rows share one outcome is set aside.

    Such a flag has no finite odds ratio, and its rows say nothing about the other predictors,
    whose estimates on the rest are the limits of the whole fit.
    """
    rows = weighted_counts.sum(axis=1) > 0
    flags = x[:, np.all((x == 0) | (x == 1), axis=0)]
    while True:
        one_sided = ((flags.T * rows) @ weighted_counts).min(axis=1) == 0
        aside = rows & flags[:, one_sided].any(axis=1)
        if not aside.any():
            return rows, independent_columns(x, rows)
        rows &= ~aside


def fit_survey_logistic(x: Floats, weighted_counts: Floats) -> Fit:
    """The fit to sums of weights. Its covariance is only the bread for `design_covariance`."""
    fit = fit_logistic(x, weighted_counts)
    if fit.method == "firth":
        raise NotEstimable("a predictor separates the outcomes, so there is no design-based fit")
    return fit


def design_covariance(
    bread: Floats, cluster_score_totals: Floats, stratum_of_cluster: Ints
) -> Floats:
    """The sandwich, from each cluster's total of weight × x × (outcome - fitted risk)."""
    _, stratum, sizes = np.unique(stratum_of_cluster, return_inverse=True, return_counts=True)
    influence = cluster_score_totals @ bread
    means = np.zeros((len(sizes), len(bread)))
    np.add.at(means, stratum, influence / sizes[stratum, None])
    means[sizes == 1] = influence.mean(axis=0)
    deviations = influence - means[stratum]
    correction = sizes / np.maximum(sizes - 1, 1)
    return deviations.T @ (deviations * correction[stratum, None])


def design_df(clusters_in_domain: Ints, stratum_of_cluster: Ints, coefficients: int) -> int:
    """The domain's clusters, less its strata and the coefficients other than the intercept."""
    clusters = np.unique(clusters_in_domain)
    df = len(clusters) - len(np.unique(stratum_of_cluster[clusters])) - (coefficients - 1)
    if df < 1:
        raise NotEstimable("the design has too few clusters for this many coefficients")
    return df
