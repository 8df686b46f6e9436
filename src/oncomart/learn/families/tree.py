"""CART for two or more classes, with leaves limited by rows and never by patterns.

It is grown on Gini impurity and pruned on deviance. Pruning on misclassification would leave only
the root whenever the outcome is rare.
"""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from oncomart.learn.tuning.classifier import TunedFamily
from oncomart.learn.tuning.estimator import Estimator, TreeNode
from oncomart.learn.tuning.search_options import Grid, Option, Settings, rounded
from oncomart.learn.tuning.splits import Examples
from oncomart.learn.tuning.voting import Voting, leaf_limit
from oncomart.stats.types import Floats

_BELOW = 0.25  # scikit-learn sends a value at a threshold left, and the diagram sends it right
_ROUNDING = 1e-14  # of the deviance: a split that removes less changes no risk


@dataclass(frozen=True)
class Tree(Voting):
    counts: Floats  # of each node

    def nodes(self, sides: Callable[[int, float], tuple[str, str]]) -> list[TreeNode]:
        (tree,), counts = self.trees, [tuple(map(round, row)) for row in self.counts.tolist()]
        nodes = [TreeNode(0, None, "all", counts[0])]
        for parent in np.flatnonzero(tree.children_left >= 0).tolist():
            children = int(tree.children_left[parent]), int(tree.children_right[parent])
            conditions = sides(tree.feature[parent], tree.threshold[parent] + _BELOW)
            for child, condition in zip(children, conditions, strict=True):
                nodes.append(TreeNode(child, parent, condition, counts[child]))
        return nodes


class Cart(TunedFamily):
    options = {
        "max_depth": Option(int, 1, 16),
        "min_leaf": Option(int, 1, 10**9),
        "complexity": Option(float, 0, 1),
    }
    is_quick = True
    library = "sklearn.tree"
    most_patterns = None

    def grid(self, sample: Examples) -> Grid:
        leaf = max(sample.rows**0.5 / 4, 11)  # a model with a smaller leaf may not be exported
        # A split removes its likelihood-ratio χ² from the deviance.
        root = sample.rows * float(_deviance(sample.prevalence))
        shares = (min(chi2 / root, 1) for chi2 in (2, 4, 6, 9, 14, 25))
        return {
            "max_depth": [10],
            "min_leaf": [round(size) for size in rounded(leaf, 4 * leaf)],
            "complexity": rounded(*shares),
        }

    def fit(self, sample: Examples, settings: Settings, seed: int) -> Estimator:
        return next(_models(sample, [settings], seed))

    def trials(
        self, sample: Examples, candidates: Sequence[Settings], x: Floats, seed: int
    ) -> Iterator[Floats]:
        return (model.predict(x) for model in _models(sample, candidates, seed))


def _models(sample: Examples, candidates: Sequence[Settings], seed: int) -> Iterator[Tree]:
    from sklearn.tree import DecisionTreeClassifier

    x, classes, weights = sample.by_class()
    for (depth, leaf), alike in groupby(candidates, lambda c: (c["max_depth"], c["min_leaf"])):
        grown = DecisionTreeClassifier(
            max_depth=depth, random_state=seed % 2**32, **leaf_limit(sample, leaf)
        )
        tree = grown.fit(x.astype(np.float32), classes, weights, check_input=False).tree_
        tree.threshold[:] -= _BELOW
        for settings in alike:
            pruned = deepcopy(grown)
            _prune(kept := pruned.tree_, settings["complexity"])
            model = Tree(pruned, kept.value[:, 0] * kept.weighted_n_node_samples[:, None])
            model.fill_leaves(sample)
            yield model


def _prune(tree: Any, complexity: float) -> None:
    """To the subtree with the least deviance, when a split costs this share of the root's.

    scikit-learn's own pruning weighs the impurity that grew the tree, and grows it again each time.
    """
    left, right, rows = tree.children_left, tree.children_right, tree.weighted_n_node_samples
    cost = rows * _deviance(tree.value[:, 0])
    price = max(complexity, _ROUNDING) * cost[0]
    for node in np.flatnonzero(left >= 0)[::-1]:  # a child comes after its parent
        if (if_split := cost[left[node]] + cost[right[node]] + price) < cost[node]:
            cost[node] = if_split
        else:
            left[node] = right[node] = -1
    is_kept = np.arange(tree.node_count) == 0
    for node in np.flatnonzero(left >= 0):
        is_kept[left[node]] = is_kept[right[node]] = is_kept[node]
    place = np.append(np.cumsum(is_kept) - 1, -1)
    left[:], right[:] = place[left], place[right]
    for column in (left, right, rows, tree.feature, tree.threshold, tree.value):
        column[: is_kept.sum()] = column[is_kept]
    tree.node_count = is_kept.sum()


def _deviance(shares: Floats) -> Floats:
    """For one row."""
    return -2 * (shares * np.log(np.maximum(shares, 1e-300))).sum(axis=-1)


FAMILY = Cart()
