"""Choosing a threshold. Everywhere, a score at or above it is positive."""

from typing import Any

from oncomart.stats import thresholds
from oncomart.stats.roc import roc_curve
from oncomart.stats.types import Floats
from oncomart.studies.outcomes.sample import Sample
from oncomart.studies.results.result_tables import Results, attempt
from oncomart.studies.study_file import Requirement

_NEAR_ENOUGH = 0.02


def choose_cutoff(
    required: Requirement | None, score: Floats, events: Floats, nonevents: Floats
) -> float:
    """Youden's, if nothing is required."""
    curve = roc_curve(score, events, nonevents)
    if required is None:
        cutoff = thresholds.youden_cutoff(curve)
    elif required.sensitivity:
        cutoff = thresholds.cutoff_for_sensitivity(curve, required.sensitivity)
    else:
        cutoff = thresholds.cutoff_for_specificity(curve, required.specificity or 0)
    return _clear_of_scores(cutoff, score)


def _clear_of_scores(cutoff: float, score: Floats) -> float:
    """Halfway to the next lower score, or to 0. Rounding and refitting move a group of equal
    scores a little, and must not take it across the threshold."""
    floor = 0.0 if score.min() > 0 else score.min() - 1
    return float((cutoff + score[score < cutoff].max(initial=floor)) / 2)


def choose_threshold(required: Requirement, sample: Sample) -> float | None:
    """The one that meets the requirement, or else the nearest that flags anyone."""
    if not sample.fewest_patients:
        return None
    found, _ = attempt(lambda: choose_cutoff(required, *sample.merged))
    return _clear_of_scores(sample.score.max(), sample.score) if found is None else found


def report_ties(
    results: Results, title: str, required: Requirement, threshold: float, sample: Sample
) -> None:
    """Says what is reached, where equal scores keep it from what is required."""
    positive = sample.score >= threshold
    sides = {"sensitivity": (sample.events, positive), "specificity": (sample.nonevents, ~positive)}
    reached = {name: side @ right / side.sum() for name, (side, right) in sides.items()}
    measure, target = required.named
    gap = reached[measure] - target
    if -1e-9 <= gap <= max(_NEAR_ENOUGH, 1 / sides[measure][0].sum()):
        return
    how = "flags everyone" if positive.all() else "overshoots it" if gap > 0 else "falls short"
    results.note(
        "threshold_ties",
        f"{title} gives many records the same score, so no threshold gives just the {measure} of "
        f"{target * 100:g}% that is required. Its threshold {how}.",
        f"On the records that it was chosen on, it reaches a sensitivity of "
        f"{reached['sensitivity']:.1%} and a specificity of {reached['specificity']:.1%}.",
    )


def describe_policy(policy: float | Requirement | None) -> dict[str, Any]:
    """The study's columns about its threshold."""
    if policy is None:
        return {}
    measure, target = policy.named if isinstance(policy, Requirement) else (None, policy)
    return {
        "threshold_policy": f"{measure or 'probability'} of at least {target * 100:g}%",
        "threshold_measure": measure,
        "threshold_target": measure and target,
    }
