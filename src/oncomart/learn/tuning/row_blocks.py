"""Running part of a graph on a few rows at a time."""

from collections.abc import Callable

import onnx
from onnx import compose, helper

from oncomart.learn.onnx.assembling import matrix
from oncomart.learn.onnx.graph import Graph

Writer = Callable[["Subgraph", str], str]
BLOCK = 32


class Subgraph(Graph):
    """A graph from one matrix to another."""

    def smallest(self, distances: str, count: int) -> tuple[str, str]:
        """Each row's least values in rising order, and their columns."""
        values = self.op("TopK", distances, self.whole(count), largest=0)
        self._nodes[-1].output.append(columns := f"{values}/columns")
        return values, columns

    def of(self, write: Writer, width: int, result_width: int) -> onnx.GraphProto:
        self._name(write(self, "features"), "probabilities")
        source, target = matrix("features", width), matrix("probabilities", result_width)
        return helper.make_graph(self._nodes, "classifier", [source], [target], self._constants)


def in_blocks(graph: Graph, x: str, write: Writer, width: int, result_width: int) -> str:
    """Run a few rows at a time, for work whose memory is rows times stored patterns."""
    whole = graph.whole
    body = compose.add_prefix_graph(Subgraph().of(write, width, result_width), "block/")
    rows = graph.op("Shape", x, end=1)
    spare = graph.op("Sub", whole(BLOCK), graph.op("Mod", rows, whole(BLOCK)))
    padded = graph.op("Pad", x, graph.op("Concat", whole(0, 0), spare, whole(0), axis=0))
    blocks = graph.op("Reshape", padded, whole(-1, BLOCK, width))
    results = graph.op("Scan", blocks, body=body, num_scan_inputs=1)
    return graph.op("Slice", graph.op("Reshape", results, whole(-1, result_width)), whole(0), rows)
