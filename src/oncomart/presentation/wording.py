"""Plain words for what the results say."""

import re

from oncomart.presentation.blocks import Notice
from oncomart.presentation.numbers import ABSENT

INTENDED_USE = "This supports a clinician's judgement. It is not a certified medical device."
SYNTHETIC = Notice(
    "These patients are invented. They show that the pipeline works, not how good a model is.",
    "care",
    "Synthetic data.",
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
AUC, C_INDEX, RATIO, SLOPE = "auc", "c_index", "observed_over_expected", "calibration_slope"
METRICS = {
    AUC: "AUC",
    C_INDEX: "Harrell's C",
    "uno_c": "Uno's C",
    RATIO: "observed over expected",
    SLOPE: "calibration slope",
    "calibration_intercept": "calibration intercept",
    "brier": "Brier score",
}
IDEAL = {RATIO: 1, SLOPE: 1}
KINDS = {"local": "Fitted here", "published": "Published", "recalibrated": "Recalibrated"}
_ABBREVIATION = re.compile(r"\b(psa|bmi|isup|dre|fit(?= \w)|id|icd|svm|knn|auc)\b")


def words(name: str) -> str:
    """A column, class or level name, for the start of a line."""
    return sentence(_ABBREVIATION.sub(lambda letters: letters[0].upper(), name.replace("_", " ")))


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def metric(name: str) -> str:
    return sentence(METRICS[name])


def with_unit(label: str, unit: str | None) -> str:
    return f"{label}, {unit}" if unit else label


def result(positive: bool | None) -> str:
    return ABSENT if positive is None else "Positive" if positive else "Negative"


def small_cells(limit: int) -> str:
    return (
        f"To protect patients, counts of 1 to {limit} are hidden, with the figures that would give "
        "them away. A dash stands for a figure that is hidden or cannot be computed."
    )
