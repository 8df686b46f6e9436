"""Running part of a graph on a few rows at a time."""

from collections.abc import Callable

import numpy as np
import onnx
from onnx import TensorProto, compose, helper

from oncomart.learn.onnx.graph import Graph

Writer = Callable[["Subgraph", str], str]
BLOCK = 32


class Subgraph(Graph):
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


def in_blocks(graph: Graph, x: str, write: Writer, width: int, result_width: int) -> str:
    """Run a few rows at a time, for work whose memory is rows times stored patterns."""

    def whole(*values: int) -> str:
        return graph.constant(values, np.int64)

    body = compose.add_prefix_graph(Subgraph().of(write, width, result_width), "block/")
    rows = graph.op("Shape", x, end=1)
    spare = graph.op("Sub", whole(BLOCK), graph.op("Mod", rows, whole(BLOCK)))
    padded = graph.op("Pad", x, graph.op("Concat", whole(0, 0), spare, whole(0), axis=0))
    blocks = graph.op("Reshape", padded, whole(-1, BLOCK, width))
    results = graph.op("Scan", blocks, body=body, num_scan_inputs=1)
    return graph.op("Slice", graph.op("Reshape", results, whole(-1, result_width)), whole(0), rows)
