"""Odds ratios that respect a sample's weights, strata and clusters.

Weights stay out of the patterns, whose counts are frequencies. The database totals them.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from oncomart.learn.features.design import design_matrix
from oncomart.learn.onnx.card import Input
from oncomart.learn.regression_model import Regression
from oncomart.stats.fitting import survey
from oncomart.stats.fitting.regression import class_probabilities
from oncomart.stats.types import Floats, Ints, NotEstimable
from oncomart.studies.candidates import Candidate
from oncomart.studies.cohort.assembly import requirements
from oncomart.studies.cohort.patterns_query import TrainingRows
from oncomart.studies.cohort.study_records import input_values
from oncomart.studies.pattern_cohort import Cohort
from oncomart.studies.reporting.effects import Effects
from oncomart.studies.results.result_tables import Results
from oncomart.studies.study_file import Survey

_IS_SAMPLED = "weight > 0 and stratum is not null and cluster is not null"


def report_design_based(
    results: Results,
    training: TrainingRows,
    design: Survey,
    cohort: Cohort,
    wide_inputs: Mapping[str, Input],
    models: list[tuple[Candidate, Regression]],
) -> None:
    """For each binary logistic model, with the predictors and coding of its unweighted fit."""
    sample = _WeightedSample(training, design, wide_inputs)
    if not len(sample.stratum_of_cluster):
        message = "No design-based odds ratios: no row has a weight, stratum and cluster."
        results.note("no_design", message)
        return
    patterns, wide = sample.patterns()
    if lacking := int(cohort.count.sum() - patterns["n"].to_numpy().sum()):
        summary = "The design-based odds ratios leave out rows with no weight, stratum or cluster."
        results.note("no_design", summary, "{n:,} rows lack one.", n=lacking)
    columns = {n: cohort.inputs[n].recode(values, wide_inputs[n]) for n, values in wide.items()}
    event = patterns[sample.keys[-1]].to_numpy().astype(float)
    weighted = np.column_stack([1 - event, event]) * patterns["total"].to_numpy()[:, None]

    fits, scores = [], []
    for candidate, model in models:
        x = design_matrix(model.design.parts, columns)[:, model.columns]
        try:
            rows, estimable = survey.estimable_part(x, weighted)
            x = x[:, estimable]
            fit = survey.fit_survey_logistic(x, weighted * rows[:, None])
        except NotEstimable as reason:
            _note_failure(results, candidate, reason)
            continue
        fits.append((candidate, replace(model, columns=model.columns[estimable]), fit))
        scores += list(x.T * rows * (event - class_probabilities(x, fit.coefficients)[:, 1]))
    if not fits:
        return
    in_domain, totals = sample.cluster_totals(patterns, scores)
    for candidate, model, fit in fits:
        own, totals = np.hsplit(totals, [len(model.columns)])
        try:
            df = survey.design_df(in_domain, sample.stratum_of_cluster, len(model.columns))
        except NotEstimable as reason:
            _note_failure(results, candidate, reason)
            continue
        covariance = survey.design_covariance(fit.covariance, own, sample.stratum_of_cluster)
        here = results.within(model=candidate.name)
        weighted_model = replace(model, fit=fit, robust_covariance=covariance)
        effects = Effects(here, training.records.study.kind, cohort, candidate)
        effects.report_adjusted(weighted_model, "design_based", df)


class _WeightedSample:
    """The cohort as a domain of the design, whose clusters are those of the whole table."""

    def __init__(self, training: TrainingRows, design: Survey, inputs: Mapping[str, Input]) -> None:
        records = training.records
        self._study, self._connection, self._inputs = records.study, records.connection, inputs
        parts = ", ".join(f"({sql}) as {name}" for name, sql in design.model_dump().items())
        self._connection.execute(
            "create or replace temp table clusters as select *, "
            "row_number() over (order by stratum, cluster) - 1 as cluster_id, "
            "dense_rank() over (order by stratum) as stratum_id "
            f"from (select distinct stratum, cluster from (select {parts} from {records.source}) "
            f"where {_IS_SAMPLED})"
        )
        strata = self._connection.execute("select stratum_id from clusters order by cluster_id")
        self.stratum_of_cluster = np.asarray(strata.fetchnumpy()["stratum_id"], np.int64)
        names = self._study.definitions()
        values = [records.value(n, as_text=inputs[n].kind == "category") for n in names]
        named = {f"k{i}": sql for i, sql in enumerate([*values, records.is_positive])}
        self.keys = list(named)
        selected = ", ".join(f"{sql} as {key}" for key, sql in named.items())
        rows = f"select {selected}, {parts} from {training.rows}"
        self._rows = f"(select * from ({rows}) where {_IS_SAMPLED})"

    def patterns(self) -> tuple[pa.Table, dict[str, Floats]]:
        """Total weights by predictors and outcome, without the rows that the cohort leaves out."""
        keys = ", ".join(self.keys)
        patterns = self._connection.sql(
            f"select {keys}, fsum(weight) as total, count(*) as n from {self._rows} "
            f"group by all order by {keys}"
        ).to_arrow_table()
        names = zip(self._study.definitions(), self.keys, strict=False)
        columns = {name: input_values(self._inputs[name], patterns[key]) for name, key in names}
        usable = np.ones(len(patterns), bool)
        for _, meets in requirements(self._study, self._inputs, columns):
            usable &= meets
        return patterns.filter(usable), {name: values[usable] for name, values in columns.items()}

    def cluster_totals(self, patterns: pa.Table, scores: list[Floats]) -> tuple[Ints, Floats]:
        """The clusters that have rows in the cohort, and every cluster's weighted total scores."""
        scored = {key: patterns[key] for key in self.keys}
        scored |= {f"s{i}": score for i, score in enumerate(scores)}
        self._connection.register("scored", pa.table(scored))
        same = " and ".join(f"r.{key} is not distinct from scored.{key}" for key in self.keys)
        sums = ", ".join(f"sum(weight * s{i}) as s{i}" for i in range(len(scores)))
        found = self._connection.execute(
            "select cluster_id, totals.* exclude (stratum, cluster) from (select stratum, cluster, "
            f"{sums} from {self._rows} as r join scored on {same} group by all) as totals "
            "join clusters using (stratum, cluster)"
        ).fetchnumpy()
        in_domain = np.asarray(found.pop("cluster_id"), np.int64)
        totals = np.zeros((len(self.stratum_of_cluster), len(scores)))
        totals[in_domain] = np.column_stack(list(found.values()))
        return in_domain, totals


def _note_failure(results: Results, candidate: Candidate, reason: NotEstimable) -> None:
    message = f"{candidate.name} has no design-based odds ratios: {reason}."
    results.within(model=candidate.name).note("no_design", message)
