"""scikit-learn's classifiers as parts of a graph, through skl2onnx."""

from typing import Any

from onnx import TensorProto
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType

from oncomart.learn.onnx.graph import OPSETS, Graph


def converted(
    graph: Graph, classifier: Any, x: str, *, single: bool = False, **options: Any
) -> str:
    """A column for each class. `single` is for trees, which ONNX computes in float32."""
    tensor = FloatTensorType if single else DoubleTensorType
    model = convert_sklearn(
        classifier,
        name=type(classifier).__name__,
        initial_types=[("x", tensor([None, classifier.n_features_in_]))],
        options={id(classifier): {"zipmap": False, **options}},
        target_opset=OPSETS,
        black_op={"LinearClassifier"},  # it computes in float32
    )
    feed = graph.op("Cast", x, to=TensorProto.FLOAT) if single else x
    return graph.number(graph.embed(model, {"x": feed})["probabilities"])
