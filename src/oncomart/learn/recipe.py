"""The `predictors` and `models` sections of a study."""

from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from oncomart.documents import Document

# YAML reads 1 as a number and yes as a boolean, but levels and classes are compared as text.
Text = Annotated[
    str, BeforeValidator(lambda v: str(v).lower() if isinstance(v, bool | int | float) else v)
]
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,79}$")]
Side = Literal["left", "right"]
Share = Annotated[float, Field(gt=0, lt=1)]
Transform = Literal["log2", "log", "log10"]


class Predictor(Document):
    label: str | None = None
    unit: str | None = None
    bands: tuple[float, ...] | Literal["quartiles"] | None = None
    closed: Side | tuple[Side, ...] = "left"
    reference: Literal["first", "last"] = "first"
    transform: Transform | None = None
    floor: float | None = None
    spline: int | tuple[float, ...] | None = None  # how many knots, or where
    levels: tuple[Text | tuple[Text, ...], ...] | None = None
    missing: Literal["impute", "level", "refuse"] = "impute"
    range: tuple[float, float] | None = None

    @property
    def level_groups(self) -> list[tuple[str, ...]]:
        return [(group,) if isinstance(group, str) else group for group in self.levels or ()]

    @property
    def needs_positive(self) -> bool:
        return self.transform is not None and not (self.floor and self.floor > 0)

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        continuous = self.transform or self.spline or self.floor is not None
        if sum(map(bool, (self.bands, self.levels, continuous))) > 1:
            raise ValueError("give only one of bands, levels, or transform and spline")
        edges = self.bands if isinstance(self.bands, tuple) else (1, 2, 3)
        if any(a >= b for a, b in pairwise(edges)) or len(edges) > 50:
            raise ValueError("bands must be at most 50 rising edges")
        if isinstance(self.closed, tuple) and len(self.closed) != len(edges):
            raise ValueError("closed must be one side, or one for each edge")
        knots = self.spline if isinstance(self.spline, tuple) else ()
        number = self.spline if isinstance(self.spline, int) else len(knots)
        if self.spline is not None and not 3 <= number <= 7:
            raise ValueError("a spline has 3 to 7 knots: give their number, or list them")
        if any(a >= b for a, b in pairwise(knots)):
            raise ValueError("knots must rise")
        if knots and ((self.transform and knots[0] <= 0) or knots[0] < (self.floor or knots[0])):
            raise ValueError(
                "knots are in the predictor's own unit: above 0, and not below a floor"
            )
        levels = [level for group in self.level_groups for level in group]
        if len(set(levels)) < len(levels):
            raise ValueError("a level is listed twice")
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("range must be [lowest, highest]")
        return self


PredictorOrEmpty = Annotated[Predictor, BeforeValidator(lambda v: {} if v is None else v)]


class Step(Document):
    """A labelled SQL condition over the study's table."""

    label: str
    where: str


class Recipe(Document):
    """How one model is made. Every resample repeats all of it."""

    family: str = "logistic"
    title: str | None = None
    # Names from the study's predictors, or definitions that replace the study's.
    predictors: Annotated[
        dict[str, Predictor | None] | None,
        BeforeValidator(lambda v: dict.fromkeys(map(str, v)) if isinstance(v, list) else v),
    ] = None
    binary: bool = False
    screen: Share | None = None
    selection: Literal["forward", "backward"] | None = None
    enter: Share = 0.05
    stay: Share = 0.10
    penalty: Literal["ridge", "lasso"] | None = None
    strength: float | None = Field(default=None, alias="lambda", ge=0, le=1e6)
    interactions: tuple[tuple[str, str], ...] = Field(default=(), max_length=20)
    points: bool = False
    only: Step | None = None
    options: dict[str, Any] = {}
    of: tuple[str, ...] = ()
    refit: Literal["intercept", "slope"] = "slope"

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.selection == "forward" and self.enter > self.stay:
            raise ValueError("enter must not be above stay, or selection would never end")
        return self
