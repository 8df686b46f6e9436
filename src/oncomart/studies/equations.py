"""Which published and imported equations a study is compared with, and in which units."""

from collections.abc import Mapping
from dataclasses import replace

from oncomart.contracts.units import conversion
from oncomart.learn.onnx.adapting import adapted, in_unit
from oncomart.learn.onnx.base_model import Base
from oncomart.learn.onnx.card import Card, Input
from oncomart.stats.types import NotEstimable
from oncomart.studies.cohort.study_records import Records
from oncomart.studies.results.result_tables import Results

_MAP_IT = "Say what it is in a mapping for `oncomart models import`"


def lacking_column(card: Card, records: Records) -> str | None:
    """Why the study's table cannot feed an equation, if it cannot."""
    for item in (item for item in card.inputs if item.if_missing != "unknown"):
        if not records.has(item.name):
            return f"the study's table has no column {item.name}. {_MAP_IT}"
        is_text = records.type_of(item.name) == "VARCHAR"
        may_be_levels = card.is_imported and item.levels and records.is_integer(item.name)
        if (item.kind == "category") != is_text and not may_be_levels:
            return _other_kind(item)
    return None


def not_validated(results: Results, name: str, card: Card, reason: str) -> None:
    results.within(model=name, title=card.title).note(
        "not_validated", f"{name} was not validated: {reason}."
    )


def in_local_terms(
    bases: Mapping[str, Base], inputs: Mapping[str, Input], results: Results
) -> dict[str, Base]:
    """Units that differ are converted. A model is left out if they cannot be, or if it is
    imported and something would have to be assumed."""
    kept = {}
    for name, base in bases.items():
        try:
            kept[name] = _converted(base, inputs)
        except NotEstimable as reason:
            not_validated(results, name, base.model.card, str(reason))
    return kept


def _converted(base: Base, inputs: Mapping[str, Input]) -> Base:
    card, feeds = base.model.card, {}
    for item in (item for item in card.inputs if item.name in inputs):
        local = inputs[item.name]
        if item.unit and local.unit:
            if not (found := conversion(local.unit, [item.unit])):
                raise NotEstimable(f"it takes {item.name} in {item.unit}, not in {local.unit}")
            if found.factor != 1:
                feeds[item.name] = in_unit(item, local.unit, found.factor)
        elif card.origin and card.is_imported and item.name not in card.origin.stated_units:
            _require_same_meaning(item, local)
    return replace(base, model=adapted(base.model, feeds, card)) if feeds else base


def _other_kind(item: Input) -> str:
    return f"it takes {item.name} as {item.accepted}, and the table does not. {_MAP_IT}"


def _require_same_meaning(item: Input, local: Input) -> None:
    if item.kind == "number" and (item.unit or local.unit):
        theirs, ours = (unit or "no stated unit" for unit in (item.unit, local.unit))
        raise NotEstimable(f"it takes {item.name} in {theirs}, and the table has {ours}. {_MAP_IT}")
    if item.kind != local.kind and (item.kind, local.kind) != ("number", "boolean"):
        raise NotEstimable(_other_kind(item))
    # A level that it never met leaves those rows out. With one of its own unused, it is a spelling.
    if set(local.levels) - set(item.levels) and set(item.levels) - set(local.levels):
        has = f"it takes {item.name} as {item.accepted}, and the table has {local.accepted}"
        raise NotEstimable(f"{has}. {_MAP_IT}")
