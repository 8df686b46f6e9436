"""Plain words for what the results say."""

import re

from oncomart.presentation.numbers import ABSENT
from oncomart.presentation.rows import Row

INTENDED_USE = "This supports a clinician's judgement. It is not a certified medical device."
SYNTHETIC = (
    "These patients are invented. They show that the pipeline works, not how good a model is."
)

EVALUATIONS = {
    "cross_validated": "Cross-validated",
    "holdout": "Held-out patients",
    "external": "External validation",
    "optimism_corrected": "Corrected by bootstrap",
    "site_held_out": "Each site held out",
    "temporal": "Later patients",
    "apparent": "Apparent (flattering)",
}
HOW_VALIDATED = {
    "cross_validated": "Each record was predicted by a fit that had not seen that patient.",
    "holdout": "These records were set aside before the model was fitted.",
    "external": "The equation was fitted elsewhere, and is judged here as published.",
}
METRICS = {
    "auc": "AUC",
    "c_index": "Harrell's C",
    "uno_c": "Uno's C",
    "observed_over_expected": "Observed / expected",
    "calibration_slope": "Calibration slope",
    "calibration_intercept": "Calibration intercept",
    "brier": "Brier score",
}
KINDS = {"local": "Fitted here", "published": "Published", "recalibrated": "Recalibrated"}
_ABBREVIATION = re.compile(r"\b(psa|bmi|isup|dre|fit(?= \w)|id|icd|svm|knn|auc)\b")


def words(name: str) -> str:
    """A column, class or level name, for the start of a line."""
    return sentence(_ABBREVIATION.sub(lambda letters: letters[0].upper(), name.replace("_", " ")))


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def is_risk(study: Row) -> bool:
    return bool(study["probability_label"] == "Risk")


def guides_a_procedure(study: Row) -> bool:
    """A risk of disease now decides who is examined. One of an event in years to come may not."""
    return is_risk(study) and not study["horizon_label"]


def is_unscaled(study: Row) -> bool:
    """A cohort sampled by outcome, with no prevalence stated, ranks patients but gives no risk."""
    return bool(study["enriched"] and not study["prevalence"])


def why_no_model(study: Row) -> str:
    return study["reason"] or "No model of this study is live."


def probability_name(study: Row) -> str:
    """What to call a model's output in running text. Not every outcome is a risk."""
    return "score" if is_unscaled(study) else "risk" if is_risk(study) else "chance"


def horizon(study: Row) -> str:
    """Such as " within 5 years", to follow a word for risk. Empty for other outcomes."""
    return f" {study['horizon_label']}" if study["horizon_label"] else ""


def probability_title(study: Row) -> str:
    return str(study["probability_label"]).rstrip(",").removesuffix(horizon(study)) + horizon(study)


def cases(study: Row) -> str:
    is_cancer = guides_a_procedure(study) and "cancer" in study["outcome_label"].lower()
    return "cancers" if is_cancer else "cases"


def outcome(study: Row) -> str:
    return str(study["outcome_label"]).removesuffix(horizon(study)) + horizon(study)


def grade(study: Row, level: str) -> str:
    return f"{words(study['severity_label'] or 'grade')} {level.replace('_', ' ')}"


def result(positive: bool | None) -> str:
    return ABSENT if positive is None else "Positive" if positive else "Negative"


def small_cells(limit: int) -> str:
    return (
        f"To protect patients, counts of 1 to {limit} are hidden, with the figures that would give "
        "them away. A dash stands for a figure that is hidden or cannot be computed."
    )
