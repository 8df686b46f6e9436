"""An event that may come by a horizon, unless follow-up ends or a competing event comes first.

Validation follows McLernon et al. (Ann Intern Med 2023;176:105) and, with a competing event, van
Geloven et al. (BMJ 2022;377:e069249).
"""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from oncomart.errors import InputError
from oncomart.learn import estimates
from oncomart.learn.families import family_named
from oncomart.learn.families.cox import Cox
from oncomart.learn.onnx.card import Card, time_in_words
from oncomart.learn.recipe import Recipe
from oncomart.learn.regression_model import Regression
from oncomart.stats.sample_size import SampleSize, events_needed_by_horizon
from oncomart.stats.survival import horizon_accuracy
from oncomart.stats.types import Flags, Floats, NotEstimable
from oncomart.studies.outcomes.censored_sample import CensoredSample
from oncomart.studies.outcomes.kind import (
    INVALID_OUTCOME,
    ModelTarget,
    OutcomeKind,
    position_among,
)
from oncomart.studies.outcomes.outcome_setting import OutcomeSetting
from oncomart.studies.pattern_cohort import Cohort
from oncomart.studies.results.result_tables import SIGNIFICANCE, Results
from oncomart.studies.table_columns import TableColumns
from oncomart.tables import identifier

CAUSES = ("event", "competing")
_DAYS = {"days": 1, "weeks": 7, "months": 365.25 / 12, "years": 365.25}
_NOT_WITH_TIME = ("prevalence", "survey", "screening")


@dataclass(frozen=True)
class RiskByHorizon(ModelTarget):
    def counts(self, cohort: Cohort, rows: Flags) -> Floats:
        """A column for no event, whether or not follow-up was whole, then one for each cause."""
        columns = np.eye(len(cohort.classes) - 1)[cohort.follow_up.cause]
        return columns * (cohort.count * rows)[:, None]


class TimeToEvent(OutcomeKind):
    sample = CensoredSample
    ratio, link = "hazard_ratio", "cloglog"
    default_family = "cox"

    def __init__(self, setting: OutcomeSetting) -> None:
        super().__init__(setting)
        self._time, self._horizon = str(setting.time), setting.horizon or math.inf
        self.predicts += f" by {self._time}={self._horizon:g} before {setting.competing}"
        # By default, the unit is the one that the time's column is named after.
        named = re.findall(r"(?<![a-z])(day|week|month|year)s?(?![a-z])", self._time.lower())
        self.unit = setting.time_unit or (f"{named[0]}s" if len(set(named)) == 1 else None)
        self._span = time_in_words(self._horizon, self.unit)

    @property
    def states(self) -> tuple[str, ...]:
        """Free of any event at the horizon, each cause by then, and lost before it."""
        return (*self.classes, *filter(None, [self.setting.competing]), "censored")

    def check(self, models: Mapping[str, Recipe], settings: Collection[str]) -> None:
        setting = self.setting
        if setting.classes or setting.graded_among:
            raise ValueError(
                "an outcome with a time is true or false, and takes no classes or graded_among. "
                "Name a second true-or-false column as competing"
            )
        if given := [name for name in _NOT_WITH_TIME if name in settings]:
            raise ValueError(f"{given[0]} does not apply to an outcome with a time")
        if len(set(setting.columns)) < len(setting.columns):
            raise ValueError("the outcome's column, time and competing must be different columns")
        for name, recipe in models.items():
            if not family_named(recipe.family).takes_time:
                raise ValueError(
                    f"model {name}: family {recipe.family} would ignore the outcome's time. Use cox"
                )

    def _parts(self, records: TableColumns) -> tuple[str, str, str]:
        if not records.is_number(self._time):
            raise InputError(
                f"{records.file}: outcome: time: {self._time} must be a number, counted from "
                "when the predictors were known. Subtract the dates in a dbt model."
            )
        other = self.setting.competing
        competing = f"coalesce({position_among(records, other)}, 0)" if other else "0"
        time = f"cast({records.value(self._time, as_text=False)} as double)"
        return time, f"({position_among(records, self.setting.column)})", competing

    def faults(self, records: TableColumns) -> dict[str, str]:
        time, event, competing = self._parts(records)
        name, other = self.setting.column, self.setting.competing
        either = f"{name} or {other}" if other else name
        faults = {
            f"{either} is none of 0, 1, true, false. Give each event a column of its own": (
                f"least({event}, {competing}) < 0"
            ),
            f"the time {self._time} is negative": f"{time} < 0",
            f"the time {self._time} is not a finite number": f"not {time} < 1e300",
            f"there is an event ({either}) with no time in {self._time}": (
                f"{identifier(self._time)} is null and 1 in ({event}, {competing})"
            ),
        }
        both = (
            f"both {name} and the competing {other} are true. Only the first to happen counts: "
            "keep that one, with its time, in a dbt model"
        )
        return faults | ({both: f"{event} = 1 and {competing} = 1"} if other else {})

    def state(self, records: TableColumns) -> str:
        time, event, competing = self._parts(records)
        invalid = " or ".join(f"({where})" for where in self.faults(records).values())
        horizon = f"cast('{self._horizon!r}' as double)"
        return f"""case when {invalid} then {INVALID_OUTCOME}
            when {time} is null or ({event} is null and {competing} = 0) then null
            when {time} > {horizon} then 0
            when {event} = 1 then 1
            when {competing} = 1 then 2
            when {time} = {horizon} then 0
            else {len(self.states) - 1} end"""

    def is_positive(self, records: TableColumns) -> str:
        return f"nullif({self._known(records)}, {len(self.states) - 1}) = 1"

    def follow_up(self, records: TableColumns) -> dict[str, str]:
        known, time = self._known(records), self._parts(records)[0]
        cut = f"least({time}, cast('{self._horizon!r}' as double))"
        return {
            "followup_time": f"case when {known} is not null then {cut} end",
            "followup_cause": f"{known} % {len(self.states) - 1}",
        }

    def _known(self, records: TableColumns) -> str:
        return f"nullif({self.state(records)}, {INVALID_OUTCOME})"

    def require_outcomes(self, cohort: Cohort) -> None:
        if not (cohort.outcome == 0).any():
            raise NotEstimable(
                f"the horizon of {self._span} is beyond all follow-up: nobody is followed that "
                f"long without an event. Shorten it, and give it in the unit of {self._time}"
            )
        if not cohort.is_event.any():
            raise NotEstimable(f"no record has the outcome {self.setting.column} by the horizon")

    def target(self, *, binary: bool) -> ModelTarget:
        return RiskByHorizon(**vars(super().target(binary=True)))

    def mismatch(self, card: Card) -> str | None:
        if card.horizon is None:
            return f"it has no horizon, and the study's is {self._span}"
        theirs = time_in_words(card.horizon, card.horizon_unit)
        days = [_DAYS[unit] for unit in (card.horizon_unit, self.unit) if unit]
        if len(days) == 1 and card.is_imported:
            return f"its horizon is {theirs}, the study's is {self._span}, and one has no time_unit"
        ratio = days[0] / days[1] if len(days) == 2 else 1
        if not math.isclose(card.horizon * ratio, self._horizon, rel_tol=2e-3):
            return f"its horizon is {theirs}, and the study's is {self._span}"
        if card.competing and not self.setting.competing:
            return "its risk allows for a competing event, and the study names none"
        return None

    @property
    def on_card(self) -> dict[str, Any]:
        competing = bool(self.setting.competing)
        return {"horizon": self._horizon, "horizon_unit": self.unit, "competing": competing}

    @property
    def described(self) -> dict[str, Any]:
        other = self.setting.competing
        return {
            "horizon": self._horizon,
            "time_unit": self.unit,
            "horizon_label": f"within {self._span}" if self.unit else f"by time {self._span}",
            "competing_label": other and other.replace("_", " ").capitalize(),
        }

    def size_needed(
        self, parameters: int, cohort: Cohort, events: Flags, others: Flags, r2: float | None
    ) -> tuple[SampleSize, int, str]:
        rows, (time, _, horizon) = events | others, cohort.follow_up
        followed = float(np.average(time[rows], weights=cohort.count[rows])) / horizon
        share = cohort.patients(events) / cohort.patients(rows)
        needed = events_needed_by_horizon(parameters, share, followed, cox_snell_r2=r2)
        return needed, cohort.patients(events), "with the event by the horizon"

    def baseline(self, model: Regression) -> dict[str, Any]:
        """With a competing event the risk also depends on when each cause strikes."""
        if self.setting.competing:
            return {}
        intercept = next(estimates.coefficients(model)).coefficient
        return {"baseline_risk": horizon_accuracy.risk_from(np.array(intercept)).item()}

    def effect_of(self, classes: tuple[str, ...], position: int) -> dict[str, Any]:
        return {"outcome_class": classes[1], "cause": CAUSES[position]}

    def report_fit(self, results: Results, title: str, model: Regression) -> None:
        """Whether each hazard ratio holds throughout follow-up."""
        labels: dict[str | None, str] = {part.name: part.label for part in model.design.parts}
        try:
            tests = cast(Cox, model).proportional_hazards()
        except NotEstimable as reason:
            results.add("tests", test="proportional_hazards", reason=str(reason))
            return
        for cause, name, test in tests:
            about = {"cause": CAUSES[cause], "predictor": name, "label": labels.get(name)}
            results.add("tests", test="proportional_hazards", **about, **test._asdict())
        failed = [(cause, name) for cause, name, test in tests if test.p_value < SIGNIFICANCE]
        for cause in (cause for cause, name in failed if name is None):
            changing = [labels[name] for own, name in failed if name and own == cause]
            results.note(
                "proportional_hazards",
                f"{title} fails the test of proportional hazards"
                f"{' for the competing event' * cause}: the effect of "
                f"{', '.join(changing) or 'its predictors'} changes over time. A hazard ratio is "
                "then an average up to the horizon, so judge the risks by their calibration.",
            )


KIND = TimeToEvent
