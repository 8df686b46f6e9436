"""A study's cohort as patterns: distinct values, each with one outcome and a count."""

import math
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from oncomart.learn.onnx.card import Input
from oncomart.stats.types import Flags, Floats, Ints

MANY_HOSPITALS = -1


class Labels(NamedTuple):
    """A text column: each pattern's position in `names`, or -1 where it is empty."""

    codes: Ints
    names: tuple[str, ...]


class Followed(NamedTuple):
    """Each pattern's time, cut at the horizon, and what ended it: 0 for nothing, 1 for the event,
    and 2 for the competing one."""

    time: Floats
    cause: Ints
    horizon: float


class PatientsARow(NamedTuple):
    """Among all rows, those with the outcome, and the others."""

    overall: float
    with_event: float
    without: float


@dataclass(frozen=True)
class Cohort:
    classes: tuple[str, ...]
    outcome: Ints
    is_event: Flags  # whether that is one of the study's positive classes
    count: Floats
    cluster: Ints | None  # only where patients repeat enough to widen intervals
    followed: Followed | None
    bucket: Ints
    inputs: dict[str, Input] = field(default_factory=dict)
    columns: dict[str, Floats] = field(default_factory=dict)
    labels: dict[str, Labels] = field(default_factory=dict)  # site, period, subgroups and severity
    flags: dict[str, Flags] = field(default_factory=dict)  # conditions, such as the study's rule
    patient: Ints | None = None  # only where patients repeat
    hospitals: Ints | None = None  # a hash of each pattern's hospital, or MANY_HOSPITALS
    patients_a_row: PatientsARow | None = None  # where they repeat, and are too many to tell apart

    def __len__(self) -> int:
        return len(self.count)

    @cached_property
    def counts(self) -> Floats:
        return np.eye(len(self.classes))[self.outcome] * self.count[:, None]

    @property
    def share_of_events(self) -> float:
        return float(self.count @ self.is_event / self.count.sum())

    @property
    def follow_up(self) -> Followed:
        assert self.followed is not None
        return self.followed

    @property
    def is_control(self) -> Flags:
        """Known to be free of the outcome. With a time, that takes reaching the horizon."""
        return self.outcome == 0 if self.followed else ~self.is_event

    @property
    def has_repeats(self) -> bool:
        return self.patient is not None or self.patients_a_row is not None

    @property
    def person(self) -> Ints | None:
        """Each pattern's patient, or its group of patients where they are too many."""
        return self.cluster if self.patient is None else self.patient

    @property
    def units(self) -> str:
        """What `patients` counts."""
        return "patients" if self.has_repeats else "records"

    def patients(self, rows: Flags | Ints) -> int:
        """How many are among these patterns. Each counts once, whatever their rows' outcomes."""
        if self.patient is not None:
            return int(np.count_nonzero(np.bincount(self.patient[rows])))
        overall, with_event, without = self.patients_a_row or (1, 1, 1)
        is_event = self.is_event[rows]
        share = with_event if is_event.all() else overall if is_event.any() else without
        return math.ceil(round(self.count[rows].sum() * share, 3))

    def take(self, rows: Flags) -> "Cohort":
        def subset(value: Any) -> Any:
            if isinstance(value, Labels | Followed):
                return type(value)(*map(subset, value))
            if isinstance(value, dict):
                return {name: subset(item) for name, item in value.items()}
            return value[rows] if isinstance(value, np.ndarray) else value

        return replace(self, **{f.name: subset(getattr(self, f.name)) for f in fields(self)})

    def one_hospital(
        self, cell: Ints, cells: int, rows: Ints | Flags | slice = slice(None)
    ) -> Flags:
        """For each cell, whether its rows of some class all come from one hospital.

        Such a cell of a sample like NIS may not be published. `cell` places the patterns at `rows`.
        """
        if self.hospitals is None:
            return np.zeros(cells, bool)
        place = cell * len(self.classes) + self.outcome[rows]
        own = self.hospitals[rows]
        some = np.full(cells * len(self.classes), MANY_HOSPITALS)
        some[place] = own
        is_mixed = np.bincount(place, own != some[place], len(some)) > 0
        return np.asarray(((some != MANY_HOSPITALS) & ~is_mixed).reshape(cells, -1).any(axis=1))

    def from_one_hospital(self, rows: Flags | Ints) -> bool:
        return bool(self.one_hospital(np.zeros_like(self.outcome[rows]), 1, rows)[0])
