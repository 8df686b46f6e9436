"""Odds ratios that respect a sample's weights, strata and clusters.

Weights stay out of the patterns, whose counts are frequencies. The database totals them.
"""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from oncomart.learn.card import Input
from oncomart.learn.design import design_matrix
from oncomart.learn.logistic import Logistic
from oncomart.stats import survey
from oncomart.stats.regression import class_probabilities
from oncomart.stats.types import NotEstimable
from oncomart.studies.assembly import requirements
from oncomart.studies.candidates import Candidate
from oncomart.studies.cohort import Cohort
from oncomart.studies.effects import report_coefficients
from oncomart.studies.patterns_query import TrainingRows
from oncomart.studies.records import input_values
from oncomart.studies.results import Results
from oncomart.studies.spec import Survey


def report_design_based(
    results: Results,
    training: TrainingRows,
    design: Survey,
    cohort: Cohort,
    wide_inputs: Mapping[str, Input],
    models: list[tuple[Candidate, Logistic]],
) -> None:
    """For each binary logistic model, with the predictors and coding of its unweighted fit."""
    records, connection = training.records, training.records.connection
    study = records.study
    parts = (
        f"({design.weight}) as weight, ({design.stratum}) as stratum, ({design.cluster}) as cluster"
    )
    is_sampled = "weight > 0 and stratum is not null and cluster is not null"
    connection.execute(
        "create or replace temp table clusters as select *, "
        "row_number() over (order by stratum, cluster) - 1 as cluster_id, "
        "dense_rank() over (order by stratum) as stratum_id from (select distinct stratum, cluster "
        f"from (select {parts} from {records.source}) where {is_sampled})"
    )
    strata = connection.execute("select stratum_id from clusters order by cluster_id").fetchnumpy()
    stratum_of_cluster = np.asarray(strata["stratum_id"], np.int64)
    if not len(stratum_of_cluster):
        results.note(
            "no_design", "No design-based odds ratios: no row has a weight, stratum and cluster."
        )
        return

    names = list(study.definitions())
    values = [records.value(n, as_text=wide_inputs[n].kind == "category") for n in names]
    keys = [f"k{position}" for position in range(len(names) + 1)]
    selected = ", ".join(
        f"{sql} as {key}" for sql, key in zip([*values, records.is_positive], keys, strict=True)
    )
    rows = f"(select * from (select {selected}, {parts} from {training.rows}) where {is_sampled})"
    listed = ", ".join(keys)
    patterns = connection.sql(
        f"select {listed}, fsum(weight) as total, count(*) as n from {rows} "
        f"group by all order by {listed}"
    ).to_arrow_table()
    wide = {
        n: input_values(wide_inputs[n], patterns[key]) for n, key in zip(names, keys, strict=False)
    }
    usable = np.ones(len(patterns), bool)
    for _, meets in requirements(study, wide_inputs, wide):
        usable &= meets
    patterns = patterns.filter(usable)
    if unweighted := int(cohort.count.sum() - patterns["n"].to_numpy().sum()):
        results.note(
            "no_design",
            f"Design-based odds ratios leave out {unweighted:,} rows "
            "that lack a weight, stratum or cluster.",
        )
    columns = {n: cohort.inputs[n].recode(v[usable], wide_inputs[n]) for n, v in wide.items()}
    event = patterns[keys[-1]].to_numpy().astype(float)
    weighted = np.column_stack([1 - event, event]) * patterns["total"].to_numpy()[:, None]

    fits, scores = [], []
    for candidate, model in models:
        x = design_matrix(model.design.terms, columns)[:, model.columns]
        try:
            fit = survey.fit_weighted(x, weighted)
        except NotEstimable as reason:
            _note_failure(results, candidate, reason)
            continue
        fits.append((candidate, model, fit))
        scores += list(x.T * (event - class_probabilities(x, fit.coefficients)[:, 1]))
    if not fits:
        return
    scored = {key: patterns[key] for key in keys} | {f"s{i}": s for i, s in enumerate(scores)}
    connection.register("scored", pa.table(scored))
    same = " and ".join(f"r.{key} is not distinct from scored.{key}" for key in keys)
    sums = ", ".join(f"sum(weight * s{i}) as s{i}" for i in range(len(scores)))
    totalled = connection.execute(
        "select cluster_id, totals.* exclude (stratum, cluster) from "
        f"(select stratum, cluster, {sums} from {rows} as r join scored on {same} group by all) "
        "as totals join clusters using (stratum, cluster)"
    ).fetchnumpy()
    in_domain = np.asarray(totalled.pop("cluster_id"), np.int64)
    totals = np.zeros((len(stratum_of_cluster), len(scores)))
    totals[in_domain] = np.column_stack(list(totalled.values()))
    for candidate, model, fit in fits:
        own, totals = np.hsplit(totals, [len(model.columns)])
        try:
            df = survey.design_df(in_domain, stratum_of_cluster, len(model.columns))
        except NotEstimable as reason:
            _note_failure(results, candidate, reason)
            continue
        covariance = survey.design_covariance(fit.covariance, own, stratum_of_cluster)
        here = results.within(model=candidate.name)
        report_coefficients(
            here,
            cohort,
            candidate,
            model,
            fit.coefficients,
            covariance,
            method="design_based",
            df=df,
        )


def _note_failure(results: Results, candidate: Candidate, reason: NotEstimable) -> None:
    message = f"{candidate.name} has no design-based odds ratios: {reason}."
    results.within(model=candidate.name).note("no_design", message)
