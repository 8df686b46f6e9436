"""Writing a float64 ONNX graph over raw clinical values.

onnx is imported where it is used, since every command that reads a study imports this module.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from oncomart.learn.onnx.card import Card, Input

_BLOCK = 32  # rows
_DOUBLE = 11  # ONNX's code for float64


class Graph:
    """Values are named by strings. Any other operand becomes a float64 constant."""

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._count = 0

    def op(self, kind: str, *operands: str | ArrayLike, **attributes: Any) -> str:
        from onnx.helper import make_node

        names = [x if isinstance(x, str) else self.constant(x) for x in operands]
        result = self._fresh(kind)
        self._nodes.append(make_node(kind, names, [result], **attributes))
        return result

    def constant(self, value: ArrayLike, dtype: type = np.float64) -> str:
        from onnx.numpy_helper import from_array

        name = self._fresh("constant")
        self._constants.append(from_array(np.asarray(value, dtype), name))
        return name

    def whole(self, *values: int) -> str:
        return self.constant(values, np.int64)

    def number(self, condition: str) -> str:
        return self.op("Cast", condition, to=_DOUBLE)

    def all_of(self, conditions: Sequence[str]) -> str:
        return reduce(lambda a, b: self.op("And", a, b), conditions)

    def any_of(self, conditions: Sequence[str]) -> str:
        return reduce(lambda a, b: self.op("Or", a, b), conditions)

    def across(self, column: str) -> str:
        """A column as a row, which onnxruntime compares or scales ten times as fast."""
        return self.op("Reshape", column, self.whole(1, -1))

    def stacked(self, rows: Sequence[str]) -> str:
        return self.op("Concat", *rows, axis=0)

    def as_columns(self, rows: Sequence[str]) -> str:
        """Values that run `across`, with a row for each patient again."""
        return self.op("Transpose", self.stacked(rows))

    def side_by_side(self, columns: Sequence[str]) -> str:
        return self.op("Concat", *columns, axis=1)

    def row_sums(self, matrix: str) -> str:
        return self.op("ReduceSum", matrix, self.whole(1))

    def affine(self, x: str, weights: ArrayLike, bias: ArrayLike) -> str:
        """`x @ weights + bias`."""
        return self.op("Gemm", x, weights, bias)

    def by_log_odds(self, log_odds: str) -> str:
        """Each class's probability, from the log odds of all but the reference."""
        return self.op("Softmax", self.op("Pad", log_odds, self.whole(0, 1, 0, 0)), axis=1)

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

    def embed(self, content: bytes, feed: Mapping[str, str]) -> dict[str, str]:
        """Copy in another model, fed from these values, and return its outputs by name."""
        from onnx import compose, load_from_string

        prefix, graph = self._fresh("part") + "/", load_from_string(content).graph
        for item in graph.input:
            self._name(feed[item.name], prefix + item.name)
        inner = compose.add_prefix_graph(graph, prefix)
        self._nodes.extend(inner.node)
        self._constants.extend(inner.initializer)
        return {item.name: prefix + item.name for item in graph.output}

    def smallest(self, matrix: str, count: int) -> tuple[str, str]:
        """Each row's least values in rising order, and their columns."""
        values = self.op("TopK", matrix, self.whole(count), largest=0)
        self._nodes[-1].output.append(columns := f"{values}/columns")
        return values, columns

    def in_blocks(
        self, x: str, write: Callable[["Graph", str], str], width: int, classes: int
    ) -> str:
        """Run a few rows at a time, for work whose memory is rows times stored patterns."""
        from onnx import compose, helper

        from oncomart.learn.onnx.assembling import matrix

        inner, whole = Graph(), self.whole
        source, target = matrix("x", width), matrix(write(inner, "x"), classes)
        body = helper.make_graph(inner._nodes, "block", [source], [target], inner._constants)
        rows = self.op("Shape", x, end=1)
        spare = self.op("Sub", whole(_BLOCK), self.op("Mod", rows, whole(_BLOCK)))
        padded = self.op("Pad", x, self.op("Concat", whole(0, 0), spare, whole(0), axis=0))
        blocks = self.op("Reshape", padded, whole(-1, _BLOCK, width))
        body = compose.add_prefix_graph(body, "block/")
        found = self.op("Scan", blocks, body=body, num_scan_inputs=1)
        return self.op("Slice", self.op("Reshape", found, whole(-1, classes)), whole(0), rows)

    def finish(self, card: Card, outputs: Mapping[str, str]) -> bytes:
        """A model whose outputs are NaN for the rows that `card` refuses, in any runtime."""
        from oncomart.learn.onnx.assembling import assembled

        known = [self.op("Not", self.op("IsNaN", self.across(item.name))) for item in card.inputs]
        accepted = self.all_of([self.any_of(known), *map(self._accepts, card.inputs)])
        refusal = self.op("Reshape", self.op("Where", accepted, 0, np.nan), self.whole(-1, 1))
        for name, value in outputs.items():
            self._name(self.op("Add", value, refusal), name)
        return assembled(self._nodes, self._constants, card, outputs)

    def _accepts(self, item: Input) -> str:
        value = self.across(item.name)
        within = self.op("Equal", self.op("Clip", value, *item.bounds), value)
        if item.if_missing == "refuse":
            return within
        return self.op("Or", within, self.op("IsNaN", value))

    def _name(self, value: str, name: str) -> None:
        self.op("Identity", value)
        self._nodes[-1].output[0] = name

    def _fresh(self, stem: str) -> str:
        self._count += 1
        return f"{stem}#{self._count}"
