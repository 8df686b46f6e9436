"""What a stored model says about itself: its inputs, their limits, and what it outputs."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from oncomart.stats.types import Floats

CARD_PROPERTY = "oncomart.card"
UNKNOWN_LEVEL = -1.0
OUTPUTS = {"probabilities", "contributions", "logit_error"}  # so no input may have these names
TimeUnit = Literal["days", "weeks", "months", "years"]


class Input(BaseModel):
    """One raw value, as a float64: a number, 0 or 1, or the position of a level. NaN is missing."""

    model_config = ConfigDict(frozen=True)

    name: str
    kind: Literal["number", "boolean", "category"]
    label: str
    unit: str | None = None
    levels: tuple[str, ...] = ()
    low: float | None = None
    high: float | None = None
    positive: bool = False
    # `unknown` means that the equation itself allows for the gap, so nothing is guessed.
    if_missing: Literal["refuse", "impute", "unknown"] = "refuse"

    @property
    def bounds(self) -> tuple[float, float]:
        widest = {
            "number": (-np.finfo(float).max, np.finfo(float).max),
            "boolean": (0.0, 1.0),
            "category": (0.0, len(self.levels) - 1.0),
        }[self.kind]
        low = widest[0] if self.low is None else self.low
        high = widest[1] if self.high is None else self.high
        return float(max(low, np.finfo(float).tiny) if self.positive else low), float(high)

    @property
    def accepted(self) -> str:
        """The accepted values, in words."""
        if self.kind == "category":
            return ", ".join(self.levels)
        if self.kind == "boolean":
            return " or ".join(("no", "yes")[int(b)] for b in sorted(set(self.bounds)))
        unit = f" {self.unit}" if self.unit else ""
        open_at_zero = self.positive and not self.low
        low = "above 0" if open_at_zero else None if self.low is None else f"{self.low:.15g}"
        if self.high is None:
            return f"{low}{unit}{'' if open_at_zero else ' or more'}" if low else "any number"
        return f"{low} to {self.high:.15g}{unit}" if low else f"up to {self.high:.15g}{unit}"

    def codes_from(self, other: "Input") -> Floats:
        """This input's code for each level of another input that has the same name."""
        known = {level: float(code) for code, level in enumerate(self.levels)}
        return np.array([known.get(level, UNKNOWN_LEVEL) for level in other.levels])

    def recode(self, values: Floats, other: "Input") -> Floats:
        if (self.kind == "category") != (other.kind == "category"):
            return np.where(np.isnan(values), np.nan, -np.inf)  # a level is no number: refuse it
        if self.kind != "category":
            return values
        lookup = np.append(self.codes_from(other), [np.nan, UNKNOWN_LEVEL])
        return lookup[np.where(np.isnan(values), -2, values).astype(int)]


class Probe(BaseModel):
    """Made-up inputs and the outputs they gave when the model was stored. NaN is stored as null."""

    inputs: dict[str, list[float | None]]
    probabilities: list[list[float | None]]


class Origin(BaseModel):
    """What a model is known by in every hospital, under any name, units or words."""

    fingerprint: str
    recipe: str  # shared by fits of the same inputs and outcome
    imported: bool = False
    stated_units: tuple[str, ...] = ()  # the inputs whose local unit the importer gave


class Card(BaseModel):
    name: str
    title: str = ""
    inputs: tuple[Input, ...]
    classes: tuple[str, ...] = ()  # the reference first; empty for a points-only score
    # For each outcome that a study may have: the classes that count as that outcome.
    predicts: dict[str, tuple[str, ...]] = {}
    categories: tuple[str, ...] = ()  # named by the `category` output
    factors: tuple[str, ...] = ()  # the columns of the `contributions` output
    threshold: float | None = None
    probability_label: str = "Risk"
    source: str = ""
    notes: tuple[str, ...] = ()
    synthetic: bool = False
    family: str | None = None
    holds_patient_rows: bool = False
    # The fewest patients that a leaf describes. None without trees, and in files of format 1.
    smallest_leaf: int | None = None
    # With a horizon, `probabilities` are those of no event and of the event by then.
    horizon: float | None = None
    horizon_unit: TimeUnit | None = None
    competing: bool = False  # whether the risk allows for another event coming first
    # What an exported file says to its readers. Nothing is computed from these.
    outcome: str = ""
    equation: dict[str, Any] | None = None
    validation: dict[str, Any] | None = None
    origin: Origin | None = None  # of a published or imported model
    probe: Probe | None = None

    @property
    def is_imported(self) -> bool:
        return bool(self.origin and self.origin.imported)


def time_in_words(length: float, unit: str | None) -> str:
    return f"{length:g} {(unit or '').removesuffix('s' * (length == 1))}".strip()


def recoded(
    wanted: Sequence[Input], inputs: Mapping[str, Input], columns: Mapping[str, Floats]
) -> dict[str, Floats]:
    """A model's inputs from a cohort's columns. One that the cohort lacks is missing."""
    nothing = np.full(len(next(iter(columns.values()))), np.nan)
    return {
        item.name: item.recode(columns[item.name], inputs[item.name])
        if item.name in inputs
        else nothing
        for item in wanted
    }


def refusals(
    inputs: Sequence[Input], columns: Mapping[str, Floats]
) -> Iterator[tuple[np.ndarray, str]]:
    """Each ground on which a model refuses rows: which rows, and why. No reason holds a value."""
    for item in inputs:
        values = columns[item.name]
        low, high = item.bounds
        outside = (values < low) | (values > high)
        yield outside, f"{item.name} is outside the model's range ({item.accepted})"
        if item.if_missing == "refuse":
            yield np.isnan(values), f"{item.name} is missing"
    nothing_known = np.all([np.isnan(columns[item.name]) for item in inputs], axis=0)
    yield nothing_known, "every input of the model is missing"
