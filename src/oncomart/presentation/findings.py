"""One study's results, as a reader is given them, and the words for them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from oncomart.presentation.rows import Row, Rows
from oncomart.presentation.wording import words
from oncomart.studies.results.result_tables import ALL, CLINICAL_RULE, COMMON


@dataclass(frozen=True, eq=False)
class Findings:
    """`rows(table, column=value)` reads a results table. Counts from 1 to `limit` are hidden."""

    name: str
    rows: Callable[..., Rows]
    limit: int = 0
    outline: "Findings | None" = None  # names the rows that are hidden too, with no figure

    @cached_property
    def study(self) -> Row:
        return self.rows("studies").first()

    @cached_property
    def live(self) -> Row:
        """Empty unless a model of this very version scores patients."""
        return self.rows("live").first(version=self.study["version"])

    @cached_property
    def models(self) -> dict[str, Row]:
        """The live or proposed model first."""
        first = self.live.get("model") or self.study["proposed_model"]
        ordered = sorted(self.rows("models"), key=lambda row: row["model"] != first)
        return {row["model"]: row for row in ordered}

    @property
    def headline(self) -> str:
        """Empty if there is no model."""
        return next(iter(self.models), "")

    @cached_property
    def labels(self) -> dict[str, str]:
        """What a reader calls each column and model, by its name in the study."""
        named = {row["variable"]: row["label"] for row in self.rows("descriptives")}
        named |= {row["name"]: row["label"] for row in reversed(self.rows("inputs"))}
        return {name: f"“{row['title']}”" for name, row in self.models.items()} | named

    @property
    def outcome_class(self) -> str:
        return self.study["outcome_class"]

    @property
    def is_risk(self) -> bool:
        return self.study["probability_label"] == "Risk"

    @property
    def guides_a_procedure(self) -> bool:
        """A risk of disease now decides who is examined. One of a later event may not."""
        return self.is_risk and not self.horizon

    @property
    def is_unscaled(self) -> bool:
        """A cohort sampled by outcome, with no prevalence stated, ranks but gives no risk."""
        return self.study["enriched"] and not self.study["prevalence"]

    @property
    def units(self) -> str:
        """What one row of the cohort is."""
        if self.study["source_table"].startswith("marker_"):
            return "tests"
        return "patients" if self.is_risk else "records"

    @property
    def output(self) -> str:
        """What to call a model's output in running text. Not every outcome is a risk."""
        return "score" if self.is_unscaled else "risk" if self.is_risk else "chance"

    @property
    def horizon(self) -> str:
        """Such as " within 5 years", to follow a word for risk. Empty for other outcomes."""
        return f" {self.study['horizon_label']}" if self.study["horizon_label"] else ""

    @property
    def output_title(self) -> str:
        return self.study["probability_label"].rstrip(",").removesuffix(self.horizon) + self.horizon

    @property
    def outcome(self) -> str:
        return self.study["outcome_label"].removesuffix(self.horizon) + self.horizon

    @property
    def cases(self) -> str:
        is_cancer = self.guides_a_procedure and "cancer" in self.outcome.lower()
        return "cancers" if is_cancer else "cases"

    @property
    def why_no_model(self) -> str:
        return self.study["reason"] or "No model of this study is live."

    def grade(self, level: str) -> str:
        return f"{words(self.study['severity_label'] or 'grade')} {level.replace('_', ' ')}"

    def title(self, model: str) -> str:
        if model == CLINICAL_RULE:
            return f"Today's rule: {self.study['rule_label']}"
        return self.models[model]["title"] if model in self.models else words(model)

    def model_label(self, model: str) -> str:
        """The title, and whether it scores patients."""
        if not self.live and self.rows("live"):
            return f"{self.title(model)} ({self.study['version']}, waiting)"
        return self.title(model) + " (live)" * (model == self.live.get("model"))

    def label(self, column: str) -> str:
        return self.labels.get(column) or words(column)

    def class_label(self, name: str) -> str:
        """A binary outcome's classes are named after its column."""
        own = self.outcome_class
        if name in (f"no_{own}", f"not_{own}", "others"):
            return "Without the outcome"
        if name == own:
            return "With the outcome" if self.study["outcome_kind"] != "classes" else words(name)
        return {ALL: "Everyone", "censored": "Follow-up ended early"}.get(name) or words(name)

    def outcome_of(self, row: Row) -> str:
        """What a ratio or coefficient is of: a Cox model's cause, or else a class."""
        if cause := row.get("cause"):
            return self.study["competing_label" if cause == "competing" else "outcome_label"]
        return words(row["outcome_class"])

    def subgroup(self, name: str) -> str:
        if name in (ALL, COMMON):
            return "Everyone" if name == ALL else "Patients whom every model can score"
        variable, _, level = name.partition("=")
        return f"{self.label(variable)}: {level if variable == 'site' else level.replace('_', ' ')}"

    def hidden(self, *parts: str) -> str:
        """Says in place what disclosure control took out, if anything."""
        reason = f"it could reveal a count of 1 to {self.limit}"
        return f"Hidden to protect patients, as {reason}: {'; '.join(parts)}." if parts else ""

    def evaluation(self, model: str) -> str:
        return self.models[model]["validated_by"]

    def rule_evaluation(self, beside: str = "") -> str:
        """Today's rule is judged on the patients of the model that it stands beside."""
        return "holdout" if self.evaluation(beside or self.headline) == "holdout" else "external"

    def listed(self, table: str, model: str, **equal: Any) -> Rows:
        """As `validated`, with the rows that are hidden. Only their names may be read."""
        return (self.outline or self).validated(table, model, **equal)

    def validated(self, table: str, model: str, **equal: Any) -> Rows:
        """A model's rows for the study's own outcome, from patients it was not fitted on."""
        evaluation = self.rule_evaluation() if model == CLINICAL_RULE else self.evaluation(model)
        view = {"evaluation": evaluation, "outcome_class": self.outcome_class}
        return self.rows(table, model=model, **(view | equal))

    def metric(self, model: str, name: str) -> Row:
        return self.validated("metrics", model, subgroup=ALL, metric=name).first()
