"""Everything that a study reports about its validated models."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from oncomart.learn import bootstrap
from oncomart.learn.regression_model import Regression
from oncomart.learn.tuning.classifier import Classifier
from oncomart.studies.reporting.effects import Effects
from oncomart.studies.reporting.paper_tools import report_paper_tools
from oncomart.studies.results.result_tables import Results
from oncomart.studies.validation import evaluation
from oncomart.studies.validation.comparisons import report_comparisons
from oncomart.studies.validation.decisions import threshold_grid
from oncomart.studies.validation.rule_comparison import report_screening
from oncomart.studies.validation.validator import Validated, Validator


def report_models(results: Results, validator: Validator, models: list[Validated]) -> None:
    study, cohort = validator.study, validator.cohort
    resampled = [(m, each) for m in models if (each := _bootstrap(validator, m))]
    groups = evaluation.subgroups(results, cohort, models)
    grid = threshold_grid(study.prevalence or cohort.share_of_events)

    bootstraps = [each for _, each in resampled]
    with (
        bootstrap.running(bootstraps, study.validation.bootstrap) as optimisms,
        ThreadPoolExecutor(1) as beside,
    ):
        compared = beside.submit(
            report_comparisons, results, validator, models
        )  # in its own tables
        for model in models:
            here = results.within(model=model.name)
            evaluation.report_model(here, validator, model, groups, grid)
            report_paper_tools(here, validator, model)
            if isinstance(model.fitted, Regression):
                Effects(here, study.kind, cohort, model.candidate).report(model.fitted)
            if study.screening and model.candidate.gives_probability:
                report_screening(here, validator, model, study.screening)
        evaluation.report_rule(results, validator, groups)
        compared.result()
        for (model, _), optimism in zip(resampled, optimisms, strict=True):
            here = results.within(model=model.name)
            if optimism:
                evaluation.report_optimism(here, model, optimism)
            else:
                here.note("no_bootstrap", f"{model.name}: every bootstrap draw failed.")


def _bootstrap(validator: Validator, model: Validated) -> bootstrap.Bootstrap | None:
    """For the recipes that are quick enough to repeat."""
    study, cohort, candidate = validator.study, validator.cohort, model.candidate
    is_quick = isinstance(model.fitted, Regression if study.holdout else (Regression, Classifier))
    if not (study.validation.bootstrap and is_quick and candidate.trainer and model.fitted):
        return None
    return bootstrap.Bootstrap(
        candidate.trainer,
        bootstrap.Resampler(candidate.trainer, candidate.counts(cohort), cohort.person),
        model.fitted,
        np.column_stack(list(candidate.target.views.values())),
        study.validation.seed,
    )
