"""The views behind the tabs of the Decision and Evidence pages, each with its arguments."""

from typing import Any

from oncomart.presentation.findings import Findings
from oncomart.presentation.views import decision, model, participants, screening, side_by_side

Tabs = dict[str, tuple[Any, ...]]


def decision_tabs(findings: Findings, name: str, subgroup: str, threshold: float) -> Tabs:
    rules = {"Screening rules": (screening.rules, findings, name)}
    return {
        "At this threshold": (decision.consequences, findings, name, subgroup, threshold),
        "Compare models": (side_by_side.at_threshold, findings, name, subgroup, threshold),
        "Decision curve": (decision.net_benefit, findings, name, subgroup),
        **(rules if findings.rows("screening") else {}),
    }


def evidence_tabs(findings: Findings, name: str) -> Tabs:
    """Those after Accuracy, which has controls of its own."""
    return {
        "Subgroups": (side_by_side.subgroups, findings, name),
        "All models": (side_by_side.models, findings, name),
        "Factors": (model.factors, findings, name),
        "Cohort": (participants.cohort, findings),
        "Fitting": (model.details, findings, name),
    }
