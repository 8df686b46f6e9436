"""The interaction of two predictors: each column of one times each column of the other."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np

from oncomart.learn.features.terms import Term
from oncomart.learn.onnx.graph import Graph
from oncomart.stats.types import Floats


@dataclass(frozen=True)
class Interaction:
    """A number is measured from its average, so that no unit or origin changes what the other's
    main effect means, or how a penalty shrinks it. A category is measured from its reference."""

    terms: tuple[Term, Term]
    centres: tuple[Floats, Floats]

    @property
    def name(self) -> str:
        return ":".join(term.name for term in self.terms)

    @property
    def label(self) -> str:
        return " × ".join(term.label for term in self.terms)

    @property
    def levels(self) -> list[str]:
        return [" × ".join(pair) for pair in product(*(term.levels for term in self.terms))]

    def of(self, columns: Mapping[str, Floats]) -> Floats:
        return self.crossed(*(term.of(columns) for term in self.terms))

    def crossed(self, first: Floats, second: Floats) -> Floats:
        first, second = first - self.centres[0], second - self.centres[1]
        return (first[:, :, None] * second[:, None]).reshape(len(first), -1)

    def design_in_graph(self, graph: Graph) -> str:
        places = np.indices(tuple(map(len, self.centres))).reshape(2, -1)
        factors = []
        for term, centre, place in zip(self.terms, self.centres, places, strict=True):
            centred = graph.op("Sub", term.design_in_graph(graph), centre[:, None])
            factors.append(graph.op("Gather", centred, graph.whole(*place), axis=0))
        return graph.op("Mul", *factors)
