"""The ONNX file around a graph's nodes: its inputs, its outputs and its card."""

from collections.abc import Collection

import onnx
from onnx import TensorProto, helper

from oncomart import __version__
from oncomart.learn.onnx.card import CARD_PROPERTY, Card, Input

OPSETS = {"": 17, "ai.onnx.ml": 3}
IR_VERSION = 9


def assembled(
    nodes: list[onnx.NodeProto], constants: list[TensorProto], card: Card, outputs: Collection[str]
) -> bytes:
    graph = helper.make_graph(
        _needed_for(outputs, nodes),
        card.name,
        [matrix(item.name, 1, _describe(item)) for item in card.inputs],
        [matrix(name, None) for name in outputs],
        constants,
    )
    model = helper.make_model(
        graph,
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
        producer_name="oncomart",
        producer_version=__version__,
    )
    return with_card(model, card).SerializeToString()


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


def _needed_for(outputs: Collection[str], nodes: list[onnx.NodeProto]) -> list[onnx.NodeProto]:
    """Embedded models bring outputs that nobody reads, such as a predicted label."""
    wanted, kept = set(outputs), []
    for node in reversed(nodes):
        if wanted.intersection(node.output):
            wanted.update(node.input)
            kept.append(node)
    return kept[::-1]


def matrix(name: str, width: int | None, description: str = "") -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["rows", width], description)


def _describe(item: Input) -> str:
    levels = item.levels if item.kind == "category" else ("no", "yes")
    coding = ", ".join(f"{code} = {level}" for code, level in enumerate(levels))
    return f"{item.label}: {item.accepted if item.kind == 'number' else coding}. NaN is missing."
