"""The logarithms that a predictor may be given, in numpy and in ONNX."""

import numpy as np

from oncomart.learn.onnx.graph import Graph
from oncomart.learn.recipe import Transform
from oncomart.stats.types import Floats

BASES = {"log2": 2.0, "log": np.e, "log10": 10.0}


def transformed(values: Floats, transform: Transform | None, floor: float | None = None) -> Floats:
    if floor is not None:
        values = np.maximum(values, floor)
    if transform is None:
        return values
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(values) / np.log(BASES[transform])


def transformed_in_graph(
    graph: Graph, value: str, transform: Transform | None, floor: float | None = None
) -> str:
    if floor is not None:
        value = graph.op("Max", value, floor)
    if transform is None:
        return value
    return graph.op("Div", graph.op("Log", value), np.log(BASES[transform]))
