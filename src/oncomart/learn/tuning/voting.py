"""Trees whose leaves hold the shares of the classes, and their average."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from oncomart.learn.features.patterns import add_up
from oncomart.learn.onnx.graph import Graph
from oncomart.learn.tuning.estimator import Estimator
from oncomart.learn.tuning.splits import Examples
from oncomart.stats.types import Floats, Ints

SHARE_STEP = 2.0**-24  # float32 adds multiples of this exactly, in any order, up to 1


def leaf_limit(sample: Examples, rows: int) -> dict[str, float]:
    """scikit-learn's settings for leaves of this many rows. Its `min_samples` count patterns."""
    share = (rows - 0.5) / sample.rows
    return {"min_weight_fraction_leaf": share} if share <= 0.5 else {"min_samples_split": 2**31 - 1}


@dataclass(frozen=True)
class Voting(Estimator):
    classifier: Any  # scikit-learn's tree or forest

    has_trees = True

    @property
    def trees(self) -> list[Any]:
        return [each.tree_ for each in getattr(self.classifier, "estimators_", [self.classifier])]

    def fill_leaves(self, sample: Examples) -> None:
        """With the rows that reach each and one average row, so that no small leaf is certain."""
        step = SHARE_STEP * len(self.trees)
        for tree, leaf in zip(self.trees, self.leaves(sample.x), strict=True):
            counts = add_up(leaf, sample.counts, tree.node_count) + sample.prevalence
            shares = counts[:, 1:] / counts.sum(axis=1, keepdims=True)
            shares = np.ceil(shares * (1 / step - counts.shape[1])) * step
            tree.value[:, 0] = np.column_stack([1 - shares.sum(axis=1), shares])

    def predict(self, x: Floats) -> Floats:
        shares = (
            tree.value[leaf, 0] for tree, leaf in zip(self.trees, self.leaves(x), strict=True)
        )
        return sum(shares, start=np.zeros(1)) / len(self.trees)

    def leaves(self, x: Floats) -> Iterable[Ints]:
        single = np.ascontiguousarray(x, np.float32)
        return (tree.apply(single) for tree in self.trees)

    def write(self, graph: Graph, x: str) -> str:
        from oncomart.learn.onnx.converting import applied, converted

        # Only the other classes' shares are exact, so the reference gets what they leave.
        classes = np.eye(len(self.classifier.classes_))
        found = applied(graph, converted(self.classifier, single=True), x)
        return graph.affine(found, classes - classes[0], classes[0])
