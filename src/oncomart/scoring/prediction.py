"""One patient's prediction from typed values, for `predict` and the dashboard."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np

from oncomart.errors import InputError
from oncomart.learn.onnx.card import Input
from oncomart.learn.onnx.runtime import StoredModel

Value = str | float | bool | None

_Z_95 = 1.959963984540054
_YES = ("1", "1.0", "true", "t", "yes", "y", "positive", "+", "abnormal")
_NO = ("0", "0.0", "false", "f", "no", "n", "negative", "-", "normal")
_UNKNOWN = ("", "unknown", "na", "n/a", "null", "none", "?")


@dataclass(frozen=True)
class Prediction:
    model: str
    probability: float | None = None  # of any class but the reference
    probabilities: dict[str, float] = field(default_factory=dict)
    points: float | None = None
    category: str | None = None
    interval: tuple[float, float] | None = None
    threshold: float | None = None
    imputed: list[str] = field(default_factory=list)
    not_used: list[str] = field(default_factory=list)
    contributions: dict[str, float] = field(default_factory=dict)  # log odds, from the average
    synthetic: bool = False


def predict(
    model: StoredModel, values: Mapping[str, Value], *, other_names: Collection[str] = ()
) -> Prediction:
    """Raises `InputError` where the model refuses. `other_names` may be given and are not used;
    any further name is taken for a slip, which would otherwise be imputed."""
    card = model.card
    names = [item.name for item in card.inputs]
    if unknown := [name for name in values if name not in (*names, *other_names)]:
        raise InputError(f"{card.name} has no input {unknown[0]}. It takes: {', '.join(names)}.")
    run = model.run({i.name: np.array([_number(i, values.get(i.name))]) for i in card.inputs})
    if reason := run.reason[0]:
        raise InputError(f"{card.name} gives no answer: {reason}.")
    outputs = {name: output[0].tolist() for name, output in run.outputs.items()}
    probability = float(run.probability[0]) if card.classes else None
    interval = None
    if probability is not None and "logit_error" in outputs:
        spread = math.exp(min(_Z_95 * outputs["logit_error"][0], 700))
        no, yes = outputs["probabilities"]
        interval = (yes / (yes + no * spread), yes / (yes + no / spread))
    return Prediction(
        model=card.name,
        probability=probability,
        probabilities=dict(zip(card.classes, outputs.get("probabilities", ()), strict=True)),
        points=outputs.get("points", [None])[0],
        category=card.categories[int(outputs["category"][0])] if card.categories else None,
        interval=interval,
        threshold=card.threshold,
        imputed=run.imputed[0].split(", ") if run.imputed[0] else [],
        not_used=[name for name in values if name not in names],
        contributions=dict(zip(card.factors, outputs.get("contributions", ()), strict=False)),
        synthetic=card.synthetic,
    )


def _number(item: Input, value: Value) -> float:
    text = "" if value is None else str(value).strip().lower()
    levels = [level.lower() for level in item.levels]
    for spelling in (text, text.removesuffix(".0")):
        if spelling in levels:
            exact = str(value).strip()
            return float(
                item.levels.index(exact) if exact in item.levels else levels.index(spelling)
            )
    if text in _UNKNOWN or (isinstance(value, float) and math.isnan(value)):
        return math.nan
    if item.kind == "boolean" and text in (*_YES, *_NO):
        return float(text in _YES)
    if item.kind == "number" and "_" not in text:
        try:
            if math.isfinite(number := float(text)):
                return number
        except ValueError:
            pass
    wanted = {"number": "a number with a decimal point", "boolean": "yes or no"}
    raise InputError(f"{item.name} must be {wanted.get(item.kind, f'one of {item.accepted}')}.")
