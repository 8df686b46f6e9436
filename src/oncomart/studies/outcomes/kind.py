"""All that the rest of a study asks of a kind of outcome."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any, ClassVar

import numpy as np

from oncomart.learn.families import family_named
from oncomart.learn.onnx.card import Card
from oncomart.learn.recipe import Recipe
from oncomart.learn.regression_model import Regression
from oncomart.stats.fitting.regression import nagelkerke_r2
from oncomart.stats.sample_size import SampleSize, events_needed
from oncomart.stats.types import Flags, Floats, Ints, NotEstimable
from oncomart.studies.outcomes.outcome_setting import OutcomeSetting
from oncomart.studies.outcomes.sample import Measures, Sample, Sampling
from oncomart.studies.pattern_cohort import Cohort, Followed
from oncomart.studies.results.result_tables import Results
from oncomart.studies.table_columns import TableColumns
from oncomart.tables import identifier, literal

INVALID_OUTCOME = -1


@dataclass(frozen=True)
class ModelTarget:
    """What one model predicts."""

    classes: tuple[str, ...]  # those that it gives probabilities of, the reference first
    class_of: Ints  # its class for each of the outcome's states
    views: dict[str, Floats]  # for each outcome that it is judged on, which of its classes count

    def counts(self, cohort: Cohort, rows: Flags) -> Floats:
        """What its trainer is given: a column for each class."""
        columns = np.eye(len(self.classes))[self.class_of]
        return columns[cohort.outcome] * (cohort.count * rows)[:, None]

    def members(self, cohort: Cohort, rows: Flags) -> dict[str, Flags]:
        """The patterns at `rows` that are in each class."""
        own = self.class_of[cohort.outcome]
        return {name: rows & (own == code) for code, name in enumerate(self.classes)}

    def is_event(self, cohort: Cohort, view: str) -> Flags:
        return self.views[view][self.class_of[cohort.outcome]] > 0


class OutcomeKind(ABC):
    """A row is in one of `states`. The defaults suit an outcome that is known once and for all."""

    sample: ClassVar[type[Sample]] = Sample  # computes the figures of validation
    ratio: ClassVar[str] = "odds_ratio"  # what a regression's effects are
    link: ClassVar[str] = "logit"  # the scale on which its terms add up
    default_family: ClassVar[str | None] = None  # where a recipe's own does not suit

    def __init__(self, setting: OutcomeSetting) -> None:
        self.setting = setting
        self.classes = setting.classes or (f"no_{setting.column}", setting.column)
        self.positive_classes = (setting.positive,) if setting.positive else self.classes[1:]
        # The outcome that scores, thresholds and the choice of model are about.
        first, *others = self.positive_classes
        self.positive_name = f"not_{self.classes[0]}" if others else first
        self.predicts = f"{setting.column}={self.positive_name}"

    @property
    def states(self) -> tuple[str, ...]:
        """They begin with the study's classes."""
        return self.classes

    def check(self, models: Mapping[str, Recipe], settings: Collection[str]) -> None:
        """Raise ValueError for a study's models or settings that do not suit it."""
        for name, recipe in models.items():
            if not family_named(recipe.family).takes_classes:
                raise ValueError(f"model {name}: family {recipe.family} needs outcome.time")

    @abstractmethod
    def state(self, records: TableColumns) -> str:
        """SQL for the position of a row's state: null while unknown, or `INVALID_OUTCOME`."""

    @abstractmethod
    def faults(self, records: TableColumns) -> dict[str, str]:
        """Each way in which a row's outcome can be invalid, in words, and its SQL condition."""

    def is_positive(self, records: TableColumns) -> str:
        codes = ", ".join(str(self.states.index(name)) for name in self.positive_classes)
        return f"nullif({self.state(records)}, {INVALID_OUTCOME}) in ({codes})"

    def follow_up(self, records: TableColumns) -> dict[str, str]:
        """SQL for `followup_time` and `followup_cause`, if it has them."""
        return {}

    def require_outcomes(self, cohort: Cohort) -> None:
        for name, n in zip(self.states, cohort.counts.sum(axis=0), strict=True):
            if not n:
                raise NotEstimable(f"no record has the outcome {name}")

    def target(self, *, binary: bool) -> ModelTarget:
        """With `binary`, the positive classes against all others."""
        positive = self.positive_name
        whole = len(self.positive_classes) == len(self.classes) - 1
        reference = self.classes[0] if whole else f"not_{positive}"
        class_of = np.isin(self.states, self.positive_classes).astype(np.int64)
        return ModelTarget((reference, positive), class_of, {positive: np.array([0.0, 1.0])})

    def counted_classes(self, card: Card) -> tuple[str, ...] | None:
        """Those of a stored model's classes that make up this outcome. None if it has another."""
        if card.classes == self.classes:
            return self.positive_classes
        return card.predicts.get(self.positive_name)

    def mismatch(self, card: Card) -> str | None:
        """Why a stored model of this outcome cannot be judged here after all."""
        return "its risk is by a horizon, and the outcome has no time" if card.horizon else None

    @property
    def on_card(self) -> dict[str, Any]:
        """What its models' cards must say."""
        return {}

    @property
    def described(self) -> dict[str, Any]:
        """Its own columns of `results.studies`."""
        return {}

    def size_needed(
        self, parameters: int, cohort: Cohort, events: Flags, others: Flags, r2: float | None
    ) -> tuple[SampleSize, int, str]:
        """What the cohort must have, how many it has of those that matter, and who they are."""
        rarer = min(cohort.patients(events), cohort.patients(others))
        share = min(rarer / cohort.patients(events | others), 0.5)  # a patient may be in both
        needed = events_needed(parameters, share, cox_snell_r2=r2)
        return needed, rarer, "in the rarer class"

    def live_measures(
        self, risk: Floats, time: Floats, cause: Ints, cluster: Ints | None
    ) -> Measures:
        """What monitoring reports of records that were scored in advance. `cause` is 1 for the
        outcome, and `time` is its `followup_time`."""
        horizon, is_event, ones = self.setting.horizon, cause == 1, np.ones(len(risk))
        followed = Followed(time, cause, horizon) if horizon else None
        cohort = Cohort(self.states, cause, is_event, ones, cluster, followed, bucket=0 * cause)
        sample = self.sample.of(cohort, risk, is_event, Sampling())
        return sample.measures_of_order() | sample.measures_of_risk()

    def baseline(self, model: Regression) -> dict[str, Any]:
        """Its own columns of `results.models`, for a regression."""
        return {}

    def effect_of(self, classes: tuple[str, ...], position: int) -> dict[str, Any]:
        """What a regression's column of coefficients is about, as the results name it."""
        return {"outcome_class": classes[1 + position]}

    def report_fit(self, results: Results, title: str, model: Regression) -> None:
        """What only this kind's regressions have."""
        results.metric("nagelkerke_r2", lambda: nagelkerke_r2(model.fit))


def kind_of(setting: OutcomeSetting) -> OutcomeKind:
    return import_module(f"{__package__}.{setting.kind}").KIND(setting)


def position_among(records: TableColumns, column: str, values: tuple[str, ...] = ()) -> str:
    """SQL for the position of a column's value. Without `values`, it is false or true, 0 or 1."""
    if not values and records.type_of(column) == "BOOLEAN":
        return f"cast({identifier(column)} as integer)"
    cases = " ".join(f"when {literal(v)} then {i}" for i, v in enumerate(values or ("0", "1")))
    known = f"case {records.text(column)} {cases} else {INVALID_OUTCOME} end"
    return f"case when {identifier(column)} is not null then {known} end"
