"""Comparing screening rules for a serial marker at equal specificity."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from oncomart.stats.inference import wald_interval
from oncomart.stats.serial_markers import Baseline, fit_baseline
from oncomart.stats.thresholds import exact_binomial_p, proportion
from oncomart.stats.types import Estimate, Flags, Floats, NotEstimable
from oncomart.studies.cohort.patterns_query import SEVERITY
from oncomart.studies.outcomes.sample import Sample
from oncomart.studies.pattern_cohort import Cohort
from oncomart.studies.results.result_tables import SIGNIFICANCE, Results, attempt, with_limits
from oncomart.studies.study_file import Requirement, Screening
from oncomart.studies.validation import marker_rules
from oncomart.studies.validation.decisions import cutoff_figures
from oncomart.studies.validation.thresholding import choose_cutoff
from oncomart.studies.validation.validator import Validated, Validator

TARGET, FIXED = "target specificity", "specificity of the fixed cut-off"
FOUR_CONDITIONS, SINGLE, BASELINE = "four_conditions", "single_cutoff", "personal_baseline"
_LABELS = {
    FOUR_CONDITIONS: "Four-condition rule (a reconstruction)",
    "model": "The model alone",
    SINGLE: "A single cut-off on the last value",
    "velocity": "Velocity alone",
    BASELINE: "Personal baseline",
}


@dataclass(frozen=True)
class _Decision:
    positive: Flags
    cutoff: float | None  # chosen on all the tests, for use on new ones
    reason: str | None = None


def report_screening(
    results: Results, validator: Validator, model: Validated, screening: Screening
) -> None:
    """Risks are the validated ones, and each fold's cut-off is chosen on the other folds."""
    sample = validator.sample(model)
    columns = {name: validator.cohort.columns[name] for name in marker_rules.COLUMNS}
    sample = sample.where(~np.isnan(columns["velocity_per_month"]))
    if not (sample.events.any() and sample.nonevents.any()):
        return
    baseline, _ = attempt(lambda: _fit_baseline(validator.cohort))
    columns = {name: values[sample.rows] for name, values in columns.items()}
    scores = {
        "model": sample.score,
        SINGLE: columns["value"],
        "velocity": columns["velocity_per_month"],
    }
    if screening.velocity_cutoff:
        conditions = marker_rules.condition(
            columns, screening.marker_cutoff, screening.velocity_cutoff
        )
        scores[FOUR_CONDITIONS] = marker_rules.four_condition_score(conditions, sample.score)
    if baseline:
        scores[BASELINE] = marker_rules.baseline_score(columns, baseline)
    as_used = _Decision(columns["value"] >= screening.marker_cutoff, screening.marker_cutoff)
    specificities = {
        TARGET: screening.specificity,
        FIXED: sample.share(~as_used.positive, ~sample.is_event).value,
    }
    fold = validator.cohort.bucket[sample.rows] % validator.study.validation.folds
    cutoffs = {}
    for setting, specificity in specificities.items():
        found = {}
        for rule in (rule for rule in _LABELS if rule in scores):
            decision = as_used
            if (rule, setting) != (SINGLE, FIXED):
                decision = _decide(sample, scores[rule], fold, specificity, rule)
            cutoffs[rule, setting] = decision.cutoff
            found[rule] = _report(
                results.within(rule=rule, setting=setting), sample, decision, rule
            )
        _report_pairs(results.within(setting=setting), found)
    results.add(
        "screening_settings",
        **screening.model_dump(),
        probability_cutoff=cutoffs.get((FOUR_CONDITIONS, TARGET)),
        baseline_z=cutoffs.get((BASELINE, TARGET)),
        **{
            f"baseline_{name}": value
            for name, value in (baseline._asdict() if baseline else {}).items()
        },
    )


def _decide(
    sample: Sample, score: Floats, fold: np.ndarray, specificity: float, rule: str
) -> _Decision:
    requirement = Requirement.model_construct(specificity=specificity)
    is_rule = rule == FOUR_CONDITIONS

    def cutoff(rows: Flags) -> float | None:
        events, nonevents = sample.events[rows], sample.nonevents[rows]
        found, _ = attempt(lambda: choose_cutoff(requirement, score[rows], events, nonevents))
        return float(np.clip(found, 0, 1)) if is_rule and found is not None else found

    strictest = marker_rules.ALWAYS if is_rule else np.inf
    positive = np.zeros(len(score), bool)
    for held in np.unique(fold):
        own = cutoff(fold != held)
        positive[fold == held] = score[fold == held] >= (strictest if own is None else own)
    overall = cutoff(np.ones(len(score), bool))
    reason = f"No cut-off reaches a specificity of {specificity:.1%}"
    reason += ": two conditions ignore it, and only those are applied." if is_rule else "."
    return _Decision(positive, overall, reason if overall is None else None)


def _report_pairs(results: Results, found: dict[str, Flags]) -> None:
    """Only the people whose cancer one rule finds and the other misses tell two rules apart."""
    for a, b in combinations((rule for rule in found if len(found[rule])), 2):
        only_a, only_b = int((found[a] & ~found[b]).sum()), int((found[b] & ~found[a]).sum())
        p_value = exact_binomial_p(only_a, only_a + only_b)
        better = (a if only_a > only_b else b) if p_value < SIGNIFICANCE else None
        row = {"only_a": only_a, "only_b": only_b, "p_value": p_value, "better_rule": better}
        results.add("screening_pairs", rule_a=a, rule_b=b, **row)


def _report(results: Results, sample: Sample, decision: _Decision, rule: str) -> Flags:
    """Returns, for each person with a cancer, whether the rule finds it."""
    figures = cutoff_figures(sample, decision.positive)
    kept = ("tp", "fp", "fn", "tn", "sensitivity", "specificity", "ppv")
    row = {name: value for name, value in figures.items() if name.split("_")[0] in kept}
    people, reason = attempt(lambda: _cases(sample, decision.positive))
    if people is not None:
        found = [lead for _, lead in people if lead is not None]
        row |= {"cancers": len(people), "cancers_found": len(found)}
        row |= with_limits("lead_time_days", _mean(np.array(found)))
        by_stage: dict[str, list[bool]] = {}
        if (stage := sample.cohort.labels.get(SEVERITY)) and stage.names:
            for pattern, lead in people:
                name = (*stage.names, "unknown")[stage.codes[pattern]]
                by_stage.setdefault(name, []).append(lead is not None)
        for name, each in sorted(by_stage.items()):
            share = with_limits("share_found", proportion(sum(each), len(each)))
            counts = {"cancers": len(each), "cancers_found": sum(each)}
            results.add("screening_stages", stage=name, **counts, **share)
    results.add(
        "screening",
        label=_LABELS[rule],
        cutoff=decision.cutoff,
        is_reconstruction=rule == FOUR_CONDITIONS,
        reason=decision.reason or reason or figures["reason"],
        **row,
    )
    return np.array([lead is not None for _, lead in people or ()], bool)


def _cases(sample: Sample, positive: Flags) -> list[tuple[int, float | None]]:
    """For each person with a test labelled cancer: one of their patterns, and the lead time if
    such a test was positive. It runs from the first of the unbroken positives that lead there."""
    cohort = sample.cohort
    days = cohort.columns["days_to_diagnosis"][sample.rows]
    person = _people(cohort)[sample.rows]
    tests: dict[int, list[int]] = {}
    of_cases = np.flatnonzero(np.isin(person, person[sample.is_event]))
    for row in of_cases[np.argsort(-days[of_cases], kind="stable")]:
        tests.setdefault(person[row], []).append(row)
    people = []
    for rows in tests.values():
        start, lead = None, None
        for row in rows:
            start = (days[row] if start is None else start) if positive[row] else None
            if start is not None and sample.is_event[row]:
                lead = start
                break
        people += [(int(sample.rows[rows[0]]), lead)] * cohort.patients(sample.rows[rows[:1]])
    return people


def _fit_baseline(cohort: Cohort) -> Baseline:
    """From the whole series of each person who was never diagnosed, as of their last test here."""
    columns = cohort.columns
    healthy = np.flatnonzero(np.isnan(columns["days_to_diagnosis"]) & (columns["value"] > 0))
    latest_first = healthy[np.argsort(-columns["earlier_count"][healthy], kind="stable")]
    last = latest_first[np.unique(_people(cohort)[latest_first], return_index=True)[1]]
    if cohort.patient is None:
        last = np.repeat(last, cohort.count[last].astype(int))
    logged, earlier = np.log(columns["value"][last]), columns["earlier_count"][last]
    total = logged + earlier * np.nan_to_num(columns["earlier_log_mean"][last])
    squares = logged**2 + np.nan_to_num(columns["earlier_log_sum_squares"][last])
    results = earlier + 1
    return fit_baseline(results, total / results, np.maximum(squares - total**2 / results, 0))


def _people(cohort: Cohort) -> np.ndarray:
    if cohort.patient is None and cohort.cluster is not None:
        raise NotEstimable("there are too many people to follow one by one")
    return np.arange(len(cohort)) if cohort.patient is None else cohort.patient


def _mean(values: Floats) -> Estimate | None:
    if len(values) < 2:
        return Estimate(float(values[0])) if len(values) else None
    return wald_interval(values.mean(), values.std(ddof=1) / len(values) ** 0.5, len(values) - 1)
