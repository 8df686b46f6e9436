"""A study's `outcome` section, whose settings choose its kind."""

from typing import Self

from pydantic import Field, model_validator

from oncomart.documents import Document
from oncomart.learn.onnx.card import TimeUnit
from oncomart.learn.recipe import Text


class OutcomeSetting(Document):
    column: str
    label: str | None = None
    classes: tuple[Text, ...] = Field(default=(), max_length=10)
    positive: Text | None = None
    # What a model's output is called. Not every outcome is a risk.
    probability_label: str = "Risk"
    # A boolean column: only where it is true can the outcome be missing, as with a cancer's grade.
    graded_among: str | None = None
    time: str | None = None  # until the event, the competing event or the end of follow-up
    horizon: float | None = Field(default=None, gt=0)
    time_unit: TimeUnit | None = None
    competing: str | None = None

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.column, self.time, self.competing) if name]

    @property
    def kind(self) -> str:
        """Its module in this package."""
        return "time_to_event" if self.time else "classes" if self.classes else "binary"

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if len(self.classes) == 1 or len(set(self.classes)) < len(self.classes):
            raise ValueError("classes must be two or more different values, the reference first")
        if self.positive and self.positive not in self.classes[1:]:
            raise ValueError("positive must be one of the classes after the reference")
        if bool(self.time) != bool(self.horizon):
            raise ValueError("time and horizon go together: a column, and a number in its unit")
        if not self.time and (self.competing or self.time_unit):
            raise ValueError("competing and time_unit need a time and a horizon")
        return self
