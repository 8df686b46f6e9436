"""A model that takes another hospital's columns, units and words, around the model itself."""

from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from oncomart.learn.onnx.base_model import Base
from oncomart.learn.onnx.card import Card, Input
from oncomart.learn.onnx.graph import Graph
from oncomart.learn.onnx.runtime import StoredModel

_DECIMALS = 9  # so that 0.0041 mg/l is exactly 4.1 ng/ml, and stays on its side of a band's edge


class Feed(NamedTuple):
    """A local input, and what turns it into the model's: a factor, or a code for each level."""

    local: Input
    factor: Fraction = Fraction(1)
    codes: tuple[int, ...] = ()


def in_unit(item: Input, unit: str, factor: Fraction) -> Feed:
    """`factor` takes a value in `unit` to the input's own."""
    limits = {
        side: None if limit is None else float(Fraction(str(limit)) / factor)
        for side, limit in (("low", item.low), ("high", item.high))
    }
    return Feed(item.model_copy(update={"unit": unit, **limits}), factor)


def adapted(model: StoredModel, feeds: Mapping[str, Feed], card: Card) -> StoredModel:
    """`feeds` are by the model's inputs, and the others stay. `card` is the new model's, but for
    its inputs."""
    graph = Graph()
    every = {item.name: feeds.get(item.name, Feed(item)) for item in model.card.inputs}
    values = {name: _converted(graph, feed) for name, feed in every.items()}
    outputs = graph.embed(model.content, values)
    changes = {
        "inputs": tuple(feed.local for feed in every.values()),
        "factors": tuple(every[name].local.name for name in card.factors),
        "probe": None,
    }
    return StoredModel(graph.finish(card.model_copy(update=changes), outputs))


def in_two_classes(base: Base, card: Card) -> bytes:
    """The model as scoring takes it: the chance of the rest, then that of the outcome."""
    graph = Graph()
    outputs = graph.embed(base.model.content, {item.name: item.name for item in card.inputs})
    changes: dict[str, object] = {"predicts": {}}
    if not np.array_equal(base.sides, np.eye(2)):
        outputs = {"probabilities": graph.op("MatMul", outputs["probabilities"], base.sides)}
        changes |= {"factors": (), "categories": (), "probe": None}
    return graph.finish(card.model_copy(update=changes), outputs)


def _converted(graph: Graph, feed: Feed) -> str:
    name, scale = feed.local.name, 10**_DECIMALS
    if feed.codes:
        return graph.recoded(name, np.array(feed.codes, float))
    if feed.factor == 1:
        return name
    whole = graph.op("Round", graph.op("Mul", name, float(feed.factor * scale)))
    return graph.op("Div", whole, scale)
