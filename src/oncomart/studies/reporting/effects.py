"""What a regression says about its predictors: ratios, coefficients and tests."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oncomart.learn import estimates
from oncomart.learn.features.patterns import add_up
from oncomart.learn.features.terms import Term
from oncomart.learn.regression_model import Regression
from oncomart.learn.regression_trainer import RegressionTrainer
from oncomart.stats.fitting.regression import global_tests, heuristic_shrinkage
from oncomart.stats.types import NotEstimable
from oncomart.studies.candidates import Candidate
from oncomart.studies.outcomes.kind import OutcomeKind
from oncomart.studies.pattern_cohort import Cohort
from oncomart.studies.results.result_tables import ALL, Results, attempt


@dataclass(frozen=True)
class Effects:
    results: Results
    kind: OutcomeKind
    cohort: Cohort
    candidate: Candidate

    def report(self, model: Regression) -> None:
        results, labels = self.results, {part.name: part.label for part in model.design.parts}
        for step, (name, action, p_value) in enumerate(model.steps, 1):
            named = {"predictor": name, "label": labels.get(name)}
            results.add("selection", step=step, **named, action=action, p_value=p_value)
        for term in model.terms:
            results.add(
                "terms",
                predictor=term.name,
                label=term.label,
                **term.predictor.model_dump(include={"transform", "floor"}),
                knots=list(term.knots) or None,
                reference=term.class_labels[term.reference] if term.class_labels else None,
            )
        if model.fit.method == "firth":
            summary = "a predictor separates the outcomes, so Firth's fit was used."
            results.note("separation", f"{self.candidate.name}: {summary}")
        self.report_adjusted(model, model.fit.method)
        for term in model.design.terms:
            self._report_crude(term)
        self._report_fit(model, labels)

    def report_adjusted(self, model: Regression, method: str, df: int | None = None) -> None:
        """Coefficients and adjusted ratios. `df` is that of a survey's design."""
        here = self.results.within(method=method, adjusted=True)
        for found in estimates.coefficients(model):
            row = found._asdict()
            here.within(**self._about(row.pop("outcome"))).add("coefficients", **row)
        replace(self, results=here)._report_ratios(model, df)

    def _about(self, position: int) -> dict[str, Any]:
        return self.kind.effect_of(self.candidate.target.classes, position)

    def _report_ratios(self, model: Regression, df: int | None = None) -> None:
        for found in estimates.ratios(model, self.cohort.columns, self.cohort.count, df):
            row = found._asdict()
            row[self.kind.ratio] = row.pop("ratio")
            self.results.within(**self._about(row.pop("outcome"))).add(f"{self.kind.ratio}s", **row)

    def _report_crude(self, term: Term) -> None:
        """The predictor alone, among the patients who have it."""
        cohort, here = self.cohort, self.results.within(adjusted=False)
        recorded = term.flags_missing or ~np.isnan(cohort.columns[term.name])
        assert isinstance(self.candidate.trainer, RegressionTrainer)
        counts, trainer = (
            self.candidate.counts(cohort, recorded),
            self.candidate.trainer.alone(term),
        )
        try:
            alone = trainer.fit(add_up(trainer.group, counts, trainer.size))
        except NotEstimable as why:
            here.add(f"{self.kind.ratio}s", predictor=term.name, label=term.label, reason=str(why))
            return
        alone = trainer.with_patients(alone, counts, cohort.cluster)
        replace(self, results=here.within(method=alone.fit.method))._report_ratios(alone)

    def _report_fit(self, model: Regression, labels: dict[str, str]) -> None:
        classes = self.candidate.target.classes
        results = self.results.within(
            evaluation="apparent",
            subgroup=ALL,
            outcome_class=classes[1] if len(classes) == 2 else "all classes",
            n=model.counts.sum(),
            events=model.counts[:, 1 : len(classes)].sum(),
        )
        self.kind.report_fit(results, self.candidate.title, model)
        tests, reason = attempt(lambda: global_tests(model.fit))
        for name in ("likelihood_ratio", "score", "wald"):
            figures = tests[name]._asdict() if tests else {}
            results.add("tests", test=name, reason=reason, **figures)
        if tests:
            chi_square, df, _ = tests["likelihood_ratio"]
            results.metric("heuristic_shrinkage", lambda: heuristic_shrinkage(chi_square, df or 0))
        for name, test in (attempt(model.interaction_tests)[0] or {}).items():
            named = {"predictor": name, "label": labels[name]}
            results.add("tests", test="interaction", **named, **test._asdict())
