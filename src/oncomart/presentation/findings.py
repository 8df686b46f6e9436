"""One study's results, as a reader is given them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from oncomart.presentation.rows import Row, Rows

ALL, COMMON = "all", "patients=common"
RULE = "clinical_rule"


@dataclass(frozen=True, eq=False)
class Findings:
    """`rows(table, column=value)` reads a results table. Counts from 1 to `limit` are hidden."""

    name: str
    rows: Callable[..., Rows]
    limit: int = 0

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
    def headline(self) -> str | None:
        return next(iter(self.models), None)

    def title(self, model: str) -> str:
        if model == RULE:
            return f"Today's rule: {self.study['rule_label']}"
        return self.models[model]["title"] if model in self.models else model

    def label(self, column: str) -> str | None:
        return self.rows("inputs", name=column).first().get("label")

    def validated(self, table: str, model: str, **equal: Any) -> Rows:
        """A model's rows for the study's own outcome, from patients it was not fitted on."""
        judge = self.headline if model == RULE else model
        evaluation = self.models[str(judge)]["validated_by"]
        if model == RULE and evaluation != "holdout":
            evaluation = "external"
        view = {"evaluation": evaluation, "outcome_class": self.study["outcome_class"]}
        return self.rows(table, model=model, **(view | equal))

    def metric(self, model: str, name: str) -> Row:
        return self.validated("metrics", model, subgroup=ALL, metric=name).first()
