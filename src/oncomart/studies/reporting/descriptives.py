"""Table 1, and detection rates by combination of findings."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from oncomart.learn.features.patterns import add_up, group_rows
from oncomart.stats import descriptive
from oncomart.stats.types import Floats
from oncomart.studies.pattern_cohort import Cohort
from oncomart.studies.results.result_tables import ALL, Results, attempt, with_limits
from oncomart.studies.validation.validator import Validator


def report_descriptives(results: Results, cohort: Cohort, names: Iterable[str]) -> None:
    classes = (*cohort.classes, ALL)
    for name in names:
        item = cohort.inputs[name]
        values, position = np.unique(cohort.columns[name], return_inverse=True)
        counts = add_up(position, cohort.counts, len(values))
        with_total = np.column_stack([counts, counts.sum(axis=1)])
        known = ~np.isnan(values)
        missing = with_total[~known].sum(axis=0)
        here = results.within(variable=name, label=item.label, unit=item.unit)
        # Classes that depend on how long each was followed are described, and not compared.
        test = partial((Results() if cohort.followed else here).test, table="descriptive_tests")
        if item.kind == "number" or not known.any():
            lone = bool(cohort.one_hospital(known[position].astype(np.int64), 2).any())
            for outcome_class, own, gaps in zip(classes, with_total.T, missing, strict=True):
                row = {"outcome_class": outcome_class, "missing": gaps, "one_hospital": lone}
                here.add("descriptives", **row, **_summary(values[known], own[known]))
            if len(cohort.classes) == 2:
                test("t", partial(descriptive.t_test, values, counts))
            test("anova", partial(descriptive.anova, values, counts))
            continue
        levels = item.levels if item.kind == "category" else ("no", "yes")
        alone = cohort.one_hospital(position, len(values))
        recorded = with_total[known].sum(axis=0)
        for code, row, lone in zip(values[known], with_total[known], alone[known], strict=True):
            shares = [n / whole if whole else None for n, whole in zip(row, recorded, strict=True)]
            here.within(level=levels[int(code)], one_hospital=bool(lone)).add_columns(
                "descriptives", outcome_class=classes, n=row, missing=missing, share=shares
            )
        test("chi_square", partial(descriptive.chi_square, counts[known]))
        # The thesis's analysis of variance: the outcome, as 0 or 1, across the levels.
        by_side = np.column_stack([~cohort.is_event, cohort.is_event]) * cohort.count[:, None]
        sides = add_up(position, by_side, len(values))
        test("anova", partial(descriptive.anova, np.array([0.0, 1.0]), sides[known].T))


def _summary(values: Floats, counts: Floats) -> dict[str, float | None]:
    if not counts.sum():
        return {"n": 0}
    mean, sd = descriptive.mean_and_sd(values, counts)
    q1, median, q3 = descriptive.quantiles(values, counts, [0.25, 0.5, 0.75])
    return {"n": counts.sum(), "mean": mean, "sd": sd, "median": median, "q1": q1, "q3": q3}


def report_detection_rates(results: Results, validator: Validator) -> None:
    """Findings that are never recorded are left out, as are patients who lack one of the others."""
    study, cohort = validator.study, validator.cohort
    findings = {
        step.label: labels
        for position, step in enumerate(study.combinations)
        if (labels := cohort.labels[f"combination.{position}"]).names
    }
    if not findings or validator.sampling.odds_factor is None:
        return
    known = np.all([labels.codes >= 0 for labels in findings.values()], axis=0)
    group, member = group_rows([labels.codes for labels in findings.values()], len(cohort))
    everyone = validator.scored(cohort.count)
    for number, row in enumerate(member):
        if known[row]:
            words = (f"{label}: {of.names[of.codes[row]]}" for label, of in findings.items())
            sample = everyone.where(group == number)
            rate = with_limits("rate", attempt(sample.risk)[0])
            results.add("detection_rates", combination="; ".join(words), **sample.size, **rate)
