"""One patient's prediction from typed values, for `predict` and the dashboard."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from oncomart.contracts.contract import Column, Contract, load_contracts
from oncomart.errors import InputError
from oncomart.intake.parse.cell_reader import Cell
from oncomart.intake.parse.entered import read_entered
from oncomart.learn.onnx.card import Input
from oncomart.learn.onnx.runtime import StoredModel
from oncomart.stats.inference import Z_95

Value = str | float | bool | None

_DATA_TYPES = {"number": "double", "boolean": "boolean", "category": "varchar"}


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
    bounds: dict[str, str] = field(default_factory=dict)  # `>100` is scored as 100
    not_used: list[str] = field(default_factory=list)
    contributions: dict[str, float] = field(default_factory=dict)  # log odds, from the average
    synthetic: bool = False


def predict(
    model: StoredModel,
    values: Mapping[str, Value],
    *,
    other_names: Collection[str] = (),
    contracts: Iterable[Contract] = (),
) -> Prediction:
    """Raises `InputError` where the model refuses. `other_names` may be given and are not used;
    any further name is taken for a slip, which would otherwise be imputed."""
    card = model.card
    names = [item.name for item in card.inputs]
    if unknown := [name for name in values if name not in (*names, *other_names)]:
        raise InputError(f"{card.name} has no input {unknown[0]}. It takes: {', '.join(names)}.")
    contracts = list(contracts)
    cells = {i.name: read_input(i, values.get(i.name), contracts) for i in card.inputs}
    run = model.run({i.name: np.array([input_code(i, cells[i.name])]) for i in card.inputs})
    if reason := run.reasons.at(0):
        raise InputError(f"{card.name} gives no answer: {reason}.")
    outputs = {name: output[0].tolist() for name, output in run.outputs.items()}
    probability = float(run.probability[0]) if card.classes else None
    interval = None
    if probability is not None and "logit_error" in outputs:
        spread = math.exp(min(Z_95 * outputs["logit_error"][0], 700))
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
        imputed=imputed.split(", ") if (imputed := run.imputed.at(0)) else [],
        bounds={name: f"{c.qualifier}{c.value:g}" for name, c in cells.items() if c.qualifier},
        not_used=[name for name in values if name not in names],
        contributions=dict(zip(card.factors, outputs.get("contributions", ()), strict=False)),
        synthetic=card.synthetic,
    )


def input_column(item: Input, contracts: Iterable[Contract] = ()) -> Column:
    """A model's input as a column, with the words that a source accepts under the same name.
    `contracts` are a workspace's; the shipped ones always count."""
    kind = _DATA_TYPES[item.kind]
    allowed = item.levels or ("true", "false")
    sources = () if item.kind == "number" else (*load_contracts().values(), *contracts)
    synonyms = {
        word: meant
        for source in sources
        if item.name in source.columns
        for word, meant in source.columns[item.name].synonyms.items()
        if meant in allowed
    }
    return Column.model_construct(
        name=item.name,
        data_type=kind,
        unit=item.unit,
        values=item.levels or None,
        synonyms=synonyms,
    )


def read_input(item: Input, value: Value, contracts: Iterable[Contract] = ()) -> Cell:
    """Text is read as a file's cell is. Raises `InputError` for what a file could not load."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return Cell()
    if value in item.levels or (item.kind == "number" and isinstance(value, int | float)):
        return Cell(value)
    return read_entered(input_column(item, contracts), str(value))


def input_code(item: Input, cell: Cell) -> float:
    """As the graph takes it."""
    if cell.value is None:
        return math.nan
    return float(item.levels.index(cell.value) if item.levels else cell.value)
