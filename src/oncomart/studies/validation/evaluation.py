"""Every validation figure of one model, for each evaluation, class and subgroup."""

from contextlib import suppress

import numpy as np

from oncomart.learn.bootstrap import Optimism
from oncomart.stats.descriptive import quantiles
from oncomart.stats.types import Flags, NotEstimable
from oncomart.studies.cohort.exclusions import Remaining, report_if_biased
from oncomart.studies.cohort.patterns_query import PERIOD, RULE, SITE
from oncomart.studies.outcomes.sample import Sample
from oncomart.studies.pattern_cohort import Cohort
from oncomart.studies.results.result_tables import ALL, CLINICAL_RULE, COMMON, Results
from oncomart.studies.study_file import Requirement
from oncomart.studies.validation import accuracy, decisions
from oncomart.studies.validation.thresholding import report_ties
from oncomart.studies.validation.validator import MOST_SITES, Validated, Validator

_LIMITS = {"auc": (0, 1), "c_index": (0, 1), "brier": (0, 1)}


def subgroups(results: Results, cohort: Cohort, models: list[Validated]) -> dict[str, Flags]:
    groups: dict[str, Flags] = {}
    for key, labels in cohort.labels.items():
        column = key.removeprefix("subgroup.")
        if column == key and key not in (SITE, PERIOD):
            continue
        if len(labels.names) > MOST_SITES:
            summary = f"{column} has over {MOST_SITES} values, so no figures are given for each."
            results.note("too_many_groups", summary)
        elif len(labels.names) > 1:
            groups |= {f"{column}={v}": labels.codes == code for code, v in enumerate(labels.names)}
    # The patients whom every model can score, so that the models can be compared.
    common = np.all([m.candidate.rows | bool(m.candidate.recipe.only) for m in models], axis=0)
    return groups if common.all() else groups | {COMMON: common}


def report_model(
    results: Results,
    validator: Validator,
    model: Validated,
    groups: dict[str, Flags],
    grid: list[float],
) -> None:
    positive_view = validator.study.positive_name
    is_probability = model.candidate.gives_probability
    _report_reach(results, validator, model)
    for name, evaluation in model.evaluations.items():
        if evaluation.failures:
            results.note(
                "failed_split",
                f"{model.name}: {len(evaluation.failures)} {name.replace('_', ' ')} fits failed, "
                f"and their patients are not in those figures ({evaluation.failures[0]}).",
            )
        is_validated = name == model.validated_by
        wanted = groups if is_validated else {}
        if by := {"site_held_out": SITE, "temporal": PERIOD}.get(name):
            wanted = {key: rows for key, rows in groups.items() if key.startswith(f"{by}=")}
        for view in model.candidate.target.views:
            whole = validator.sample(model, name, view)
            if not len(whole.rows):
                continue
            of_view = results.within(evaluation=name, outcome_class=view, subgroup=ALL)
            accuracy.report_ranking(of_view, whole)
            if is_probability:
                accuracy.report_calibration(of_view, whole, fitted_here=name == "apparent")
            if is_validated:
                accuracy.report_distribution(of_view, whole, is_probability=is_probability)
            for subgroup, sample in _parts(whole, wanted).items():
                here = of_view.within(subgroup=subgroup)
                accuracy.report_metrics(here, sample, is_probability=is_probability)
                with suppress(NotEstimable):  # nobody was followed to the horizon, as metrics say
                    if view in evaluation.youden:
                        _report_youden(here, sample, evaluation.youden[view])
                    own = model.threshold if view == positive_view else None
                    has_decisions = is_probability and (is_validated or name == "apparent")
                    _report_thresholds(here, sample, own, grid if has_decisions else None)


def _report_thresholds(
    results: Results, sample: Sample, own: float | None, grid: list[float] | None
) -> None:
    if own is not None:
        figures = decisions.cutoff_figures(sample, sample.score >= own)
        results.add("cutoffs", policy="study", threshold=own, **figures)
    if grid is not None:
        at = sorted({*grid, *([own] if own and 0 < own < 1 else [])})
        decisions.report_decisions(results, sample, {t: sample.score >= t for t in at}, own)


def _parts(whole: Sample, groups: dict[str, Flags]) -> dict[str, Sample]:
    """The whole and each of its subgroups, where they have anyone."""
    parts = {ALL: whole} | {name: whole.where(rows) for name, rows in groups.items()}
    return {name: part for name, part in parts.items() if len(part.rows)}


def _report_reach(results: Results, validator: Validator, model: Validated) -> None:
    """Where a model is judged on less than the cohort, or cannot reach what the study requires."""
    cohort, candidate, policy = validator.cohort, model.candidate, validator.study.threshold
    rows = candidate.rows
    if not (rows.all() or candidate.recipe.only):
        whole, own = (
            Remaining.of("", cohort, kept, ~kept, "range") for kept in (rows | True, rows)
        )
        results.note(
            "fewer_records",
            f"{candidate.title} is judged only on the records within its range.",
            "There are {n:,}, and {events:,} of them have the outcome.",
            n=own.n,
            events=own.events,
        )
        report_if_biased(results, f"The range of {candidate.title}", whole, own)
    if isinstance(policy, Requirement) and model.threshold is not None:
        chosen_on = validator.sample(model, "apparent" if model.fitted else None)
        report_ties(results, candidate.title, policy, model.threshold, chosen_on)


def _report_youden(results: Results, sample: Sample, cutoffs: np.ndarray) -> None:
    """Each fold has its own cut-off, chosen on the others; the median is the one reported."""
    sample = sample.where(~np.isnan(cutoffs))
    if len(sample.rows):
        own = cutoffs[sample.rows]
        typical = quantiles(own, sample.count, [0.5])[0]
        figures = decisions.cutoff_figures(sample, sample.score >= own)
        results.add("cutoffs", policy="youden", threshold=typical, **figures)


def report_rule(results: Results, validator: Validator, groups: dict[str, Flags]) -> None:
    """Today's rule, on the whole cohort and on the holdout. Unknown counts as not positive."""
    cohort = validator.cohort
    if RULE not in cohort.flags:
        return
    everyone = validator.scored(cohort.flags[RULE])
    samples = {"external": everyone}
    if validator.held_out is not None:
        samples["holdout"] = everyone.where(validator.held_out)
    results = results.within(model=CLINICAL_RULE, outcome_class=validator.study.positive_name)
    for evaluation, whole in samples.items():
        for subgroup, sample in _parts(whole, groups).items():
            here = results.within(evaluation=evaluation, subgroup=subgroup)
            with suppress(NotEstimable):
                here.add(
                    "cutoffs", policy=RULE, **decisions.cutoff_figures(sample, sample.score > 0)
                )
                decisions.report_decisions(here, sample, {None: sample.score > 0}, None)


def report_optimism(results: Results, model: Validated, optimism: Optimism) -> None:
    """Apparent figures less their optimism. The interval is the apparent one, moved with it."""
    apparent = {
        (row["outcome_class"], row["metric"]): row
        for row in results.rows["metrics"]
        if (row["model"], row["evaluation"], row["subgroup"]) == (model.name, "apparent", ALL)
    }
    for view, gaps in zip(model.candidate.target.views, optimism.mean, strict=True):
        size = {key: apparent[view, "auc"][key] for key in ("n", "events")}
        here = results.within(
            evaluation="optimism_corrected", outcome_class=view, subgroup=ALL, **size
        )
        for metric, gap in zip(optimism.metrics, gaps, strict=True):
            row = apparent[view, metric]
            limits = _LIMITS.get(metric, (-np.inf, np.inf))
            moved = {
                key: None if row[key] is None else np.clip(row[key] - gap, *limits)
                for key in ("value", "ci_low", "ci_high")
            }
            reason = row["reason"] or ("no draw gave this figure" if np.isnan(gap) else None)
            here.add("metrics", metric=metric, reason=reason, **moved)
        here.add("metrics", metric="bootstrap_draws", value=float(optimism.draws))
        here.add("metrics", metric="bootstrap_failed_draws", value=float(optimism.failed))
