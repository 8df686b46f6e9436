"""What a logistic model says about its predictors: odds ratios, coefficients and global tests."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from oncomart.learn.features.patterns import add_up
from oncomart.learn.features.terms import Term
from oncomart.learn.logistic import Logistic, LogisticTrainer
from oncomart.learn.recipe import Recipe
from oncomart.stats import regression
from oncomart.stats.descriptive import quantiles
from oncomart.stats.types import Floats, NotEstimable
from oncomart.studies.candidates import Candidate
from oncomart.studies.cohort.pattern_cohort import Cohort
from oncomart.studies.results.result_tables import Results, attempt
from oncomart.studies.validation.validator import with_robust_covariance

_NO_COEFFICIENT = "it only repeats other predictors, or everyone who has it has the same outcome"


def report_effects(results: Results, cohort: Cohort, candidate: Candidate, model: Logistic) -> None:
    for step, (predictor, action, p_value) in enumerate(model.steps, 1):
        results.add("selection", step=step, predictor=predictor, action=action, p_value=p_value)
    if model.fit.method == "firth":
        results.note(
            "separation",
            f"{candidate.name}: a predictor separates the outcomes, so Firth's fit was used.",
        )
    fitted = results.within(method=model.fit.method)
    report_coefficients(fitted, cohort, candidate, model, model.fit.coefficients, model.covariance)
    for term in model.design.terms:
        _report_crude(results.within(adjusted=False), cohort, candidate, term)
    _report_fit(results.within(evaluation="apparent", subgroup="all"), candidate, model)


def report_coefficients(
    results: Results,
    cohort: Cohort,
    candidate: Candidate,
    model: Logistic,
    coefficients: Floats,
    covariance: Floats,
    df: int | None = None,
) -> None:
    """Coefficients and adjusted odds ratios, from estimates for the model's columns."""
    names = [
        ("(Intercept)", None),
        *((t.name, level) for t in model.design.terms for level in t.levels),
    ]
    errors = np.sqrt(covariance.diagonal()).reshape(coefficients.shape[::-1]).T
    for outcome_class, values, own_errors in zip(
        candidate.classes[1:], coefficients.T, errors.T, strict=True
    ):
        for column, value, error in zip(model.columns, values, own_errors, strict=True):
            predictor, level = names[column]
            results.add(
                "coefficients",
                outcome_class=outcome_class,
                predictor=predictor,
                level=level,
                coefficient=value,
                standard_error=error,
            )
    _report_ratios(
        results.within(adjusted=True), cohort, candidate, model, coefficients, covariance, df
    )


def _report_ratios(
    results: Results,
    cohort: Cohort,
    candidate: Candidate,
    model: Logistic,
    coefficients: Floats,
    covariance: Floats,
    df: int | None = None,
) -> None:
    width = len(model.columns)
    for term in model.terms:
        for level, reference, own in _contrasts(term, cohort):
            full = np.zeros(model.design.x.shape[1])
            full[model.block(term)] = own
            contrast = full[model.columns]
            for index, outcome_class in enumerate(candidate.classes[1:]):
                block = slice(index * width, (index + 1) * width)
                error = float(np.sqrt(contrast @ covariance[block, block] @ contrast))
                estimate = float(contrast @ coefficients[:, index])
                found, reason = attempt(partial(regression.odds_ratio, estimate, error, df))
                figures = [*found[0], found[1]] if found else [None] * 4
                results.add(
                    "odds_ratios",
                    outcome_class=outcome_class,
                    predictor=term.name,
                    label=term.input.label,
                    level=level,
                    reference=reference,
                    reason=reason if contrast.any() else _NO_COEFFICIENT,
                    **dict(
                        zip(("odds_ratio", "ci_low", "ci_high", "p_value"), figures, strict=True)
                    ),
                )


def _contrasts(term: Term, cohort: Cohort) -> Iterator[tuple[str, str | None, Floats]]:
    """A spline's own coefficients mean nothing, so it compares its upper and lower quartile."""
    reference = term.class_labels[term.reference] if term.class_labels else None
    plain = list(zip(term.levels, np.eye(len(term.levels)), strict=True))
    if term.knots:
        low, high = quantiles(cohort.columns[term.name], cohort.count, [0.25, 0.75])
        rows = term.design(np.array([low, high]))
        yield f"{high:.3g} (upper quartile)", f"{low:.3g} (lower quartile)", rows[1] - rows[0]
        plain = plain[len(term.knots) - 1 :]
    for level, contrast in plain:
        yield level, reference, contrast


def _report_crude(results: Results, cohort: Cohort, candidate: Candidate, term: Term) -> None:
    """The predictor alone, among the patients who have it."""
    values = cohort.columns[term.name]
    counts = candidate.counts(cohort, term.flags_missing or ~np.isnan(values))
    trainer = LogisticTrainer(
        Recipe(), {term.name: term.input}, {term.name: term.predictor}, {term.name: values}
    )
    try:
        alone = trainer.fit(add_up(trainer.group, counts, trainer.size))
    except NotEstimable as reason:
        results.add("odds_ratios", predictor=term.name, label=term.input.label, reason=str(reason))
        return
    alone = with_robust_covariance(alone, trainer, counts, cohort)
    results = results.within(method=alone.fit.method)
    _report_ratios(results, cohort, candidate, alone, alone.fit.coefficients, alone.covariance)


def _report_fit(results: Results, candidate: Candidate, model: Logistic) -> None:
    n = int(model.counts.sum())
    outcome = candidate.classes[1] if len(candidate.classes) == 2 else "all classes"
    results = results.within(outcome_class=outcome, n=n, events=n - int(model.counts[:, 0].sum()))
    results.metric("nagelkerke_r2", lambda: regression.nagelkerke_r2(model.fit, model.counts))
    x = model.design.x[:, model.columns]
    tests, reason = attempt(lambda: regression.global_tests(x, model.counts, model.fit))
    for name in ("likelihood_ratio", "score", "wald"):
        results.add("tests", test=name, reason=reason, **(tests[name]._asdict() if tests else {}))
    if tests:
        chi_square, df, _ = tests["likelihood_ratio"]
        results.metric(
            "heuristic_shrinkage", lambda: regression.heuristic_shrinkage(chi_square, df or 0)
        )
