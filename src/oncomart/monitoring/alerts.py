"""What monitoring found, in plain words. A message holds no count and no patient's value."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from oncomart.monitoring.deliveries import Deliveries
from oncomart.scoring.draft import Draft
from oncomart.studies.registry.model_versions import Live
from oncomart.tables import Table, literal

# No model is exactly right, so an alert needs a whole 95% interval beyond a tolerance.
RATIO_TOLERANCE = 0.9  # observed over expected, between this and its inverse
SLOPE_TOLERANCE = 0.8
AUC_TOLERANCE = 0.05
MIN_EVENTS = 20  # observed or expected
RECENT_BATCHES = 5  # several sites' files may arrive in one night

TRAINED_ON_WITHDRAWN = (
    "The live model was trained on a batch that has since been withdrawn or loaded differently. "
    "Run `oncomart refresh --retrain`, and promote the new version."
)
OUTGROWN = (
    "The live model failed a check, and twice as many outcomes are known now. "
    "Run `oncomart refresh --retrain`, and promote the new version."
)
_SPANS = {"recent": "in the latest records", "all": "since it went live"}


def drift_alerts(draft: Draft, drift: Table, deliveries: Deliveries) -> Iterator[dict[str, Any]]:
    """Each input once, with the recent delivery in which it is furthest from training."""
    for row in draft.records(f"""
            select * from (
                from {draft.rows(drift)}
                qualify dense_rank() over (order by arrival desc) <= {RECENT_BATCHES})
            where shifted
            qualify row_number() over (
                partition by kind, name order by stability_index desc, arrival) = 1
            order by kind, name"""):
        subject = "The predicted risk" if row["kind"] == "score" else row["name"]
        batch = deliveries.accepted[row["sequence"]]
        file = PurePath(batch.file).name
        pooled = " and the small files before it, taken together," * (row["batches"] > 1)
        summary, message = (
            f"{subject} {_direction(row)} among the new and changed records of {place}{pooled} "
            "than in the data that the model was trained on. Check for a change of unit, "
            "laboratory or referral pattern."
            for place in ("a recent file", f"{file} (batch {batch.batch_id})")
        )
        yield {
            "kind": f"{row['kind']}_drift",
            "name": row["name"],
            "summary": summary,
            "message": message,
            "source": batch.source,
            "batch_id": batch.batch_id,
            "file": file,
        }


def _direction(row: dict[str, Any]) -> str:
    more_missing = row["missing_share"] - row["reference_missing_share"]
    if abs(more_missing) >= 0.1:
        return f"is missing {'more' if more_missing > 0 else 'less'} often"
    median, before = row["median"], row["reference_median"]
    if None in (median, before) or median == before:
        return "is spread differently"
    return "runs higher" if median > before else "runs lower"


def performance_alerts(
    draft: Draft, performance: Table, live: Live, validated_auc: float | None
) -> Iterator[dict[str, Any]]:
    """About the live version only, and each finding once."""
    findings: dict[tuple[str, str], str] = {}
    for row in draft.records(f"""
            from {draft.rows(performance)}
            where model_version = {literal(live.version)} and model = {literal(live.model)}
                and period in ('recent', 'all')
                and greatest(events, expected_events) >= {MIN_EVENTS}
            order by period desc"""):
        for kind, name, message in _findings(row, validated_auc):
            findings.setdefault((kind, name), message)
    for (kind, name), message in findings.items():
        yield {"kind": kind, "name": name, "message": f"{message} Consider retraining."}


def _findings(row: dict[str, Any], validated_auc: float | None) -> Iterator[tuple[str, str, str]]:
    span = _SPANS[row["period"]]
    if side := _side(row, "observed_over_expected", RATIO_TOLERANCE, 1 / RATIO_TOLERANCE):
        verb = "understates" if side > 0 else "overstates"
        ratio = row["observed_over_expected"]
        message = f"The model {verb} risk {span}: there were {ratio:.2f} times the expected cases."
        yield "calibration", "observed_over_expected", message
    if side := _side(row, "calibration_slope", SLOPE_TOLERANCE, 1 / SLOPE_TOLERANCE):
        fault = "too close together" if side > 0 else "too extreme"
        slope = row["calibration_slope"]
        message = f"The model's risks are {fault} {span}: the calibration slope is {slope:.2f}."
        yield "calibration", "calibration_slope", message
    if validated_auc and _side(row, "auc", validated_auc - AUC_TOLERANCE, 1):
        message = (
            f"The model ranks patients less well {span} (AUC {row['auc']:.2f}) than in validation "
            f"({validated_auc:.2f}). Examining only high-risk patients also has this effect."
        )
        yield "discrimination", "auc", message


def _side(row: dict[str, Any], metric: str, least: float, most: float) -> int:
    """-1 or 1 if the metric's whole interval is below or above the range, else 0."""
    low, high = row[f"{metric}_low"], row[f"{metric}_high"]
    return 0 if low is None else (low > most) - (high < least)
