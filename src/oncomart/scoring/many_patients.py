"""Predictions for a table of patients who are not loaded: a file, or a frame in Python."""

from collections.abc import Collection, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from oncomart.contracts.contract import Contract
from oncomart.errors import InputError
from oncomart.learn.onnx.card import Card, Input
from oncomart.learn.onnx.runtime import Sayings, StoredModel
from oncomart.scoring.prediction import input_code, read_input
from oncomart.stats.types import Floats


def require_inputs(card: Card, found: Collection[str], place: str) -> None:
    absent = [item.name for item in card.inputs if item.name not in found]
    needed = [i.name for i in card.inputs if i.name in absent and i.if_missing == "refuse"]
    if needed or len(absent) == len(card.inputs):
        raise InputError(f"{card.name} needs {', '.join(needed or absent)}, and {place}.")


def predictions(
    model: StoredModel,
    columns: Mapping[str, pa.ChunkedArray],
    contracts: Collection[Contract],
    faults: pa.Array | None = None,
) -> dict[str, pa.Array]:
    """The columns to add. `faults` gives the reason for each row that could not be read."""
    card, rows = model.card, len(next(iter(columns.values())))
    values, unread = {}, Sayings.none(rows)
    if faults is not None and faults.null_count < rows:
        coded = faults.dictionary_encode()
        positions = np.asarray(coded.indices.fill_null(-1)) + 1
        unread = Sayings(positions, [None, *coded.dictionary.to_pylist()])
    for item in card.inputs:
        if item.name in columns:
            values[item.name], own = _codes(item, columns[item.name], contracts)
            unread = unread.or_else(own) if own else unread
        else:
            values[item.name] = np.full(rows, np.nan)

    answers = model.run(values, explained=False)
    reasons = unread.or_else(answers.reasons)
    refused = reasons.codes > 0
    found = {"probability": pa.array(answers.probability, mask=refused)} if card.classes else {}
    for position, name in enumerate(card.classes if len(card.classes) > 2 else ()):
        share = answers.outputs["probabilities"][:, position]
        found[f"probability_{name}"] = pa.array(share, mask=refused)
    if "points" in answers.outputs:
        found["points"] = pa.array(answers.outputs["points"][:, 0], mask=refused)
    if card.categories:
        category = np.where(refused, 0, answers.outputs["category"][:, 0] + 1).astype(int)
        found["category"] = Sayings(category, [None, *card.categories]).arrow()
    found["reason_not_scored"] = reasons.arrow()
    found["imputed"] = answers.imputed._replace(codes=answers.imputed.codes * ~refused).arrow()
    if card.synthetic:
        found["trained_on_synthetic_data"] = pa.array(np.ones(rows, bool))
    return found


def _codes(
    item: Input, cells: pa.ChunkedArray, contracts: Collection[Contract]
) -> tuple[Floats, Sayings | None]:
    """Values as the graph takes them. Any that are not plainly of the input's type are read as
    typed text is, each distinct one once."""
    kind = cells.type
    is_number = pa.types.is_float64(kind) or pa.types.is_integer(kind)
    if item.kind != "category" and (is_number or (item.kind == "boolean" and kind == pa.bool_())):
        values = np.asarray(cells.cast(pa.float64(), safe=False).to_numpy())
        if item.kind == "number" or ((values == 0) | (values == 1) | np.isnan(values)).all():
            return values, None
    if pa.types.is_nested(kind):
        raise InputError(f"{item.name} must hold one value in each row.")
    if pa.types.is_floating(kind):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    if pa.types.is_dictionary(kind):
        coded = cells.unify_dictionaries().combine_chunks()
    else:
        text = cells if pa.types.is_large_string(kind) else cells.cast(pa.large_string())
        coded = pc.dictionary_encode(text).combine_chunks()
    codes: list[float] = []
    why: list[str | None] = []
    for written in (*coded.dictionary.cast(pa.string()).to_pylist(), None):
        try:
            codes.append(input_code(item, read_input(item, written, contracts)))
            why.append(None)
        except InputError as error:
            codes.append(np.nan)
            why.append(str(error).removesuffix("."))
    positions = np.asarray(coded.indices.cast(pa.int32()).fill_null(len(codes) - 1))
    if not any(why):
        return np.array(codes)[positions], None
    texts = list(dict.fromkeys([None, *why]))
    return np.array(codes)[positions], Sayings(np.array([*map(texts.index, why)])[positions], texts)
