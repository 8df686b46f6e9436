"""A fitted model as an ONNX graph from `features` to `probabilities`, in float64 throughout."""

from collections.abc import Callable, Sequence

import numpy as np
import onnx
from onnx import TensorProto, compose, helper, numpy_helper

from oncomart.learn.onnx.graph import IR_VERSION, OPSETS, Graph
from oncomart.learn.tuning.estimator import Estimator
from oncomart.learn.tuning.growth import Tree
from oncomart.stats.types import Floats

Writer = Callable[["Function", str], str]
BLOCK = 32


class Function(Graph):
    """A graph from one matrix to another."""

    def smallest(self, matrix: str, count: int) -> tuple[str, str]:
        """Each row's least values in rising order, and their columns."""
        values = self.op("TopK", matrix, self.constant([count], np.int64), largest=0)
        self._nodes[-1].output.append(columns := f"{values}/columns")
        return values, columns

    def of(self, write: Writer, width: int, result_width: int) -> onnx.GraphProto:
        result = write(self, "features")
        nodes = [*self._nodes, helper.make_node("Identity", [result], ["probabilities"])]
        source, target = (
            helper.make_tensor_value_info(name, TensorProto.DOUBLE, [None, columns])
            for name, columns in (("features", width), ("probabilities", result_width))
        )
        return helper.make_graph(nodes, "classifier", [source], [target], self._constants)


def to_onnx(model: Estimator, width: int) -> onnx.ModelProto:
    classes = model.predict(np.zeros((1, width))).shape[1]
    return helper.make_model(
        Function().of(model.write, width, classes),
        ir_version=IR_VERSION,
        opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
    )


def in_blocks(graph: Graph, x: str, write: Writer, width: int, result_width: int) -> str:
    """Run a few rows at a time, for work whose memory is rows times stored patterns."""

    def whole(*values: int) -> str:
        return graph.constant(values, np.int64)

    body = compose.add_prefix_graph(Function().of(write, width, result_width), "block/")
    rows = graph.op("Shape", x, end=1)
    spare = graph.op("Sub", whole(BLOCK), graph.op("Mod", rows, whole(BLOCK)))
    padded = graph.op("Pad", x, graph.op("Concat", whole(0, 0), spare, whole(0), axis=0))
    blocks = graph.op("Reshape", padded, whole(-1, BLOCK, width))
    results = graph.op("Scan", blocks, body=body, num_scan_inputs=1)
    return graph.op("Slice", graph.op("Reshape", results, whole(-1, result_width)), whole(0), rows)


def sum_of_leaves(graph: Graph, x: str, trees: Sequence[Tree], values: Sequence[Floats]) -> str:
    """Thresholds are compared in float64, but ONNX returns the sum in float32.

    So the caller must give values whose sums float32 holds exactly.
    """
    owner = np.repeat(np.arange(len(trees)), [len(tree.left) for tree in trees])
    node = np.concatenate([np.arange(len(tree.left)) for tree in trees])
    feature = np.concatenate([tree.feature for tree in trees])
    threshold = np.concatenate([tree.threshold for tree in trees])
    left = np.concatenate([tree.left for tree in trees])
    leaf = left == node
    total = graph.op(
        "TreeEnsembleRegressor",
        x,
        domain="ai.onnx.ml",
        n_targets=1,
        nodes_treeids=owner.tolist(),
        nodes_nodeids=node.tolist(),
        nodes_featureids=feature.tolist(),
        nodes_modes=np.where(leaf, "LEAF", "BRANCH_LT").tolist(),
        nodes_values_as_tensor=numpy_helper.from_array(np.where(leaf, 0, threshold)),
        nodes_truenodeids=np.where(leaf, 0, left).tolist(),
        nodes_falsenodeids=np.where(leaf, 0, left + 1).tolist(),
        target_treeids=owner[leaf].tolist(),
        target_nodeids=node[leaf].tolist(),
        target_ids=[0] * int(leaf.sum()),
        target_weights_as_tensor=numpy_helper.from_array(np.concatenate(values)[leaf]),
    )
    return graph.op("Cast", total, to=TensorProto.DOUBLE)


def look_up(graph: Graph, table: Floats, row: str) -> str:
    """The table's row for each entry of a column of whole numbers."""
    return graph.op("GatherND", table, graph.op("Cast", row, to=TensorProto.INT64))
