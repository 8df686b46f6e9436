"""What a logistic model says about its predictors: odds ratios, coefficients and global tests."""

import numpy as np

from oncomart.learn import estimates
from oncomart.learn.features.patterns import add_up
from oncomart.learn.features.terms import Term
from oncomart.learn.regression_model import Regression
from oncomart.stats.fitting import regression
from oncomart.stats.types import NotEstimable
from oncomart.studies.candidates import Candidate
from oncomart.studies.cohort.pattern_cohort import Cohort
from oncomart.studies.results.result_tables import Results, attempt


def report_effects(
    results: Results, cohort: Cohort, candidate: Candidate, model: Regression
) -> None:
    for step, (name, action, p_value) in enumerate(model.steps, 1):
        named = {"predictor": name, "label": cohort.inputs[name].label}
        results.add("selection", step=step, **named, action=action, p_value=p_value)
    for term in model.terms:
        results.add(
            "terms",
            predictor=term.name,
            label=term.input.label,
            **term.predictor.model_dump(include={"transform", "floor"}),
            knots=list(term.knots) or None,
            reference=term.class_labels[term.reference] if term.class_labels else None,
        )
    if model.fit.method == "firth":
        results.note(
            "separation",
            f"{candidate.name}: a predictor separates the outcomes, so Firth's fit was used.",
        )
    fitted = results.within(method=model.fit.method)
    report_coefficients(fitted, cohort, candidate, model)
    for term in model.design.terms:
        _report_crude(results.within(adjusted=False), cohort, candidate, model, term)
    _report_fit(results.within(evaluation="apparent", subgroup="all"), candidate, model)


def report_coefficients(
    results: Results, cohort: Cohort, candidate: Candidate, model: Regression, df: int | None = None
) -> None:
    """Coefficients and adjusted odds ratios. `df` is that of a survey's design."""
    for found in estimates.coefficients(model):
        row = found._asdict()
        results.add(
            "coefficients", outcome_class=candidate.target.classes[1 + row.pop("outcome")], **row
        )
    _report_ratios(results.within(adjusted=True), cohort, candidate, model, df)


def _report_ratios(
    results: Results, cohort: Cohort, candidate: Candidate, model: Regression, df: int | None = None
) -> None:
    for found in estimates.ratios(model, cohort.columns, cohort.count, df):
        row = found._asdict()
        row["odds_ratio"] = row.pop("ratio")
        results.add(
            "odds_ratios", outcome_class=candidate.target.classes[1 + row.pop("outcome")], **row
        )


def _report_crude(
    results: Results, cohort: Cohort, candidate: Candidate, model: Regression, term: Term
) -> None:
    """The predictor alone, among the patients who have it."""
    counts = candidate.counts(cohort, term.flags_missing or ~np.isnan(cohort.columns[term.name]))
    trainer = model.trainer.alone(term)
    try:
        alone = trainer.fit(add_up(trainer.group, counts, trainer.size))
    except NotEstimable as reason:
        results.add("odds_ratios", predictor=term.name, label=term.input.label, reason=str(reason))
        return
    alone = alone.with_patients(trainer.group, counts, cohort.cluster)
    _report_ratios(results.within(method=alone.fit.method), cohort, candidate, alone)


def _report_fit(results: Results, candidate: Candidate, model: Regression) -> None:
    n = int(model.counts.sum())
    outcome = candidate.target.classes[1] if len(candidate.target.classes) == 2 else "all classes"
    results = results.within(outcome_class=outcome, n=n, events=n - int(model.counts[:, 0].sum()))
    results.metric("nagelkerke_r2", lambda: regression.nagelkerke_r2(model.fit))
    tests, reason = attempt(model.global_tests)
    for name in ("likelihood_ratio", "score", "wald"):
        results.add("tests", test=name, reason=reason, **(tests[name]._asdict() if tests else {}))
    if tests:
        chi_square, df, _ = tests["likelihood_ratio"]
        results.metric(
            "heuristic_shrinkage", lambda: regression.heuristic_shrinkage(chi_square, df or 0)
        )
