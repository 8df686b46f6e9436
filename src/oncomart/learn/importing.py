"""Another hospital's model, put into this hospital's terms by a mapping that a person wrote."""

from pathlib import Path
from typing import Any

from pydantic import Field, model_validator

from oncomart.contracts.units import conversion
from oncomart.documents import Document, load_document
from oncomart.errors import InputError
from oncomart.learn.onnx.adapting import Feed, adapted, in_unit
from oncomart.learn.onnx.card import OUTPUTS, Input
from oncomart.learn.onnx.parity import with_probe
from oncomart.learn.onnx.runtime import StoredModel
from oncomart.learn.published import origin_of
from oncomart.learn.recipe import Text


class LocalColumn(Document):
    column: str | None = Field(default=None, alias="from")
    unit: str | None = None
    values: dict[Text, Text] = {}  # the model's level for each local one

    @model_validator(mode="before")
    @classmethod
    def _name_alone(cls, given: Any) -> Any:
        return {"from": given} if isinstance(given, str) else given


class InputMapping(Document):
    outcome: str | None = None
    columns: dict[str, LocalColumn] = {}


def localised(model: StoredModel, name: str, mapping_path: Path | None) -> StoredModel:
    mapping = load_document(mapping_path, InputMapping) if mapping_path else InputMapping()
    card = model.card
    inputs = {item.name: item for item in card.inputs}
    try:
        if unknown := sorted(mapping.columns.keys() - inputs.keys()):
            raise ValueError(f"{unknown[0]} is none of the model's inputs: {', '.join(inputs)}")
        feeds = {own: _feed(inputs[own], local) for own, local in mapping.columns.items()}
        names = [feeds[own].local.name if own in feeds else own for own in inputs]
        if len({*names, *OUTPUTS}) < len(names) + len(OUTPUTS):
            raise ValueError("two of the model's inputs would come from one column")
    except ValueError as fault:
        raise InputError(f"{mapping_path}: columns: {fault}.") from None
    stated = tuple(feeds[own].local.name for own, each in mapping.columns.items() if each.unit)
    changes: dict[str, Any] = {
        "name": name,
        "title": f"{card.title} (imported as {name})",
        "origin": origin_of(model).model_copy(update={"imported": True, "stated_units": stated}),
    }
    if outcome := mapping.outcome:
        changes["predicts"] = {outcome: next(iter(card.predicts.values()))}
        if len(card.classes) == 2:
            changes |= {"classes": (f"no_{outcome}", outcome), "predicts": {outcome: (outcome,)}}
    return StoredModel(with_probe(adapted(model, feeds, card.model_copy(update=changes))))


def _feed(item: Input, local: LocalColumn) -> Feed:
    feed = Feed(item)
    if local.unit:
        found = conversion(local.unit, [item.unit or local.unit])
        scale = found.factor if found and item.kind == "number" else None
        if not scale:
            raise ValueError(f"{item.name}: {local.unit} does not convert to {item.accepted}")
        feed = in_unit(item, local.unit, scale)
    if local.values:
        if unknown := sorted(set(local.values.values()) - set(item.levels)):
            raise ValueError(f"{item.name}: {unknown[0]} is not a level. It takes {item.accepted}")
        kept = {level: level for level in item.levels if level not in local.values.values()}
        meant = kept | local.values
        codes = tuple(map(item.levels.index, meant.values()))
        feed = Feed(item.model_copy(update={"levels": tuple(meant)}), codes=codes)
    return feed._replace(local=feed.local.model_copy(update={"name": local.column or item.name}))
