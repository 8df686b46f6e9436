"""All that the rest of a study asks of a kind of outcome."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from oncomart.stats.sample_size import SampleSize, events_needed
from oncomart.stats.types import Flags, Floats, Ints
from oncomart.studies.validation.sample import Sample
from oncomart.tables import identifier, literal

if TYPE_CHECKING:
    from oncomart.learn.onnx.card import Card
    from oncomart.studies.cohort.pattern_cohort import Cohort
    from oncomart.studies.cohort.records import Records
    from oncomart.studies.study_file import Study

INVALID_OUTCOME = -1


@dataclass(frozen=True)
class Target:
    """What one model predicts."""

    classes: tuple[str, ...]  # those that it gives probabilities of, the reference first
    class_of: Ints  # its class for each of the outcome's states
    views: dict[str, Floats]  # for each outcome that it is judged on, which of its classes count

    def counts(self, cohort: "Cohort", rows: Flags) -> Floats:
        """What its trainer is given: a column for each class."""
        columns = np.eye(len(self.classes))[self.class_of]
        return columns[cohort.outcome] * (cohort.count * rows)[:, None]

    def is_event(self, cohort: "Cohort", view: str) -> Flags:
        return self.views[view][self.class_of[cohort.outcome]] > 0


class OutcomeKind(ABC):
    """A row is in one of `states`. The defaults suit an outcome that is known once and for all."""

    sample: ClassVar[type[Sample]] = Sample  # computes the figures of validation
    ratio: ClassVar[str] = "odds_ratio"  # what a regression's effects are

    def __init__(self, study: "Study") -> None:
        self.study, self.setting = study, study.outcome

    @property
    def states(self) -> tuple[str, ...]:
        """They begin with the study's classes."""
        return self.study.classes

    @abstractmethod
    def state(self, records: "Records") -> str:
        """SQL for the position of a row's state: null while unknown, or `INVALID_OUTCOME`."""

    @abstractmethod
    def faults(self, records: "Records") -> dict[str, str]:
        """Each way in which a row's outcome can be invalid, in words, and its SQL condition."""

    def is_positive(self, records: "Records") -> str:
        codes = ", ".join(str(self.states.index(name)) for name in self.study.positive_classes)
        return f"nullif({self.state(records)}, {INVALID_OUTCOME}) in ({codes})"

    def target(self, *, binary: bool) -> Target:
        """With `binary`, the positive classes against all others."""
        study, positive = self.study, self.study.positive_name
        whole = len(study.positive_classes) == len(study.classes) - 1
        reference = study.classes[0] if whole else f"not_{positive}"
        class_of = np.isin(self.states, study.positive_classes).astype(np.int64)
        return Target((reference, positive), class_of, {positive: np.array([0.0, 1.0])})

    def counted_classes(self, card: "Card") -> tuple[str, ...] | None:
        """Those of a stored model's classes that make up this outcome. None if it has another."""
        if card.classes == self.study.classes:
            return self.study.positive_classes
        return card.predicts.get(self.study.positive_name)

    def size_needed(self, parameters: int, share: float, cohort: "Cohort") -> SampleSize:
        """`share` is that of the rarer class."""
        return events_needed(parameters, share)

    def effect_of(self, outcome_class: str, position: int) -> dict[str, Any]:
        """What a regression's column of coefficients is about, as the results name it."""
        return {"outcome_class": outcome_class}


def position_among(records: "Records", column: str, values: tuple[str, ...] = ()) -> str:
    """SQL for the position of a column's value. Without `values`, it is false or true, 0 or 1."""
    if not values and records.type_of(column) == "BOOLEAN":
        return f"cast({identifier(column)} as integer)"
    cases = " ".join(f"when {literal(v)} then {i}" for i, v in enumerate(values or ("0", "1")))
    known = f"case {records.text(column)} {cases} else {INVALID_OUTCOME} end"
    return f"case when {identifier(column)} is not null then {known} end"
