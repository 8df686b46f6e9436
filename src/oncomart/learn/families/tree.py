"""CART for two or more classes, with leaves limited by rows and never by patterns.

It is grown on Gini impurity and pruned on deviance. Pruning on misclassification would leave only
the root whenever the outcome is rare.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from oncomart.learn.classifier import TunedFamily
from oncomart.learn.tuning.estimator import Estimator, TreeNode
from oncomart.learn.tuning.growth import Bins, Tree, grow, split_values
from oncomart.learn.tuning.options import Grid, Option, Settings, rounded
from oncomart.learn.tuning.splits import Examples
from oncomart.stats.types import Floats

if TYPE_CHECKING:
    from oncomart.learn.onnx.graph import Graph

MOST_BINS = 1_024


@dataclass(frozen=True)
class TreeModel(Estimator):
    tree: Tree
    is_flag: Sequence[bool]
    binned: list[str]

    is_exact = True

    @property
    def probabilities(self) -> Floats:
        """Each node's shares with one average row added, so that no small leaf is certain."""
        counts, rows = self.tree.totals[:-1], self.tree.totals[-1]
        return ((counts + counts[:, :1] / rows[0]) / (rows + 1)).T

    def predict(self, x: Floats) -> Floats:
        return self.probabilities.take(self.tree.leaves_of(x), axis=0)

    def write(self, graph: Graph, x: str) -> str:
        from oncomart.learn.tuning.graph_parts import look_up, sum_of_leaves

        numbers = np.arange(len(self.tree.left), dtype=np.float64)
        return look_up(graph, self.probabilities, sum_of_leaves(graph, x, [self.tree], [numbers]))

    def edges(self) -> dict[int, list[float]]:
        return split_values([self.tree])

    def bounds(self) -> list[str]:
        return self.binned

    def nodes(self, feature_names: Sequence[str]) -> list[TreeNode]:
        tree = self.tree
        counts = [tuple(map(round, column)) for column in tree.totals[:-1].T.tolist()]
        nodes = [TreeNode(0, None, "all", counts[0])]
        for parent in tree.branches.tolist():
            name, edge = feature_names[tree.feature[parent]], f"{tree.threshold[parent]:.10g}"
            sides = (f"{name} < {edge}", f"{name} ≥ {edge}")
            if self.is_flag[tree.feature[parent]]:
                sides = (f"not {name}", name)
            for child, condition in enumerate(sides, int(tree.left[parent])):
                nodes.append(TreeNode(child, parent, condition, counts[child]))
        return nodes


class Cart(TunedFamily):
    options = {
        "max_depth": Option(int, 1, 16),
        "min_leaf": Option(int, 1, 10**9),
        "complexity": Option(float, 0, 1),
    }
    is_quick = True
    most_patterns = None

    def grid(self, sample: Examples) -> Grid:
        leaf = max(sample.rows**0.5 / 4, 7)
        # A split removes its likelihood-ratio χ² from the deviance.
        root = float(_deviance(sample.class_totals))
        shares = (min(chi2 / root, 1) for chi2 in (2, 4, 6, 9, 14, 25))
        return {
            "max_depth": [10],
            "min_leaf": [round(size) for size in rounded(leaf, 4 * leaf)],
            "complexity": rounded(*shares),
        }

    def fit(self, sample: Examples, settings: Settings, seed: int) -> Estimator:
        return next(_models(sample, [settings]))

    def trials(
        self, sample: Examples, candidates: Sequence[Settings], x: Floats, seed: int
    ) -> Iterator[Floats]:
        return (model.predict(x) for model in _models(sample, candidates))


def _models(sample: Examples, candidates: Sequence[Settings]) -> Iterator[TreeModel]:
    bins, targets = Bins(sample, MOST_BINS), np.vstack([sample.counts.T, sample.totals])
    for (depth, leaf), alike in groupby(candidates, lambda c: (c["max_depth"], c["min_leaf"])):
        tree, _ = grow(bins, targets, max_depth=depth, min_weight=leaf)
        for settings in alike:
            pruned = _prune(tree, settings["complexity"])
            yield TreeModel(pruned, sample.is_flag.tolist(), bins.bounds)


def _deviance(counts: Floats) -> Floats:
    from scipy import special

    return -2 * special.xlogy(counts, counts / counts.sum(axis=0)).sum(axis=0)


def _prune(tree: Tree, complexity: float) -> Tree:
    """The subtree with the least deviance, when each split costs this share of the root's."""
    deviance = _deviance(tree.totals[:-1]).tolist()
    price, left = complexity * deviance[0], tree.left.tolist()
    splits = np.zeros(len(left), dtype=bool)
    for node in tree.branches[::-1].tolist():
        divided = deviance[left[node]] + deviance[left[node] + 1] + price
        if divided < deviance[node]:
            deviance[node], splits[node] = divided, True
    kept = [0]
    for node in kept:
        if splits[node]:
            kept += [left[node], left[node] + 1]
    splits = splits[kept]
    return Tree(
        np.where(splits, tree.feature[kept], 0),
        np.where(splits, tree.threshold[kept], np.inf),
        np.where(splits, 2 * np.cumsum(splits) - 1, np.arange(len(kept))),
        tree.totals[:, kept],
        tree.depth,
    )


FAMILY = Cart()
