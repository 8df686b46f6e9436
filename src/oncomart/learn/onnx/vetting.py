"""Opening a model's file that came from outside. Nothing in it is trusted.

It may hold only plain arithmetic on each row, of a size that is known before it runs.
"""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import AttributeProto, TensorProto

from oncomart.errors import InputError
from oncomart.learn.onnx.assembling import OPSETS
from oncomart.learn.onnx.card import CARD_PROPERTY, OUTPUTS, Card
from oncomart.learn.onnx.parity import probe_rows
from oncomart.learn.onnx.runtime import ROWS_AT_ONCE, StoredModel, agree

MOST_BYTES = 50_000_000
MOST_NODES, MOST_INPUTS = 20_000, 200
MOST_TEXT = 2_000  # characters in any one text of the card
MOST_VALUES_A_ROW = 100_000  # over all the graph's steps
_ARITHMETIC = """
    Abs Add And ArgMax Cast Clip Concat CumSum Div Equal Exp Floor Gather GatherND Gemm Greater
    GreaterOrEqual Identity IsNaN Less LessOrEqual Log MatMul Max Min Mul Neg Not Or Pad Pow
    ReduceMax ReduceSum Relu Reshape Round Sigmoid Slice Softmax Sqrt Sub Tanh Transpose Where"""
OPERATORS = {
    "": _ARITHMETIC.split(),
    "ai.onnx.ml": ["ArrayFeatureExtractor", "TreeEnsembleClassifier", "TreeEnsembleRegressor"],
}
_NESTED = (AttributeProto.GRAPH, AttributeProto.GRAPHS, AttributeProto.SPARSE_TENSOR)
_NOT_TEXT = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class _Unfit(Exception):
    """Says what is wrong with the file, in our words."""


def open_foreign(path: Path) -> StoredModel:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    with path.open("rb") as file:
        return vetted(file.read(MOST_BYTES + 1), str(path))


def vetted(content: bytes, name: str) -> StoredModel:
    try:
        if len(content) > MOST_BYTES:
            raise _Unfit(f"it is larger than {MOST_BYTES:,} bytes")
        proto = onnx.load_from_string(content)
        _check_operators(proto)
        _check_card(proto)
        onnx.checker.check_model(proto)
        _check_size(proto)
        model = StoredModel(content)
        _check_answers(model)
    except _Unfit as fault:
        raise InputError(f"{name} is refused: {fault}.") from None
    except Exception:  # protobuf, onnx and onnxruntime share no base, and quote the file
        raise InputError(f"{name} is refused: it is damaged, or is no ONNX model.") from None
    return model


def _check_operators(proto: onnx.ModelProto) -> None:
    graph = proto.graph
    if len(graph.node) > MOST_NODES:
        raise _Unfit(f"it has more than {MOST_NODES:,} steps")
    if any(OPSETS.get(each.domain) != each.version for each in proto.opset_import):
        raise _Unfit("it uses operator sets that this oncomart does not write")
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    tensors = [*graph.initializer, *(t for a in attributes for t in (a.t, *a.tensors))]
    if any(t.data_location == TensorProto.EXTERNAL or t.external_data for t in tensors):
        raise _Unfit("it refers to external data")
    for node in graph.node:
        if node.op_type not in OPERATORS.get(node.domain, ()):
            raise _Unfit(f"it uses the operator {node.op_type[:40]!a}, which is not allowed")
        if node.op_type.startswith("TreeEnsemble"):
            _check_trees(node)
    extras = proto.functions or proto.training_info or graph.sparse_initializer
    if extras or any(attribute.type in _NESTED for attribute in attributes):
        raise _Unfit("it holds functions, sparse tensors or nested graphs")


def _check_trees(node: onnx.NodeProto) -> None:
    """A branch that led back to an earlier node would never end."""
    lists = {attribute.name: attribute for attribute in node.attribute}
    is_branch = np.array(lists["nodes_modes"].strings) != b"LEAF"
    own, *children = (np.array(lists[f"nodes_{n}nodeids"].ints) for n in ("", "true", "false"))
    if any((child <= own)[is_branch].any() for child in children):
        raise _Unfit("one of its trees has a loop")


def _check_card(proto: onnx.ModelProto) -> None:
    stored = [each.value for each in proto.metadata_props if each.key == CARD_PROPERTY]
    if len(stored) != 1:
        raise _Unfit("it has no oncomart card. Make the file with `oncomart models export`")
    try:
        card = Card.model_validate_json(stored[0])
    except ValueError:
        raise _Unfit("its card is damaged, or is from a newer oncomart") from None
    if any(len(text) > MOST_TEXT or _NOT_TEXT.search(text) for text in _texts(card.model_dump())):
        raise _Unfit("its card holds text that is too long, or control characters")
    names = [item.name for item in card.inputs]
    outputs = {each.name for each in proto.graph.output}
    if (
        not 0 < len(names) <= MOST_INPUTS
        or sorted(names) != sorted({each.name for each in proto.graph.input})
        or not {"probabilities"} <= outputs <= OUTPUTS
        or not set(card.factors) <= set(names)
        or not {name for each in card.predicts.values() for name in each} <= set(card.classes)
    ):
        raise _Unfit("its card does not describe its graph")
    if not card.predicts:
        raise _Unfit("its card names no outcome. Make the file with `oncomart models export`")
    if card.holds_patient_rows:
        raise _Unfit("it holds patients' rows")


def _texts(content: Any) -> Iterator[str]:
    if isinstance(content, str):
        yield content
    elif isinstance(content, dict | list | tuple):
        for each in content.items() if isinstance(content, dict) else content:
            yield from _texts(each)


def _check_size(proto: onnx.ModelProto) -> None:
    """Shapes are worked out afresh, for as many rows as are ever run at once."""
    graph = proto.graph
    del graph.value_info[:]
    del graph.output[:]
    for item in graph.input:
        wanted = onnx.helper.make_tensor_type_proto(TensorProto.DOUBLE, [ROWS_AT_ONCE, 1])
        item.type.CopyFrom(wanted)
    inferred = onnx.shape_inference.infer_shapes(proto, strict_mode=True, data_prop=True).graph
    shapes = {each.name: each.type.tensor_type for each in inferred.value_info}
    total = 0
    for name in (name for node in graph.node for name in node.output if name):
        tensor = shapes.get(name)
        known = tensor and tensor.HasField("shape")
        if not (tensor and known and all(d.HasField("dim_value") for d in tensor.shape.dim)):
            raise _Unfit("the size of one of its steps cannot be known before it runs")
        total += math.prod(d.dim_value for d in tensor.shape.dim)
    if total > MOST_VALUES_A_ROW * ROWS_AT_ONCE:
        raise _Unfit(f"it computes more than {MOST_VALUES_A_ROW:,} values for each patient")


def _check_answers(model: StoredModel) -> None:
    if not (model.card.probe and model.gives_stored_answers()):
        raise _Unfit("it does not give the answers that are stored with it")
    rows = probe_rows(model.card.inputs, {})
    found = model.outputs(rows)["probabilities"]
    answered = found[~np.isnan(found).all(axis=1)]
    sound = answered.shape[1] == len(model.card.classes) and len(answered)
    if not (sound and (answered >= -1e-9).all() and agree(answered.sum(axis=1), np.ones(1))):
        raise _Unfit("its outputs are not probabilities")
    alone = model.outputs({name: values[:0:-2] for name, values in rows.items()})
    if not agree(alone["probabilities"], found[:0:-2]):
        raise _Unfit("its answer for one patient depends on the others")
