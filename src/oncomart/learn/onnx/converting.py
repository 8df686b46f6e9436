"""scikit-learn's classifiers as parts of a graph, through skl2onnx."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from onnx import AttributeProto, ModelProto
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType

from oncomart.learn.onnx.assembling import OPSETS
from oncomart.learn.onnx.graph import Graph
from oncomart.stats.types import Floats, Ints


def converted(classifier: Any, *, single: bool = False, **options: Any) -> ModelProto:
    """`single` is for trees, which ONNX computes in float32."""
    tensor = FloatTensorType if single else DoubleTensorType
    return convert_sklearn(
        classifier,
        name=type(classifier).__name__,
        initial_types=[("x", tensor([None, classifier.n_features_in_]))],
        options={id(classifier): {"zipmap": False, **options}},
        target_opset=OPSETS,
    )


def applied(graph: Graph, model: ModelProto, x: str) -> str:
    """A column for each class."""
    feed = graph.op("Cast", x, to=model.graph.input[0].type.tensor_type.elem_type)
    return graph.number(graph.embed(model.SerializeToString(), {"x": feed})["probabilities"])


def tree_lists(model: ModelProto) -> dict[str, AttributeProto]:
    """What describes its trees, by ONNX's names."""
    (node,) = (node for node in model.graph.node if node.op_type == "TreeEnsembleClassifier")
    return {attribute.name: attribute for attribute in node.attribute}


def leaves_reached(model: ModelProto, x: Floats) -> Iterator[Ints]:
    """For each of its trees, the node at which each row ends."""
    lists, rows = tree_lists(model), np.arange(len(x))
    own, feature, left, right = (
        np.array(lists[f"nodes_{name}ids"].ints)
        for name in ("node", "feature", "truenode", "falsenode")
    )
    threshold = np.array(lists["nodes_values"].floats)
    is_branch = np.array(lists["nodes_modes"].strings) != b"LEAF"
    for root in np.flatnonzero(own == 0):
        at = np.full(len(x), root)
        while is_branch[at].any():
            child = np.where(x[rows, feature[at]] <= threshold[at], left[at], right[at])
            at = np.where(is_branch[at], root + child, at)
        yield at - root
