"""A stored model that another builds on, or that a study judges as it stands."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from oncomart.learn.onnx.card import Input, recoded
from oncomart.learn.onnx.graph import Graph
from oncomart.stats.types import Floats

if TYPE_CHECKING:
    from oncomart.learn.onnx.runtime import StoredModel

_TINY = 1e-12  # keeps the log odds of a certain prediction finite


@dataclass(frozen=True)
class Base:
    """A stored model, and which of its classes make up the outcome. None means its points."""

    model: "StoredModel"
    positive: tuple[str, ...]

    def score(self, inputs: Mapping[str, Input], columns: Mapping[str, Floats]) -> Floats:
        """Log odds or points; NaN where the model refuses."""
        outputs = self.model.outputs(recoded(self.model.card.inputs, inputs, columns))
        if not self.positive:
            return outputs["points"][:, 0]
        sides = outputs["probabilities"] @ self.sides + _TINY
        return np.log(sides[:, 1] / sides[:, 0])

    def score_in_graph(self, graph: Graph, inputs: Mapping[str, Input]) -> str:
        feed = {}
        for item in self.model.card.inputs:
            feed[item.name] = item.name
            if item.kind == "category":
                feed[item.name] = graph.recoded(item.name, item.codes_from(inputs[item.name]))
        outputs = graph.embed(self.model.content, feed)
        if not self.positive:
            return outputs["points"]
        sides = graph.affine(outputs["probabilities"], self.sides, [_TINY])
        return graph.op("MatMul", graph.op("Log", sides), [[-1], [1]])

    @property
    def sides(self) -> Floats:
        """What takes its probabilities to those of the rest and of the outcome."""
        is_positive = np.isin(self.model.card.classes, self.positive)
        return np.column_stack([~is_positive, is_positive]).astype(float)
