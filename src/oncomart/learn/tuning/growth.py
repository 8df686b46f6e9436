"""Growing one tree on patterns, for CART and for boosting.

Both split where the children's sum of (total of a target)² / weight is greatest. With class counts
as targets and rows as weight, that is Gini's criterion.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from oncomart.learn.tuning.splits import Examples
from oncomart.stats.descriptive import quantiles
from oncomart.stats.types import Floats, Ints

HISTOGRAM_CELLS = 500_000  # nodes times bins searched in one pass
ROUNDING = 1e-11


@dataclass(frozen=True)
class Tree:
    """A row goes to `left` if its feature is below the threshold, and else to `left + 1`.

    A leaf is its own left child. `totals` has a row for each target, then the weight.
    """

    feature: Ints
    threshold: Floats
    left: Ints
    totals: Floats
    depth: int

    @property
    def branches(self) -> Ints:
        return np.flatnonzero(self.left != np.arange(len(self.left)))

    def leaves_of(self, x: Floats) -> Ints:
        flat, starts = x.ravel(), np.arange(len(x)) * x.shape[1]
        node = np.zeros(len(x), dtype=np.int64)
        for _ in range(self.depth):
            node = self.left[node] + (flat[starts + self.feature[node]] >= self.threshold[node])
        return node


class Bins:
    """Each feature's distinct values, or its quantiles where those are too many, end to end.

    Only entries outside a feature's commonest bin are listed: for rare flags that is very few.
    """

    def __init__(self, sample: Examples, most: int) -> None:
        self.x, self.bounds = sample.x, []
        order = np.argsort(sample.x.T, axis=1, kind="stable")
        ranked = np.take_along_axis(sample.x.T, order, axis=1)
        opens = np.ones(order.shape, dtype=bool)  # where a bin starts
        opens[:, 1:] = ranked[:, 1:] != ranked[:, :-1]
        for feature in np.flatnonzero(opens.sum(axis=1) > most):
            cuts = quantiles(sample.x[:, feature], sample.totals, np.arange(1, most) / most)
            opens[feature, 1:] = np.diff(np.searchsorted(cuts, ranked[feature])) > 0
            self.bounds = [f"splits were sought at {most:,} quantiles of a predictor"]
        first = np.flatnonzero(opens)
        sizes = np.append(first[1:], opens.size) - first
        self.low, self.high = ranked.take(first), ranked.take(first + sizes - 1)
        self.feature = first // len(sample.x)
        self.starts = np.flatnonzero(first % len(sample.x) == 0)
        self.commonest = np.lexsort((-sizes, self.feature))[self.starts]
        listed = np.ones(len(first), dtype=bool)
        listed[self.commonest] = False
        self.rows = order.ravel()[listed.repeat(sizes)]
        self.bins = np.arange(len(first)).repeat(sizes * listed)

    def running_totals(self, entries: Floats, slot: Ints, totals: Floats) -> Floats:
        """For each target, node and bin, the total up to that bin, through all features."""
        nodes, width = totals.shape[1], len(self.low)
        cell = (slot * width)[self.rows] + self.bins
        sums = [np.bincount(cell, each, (nodes + 1) * width)[: nodes * width] for each in entries]
        histogram = np.array(sums, dtype=np.float64).reshape(-1, nodes, width)
        listed = np.add.reduceat(histogram, self.starts, axis=2)
        histogram[:, :, self.commonest] = totals[:, :, None] - listed
        return histogram.cumsum(axis=2)


def grow(
    bins: Bins, targets: Floats, *, max_depth: int, min_weight: float, ridge: float = 0.0
) -> tuple[Tree, Ints]:
    """The tree, and each pattern's leaf. Of equal splits the first feature's lowest wins."""
    patterns, width = bins.x.shape
    room = min(2 ** (max_depth + 1), 2 * patterns)
    feature, depth = np.zeros(room, dtype=np.int64), np.zeros(room, dtype=np.int64)
    left, threshold = np.arange(room), np.full(room, np.inf)
    totals = np.empty((len(targets), room))
    totals[:, 0] = targets.sum(axis=1)
    entries = targets.take(bins.rows, axis=1)
    flat, starts = bins.x.ravel(), np.arange(patterns) * width
    node = np.zeros(patterns, dtype=np.int64)
    waiting, size = np.zeros(1, dtype=np.int64), 1
    at_once = max(HISTOGRAM_CELLS // len(bins.low), 1)
    while len(waiting):
        batch, waiting = waiting[:at_once], waiting[at_once:]
        slot = np.full(size, len(batch))
        slot[batch] = np.arange(len(batch))
        running = bins.running_totals(entries, slot[node], totals[:, batch])
        split, best, below = _best_splits(bins, running, totals[:, batch], min_weight, ridge)
        parents = batch[split]
        children = np.arange(size, size + 2 * len(parents))
        size += len(children)
        feature[parents], left[parents] = bins.feature[best], children[::2]
        threshold[parents] = _midpoints(bins, running[-1, split], best)
        totals[:, children[::2]], totals[:, children[1::2]] = below, totals[:, parents] - below
        depth[children] = np.repeat(depth[parents] + 1, 2)
        node = left[node] + (flat[starts + feature[node]] >= threshold[node])
        can_split = (depth[children] < max_depth) & (totals[-1, children] >= 2 * min_weight)
        waiting = np.concatenate([waiting, children[can_split]])
    tree = Tree(feature[:size], threshold[:size], left[:size], totals[:, :size], depth[size - 1])
    return tree, node


def _purity(totals: Floats, ridge: float = 0.0) -> Floats:
    return np.square(totals[:-1]).sum(axis=0) / np.maximum(totals[-1] + ridge, ROUNDING)


def split_values(trees: Iterable[Tree]) -> dict[int, list[float]]:
    found: dict[int, set[float]] = {}
    for tree in trees:
        for node in tree.branches:
            found.setdefault(int(tree.feature[node]), set()).add(float(tree.threshold[node]))
    return {feature: sorted(values) for feature, values in sorted(found.items())}


def _best_splits(
    bins: Bins, running: Floats, totals: Floats, min_weight: float, ridge: float
) -> tuple[Ints, Ints, Floats]:
    """The nodes that gain by a split, the last bin on the left of each, and the totals there."""
    below = running - totals[:, :, None] * bins.feature
    above = totals[:, :, None] - below
    allowed = np.minimum(below[-1], above[-1]) >= min_weight
    quality = (_purity(below, ridge) + _purity(above, ridge)) * allowed
    best = quality.argmax(axis=1)
    split = np.flatnonzero(quality.max(axis=1) > _purity(totals, ridge) * (1 + ROUNDING))
    return split, best[split], below[:, split, best[split]]


def _midpoints(bins: Bins, running_weight: Floats, best: Ints) -> Floats:
    """Halfway to the next value that the node's own rows have."""
    reached = running_weight[np.arange(len(best)), best, None]
    following = (running_weight > reached * (1 + ROUNDING)).argmax(axis=1)
    last, first = bins.high[best], bins.low[following]
    return np.maximum((last + first) / 2, np.nextafter(last, np.inf))
