"""Assembling a float64 ONNX graph over raw clinical values."""

from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, compose, helper, numpy_helper

from oncomart import __version__
from oncomart.learn.onnx.card import CARD_PROPERTY, Card, Input

OPSETS = {"": 17, "ai.onnx.ml": 3}
IR_VERSION = 9


class Graph:
    """Values are named by strings. Any other operand becomes a float64 constant."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._count = 0

    def op(self, kind: str, *operands: str | ArrayLike, **attributes: Any) -> str:
        names = [x if isinstance(x, str) else self.constant(x) for x in operands]
        result = self._fresh(kind)
        self._nodes.append(helper.make_node(kind, names, [result], **attributes))
        return result

    def constant(self, value: ArrayLike, dtype: type = np.float64) -> str:
        name = self._fresh("constant")
        self._constants.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def number(self, condition: str) -> str:
        return self.op("Cast", condition, to=TensorProto.DOUBLE)

    def all_of(self, conditions: Sequence[str]) -> str:
        return reduce(lambda a, b: self.op("And", a, b), conditions)

    def any_of(self, conditions: Sequence[str]) -> str:
        return reduce(lambda a, b: self.op("Or", a, b), conditions)

    def side_by_side(self, columns: Sequence[str]) -> str:
        return self.op("Concat", *columns, axis=1)

    def row_sums(self, matrix: str) -> str:
        return self.op("ReduceSum", matrix, self.constant([1], np.int64))

    def by_hazard(self, log_hazard: str) -> str:
        """The chances of no event and of an event, from the log of the cumulative hazard."""
        free = self.op("Exp", self.op("Neg", self.op("Exp", log_hazard)))
        return self.side_by_side([free, self.op("Sub", 1, free)])

    def recoded(self, position: str, codes: ArrayLike) -> str:
        """The code at each position. A missing one stays missing."""
        column = np.reshape(codes, (-1, 1))
        is_level = self.number(self.op("Equal", position, np.arange(len(column))))
        found = self.op("MatMul", is_level, column)
        return self.op("Where", self.op("IsNaN", position), np.nan, found)

    def embed(self, model: onnx.ModelProto, feed: Mapping[str, str]) -> dict[str, str]:
        """Copy in another model, fed from these values, and return its outputs by name."""
        prefix = self._fresh("part") + "/"
        inner = compose.add_prefix_graph(model.graph, prefix)
        for item in model.graph.input:
            self._nodes.append(
                helper.make_node("Identity", [feed[item.name]], [prefix + item.name])
            )
        self._nodes.extend(inner.node)
        self._constants.extend(inner.initializer)
        return {item.name: prefix + item.name for item in model.graph.output}

    def finish(self, card: Card, outputs: Mapping[str, str]) -> onnx.ModelProto:
        """A model whose outputs are NaN for the rows that `card` refuses, in any runtime."""
        known = [self.op("Not", self.op("IsNaN", item.name)) for item in card.inputs]
        accepted = self.all_of([self.any_of(known), *map(self._accepts, card.inputs)])
        for name, value in outputs.items():
            masked = self.op("Where", accepted, value, np.nan)
            self._nodes.append(helper.make_node("Identity", [masked], [name]))
        graph = helper.make_graph(
            _needed_for(outputs, self._nodes),
            card.name,
            [_tensor(item.name, 1, _describe(item)) for item in card.inputs],
            [_tensor(name, None, "") for name in outputs],
            self._constants,
        )
        model = helper.make_model(
            graph,
            ir_version=IR_VERSION,
            opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
            producer_name="oncomart",
            producer_version=__version__,
        )
        return with_card(model, card)

    def _accepts(self, item: Input) -> str:
        low, high = item.bounds
        within = self.op(
            "And",
            self.op("GreaterOrEqual", item.name, low),
            self.op("LessOrEqual", item.name, high),
        )
        if item.if_missing == "refuse":
            return within
        return self.op("Or", within, self.op("IsNaN", item.name))

    def _fresh(self, stem: str) -> str:
        self._count += 1
        return f"{stem}#{self._count}"


def with_card(model: onnx.ModelProto, card: Card) -> onnx.ModelProto:
    helper.set_model_props(model, {CARD_PROPERTY: card.model_dump_json()})
    return model


def without_outputs(content: bytes, names: set[str]) -> bytes:
    model = onnx.load_from_string(content)
    outputs = [each for each in model.graph.output if each.name not in names]
    nodes = _needed_for([each.name for each in outputs], list(model.graph.node))
    graph = helper.make_graph(nodes, "answers", model.graph.input, outputs, model.graph.initializer)
    model.graph.CopyFrom(graph)
    return model.SerializeToString()


def _needed_for(outputs: Iterable[str], nodes: list[onnx.NodeProto]) -> list[onnx.NodeProto]:
    """Embedded models bring outputs that nobody reads, such as a predicted label."""
    wanted, kept = set(outputs), []
    for node in reversed(nodes):
        if wanted.intersection(node.output):
            wanted.update(node.input)
            kept.append(node)
    return kept[::-1]


def _tensor(name: str, width: int | None, description: str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["rows", width], description)


def _describe(item: Input) -> str:
    levels = item.levels if item.kind == "category" else ("no", "yes")
    coding = ", ".join(f"{code} = {level}" for code, level in enumerate(levels))
    return f"{item.label}: {item.accepted if item.kind == 'number' else coding}. NaN is missing."
