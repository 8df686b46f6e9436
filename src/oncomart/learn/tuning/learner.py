"""Searching a family's settings inside the training data, and the model that results."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from oncomart.learn.onnx.graph import Graph
from oncomart.learn.tuning.estimator import Estimator, TreeNode, Tunable
from oncomart.learn.tuning.ruler import Feature, Ruler
from oncomart.learn.tuning.search_options import Grid, Settings
from oncomart.learn.tuning.splits import Examples, Folded, distinct_rows
from oncomart.stats.types import Floats, Ints, NotEstimable

Kind = Literal["learning", "validation", "loss"]
LEARNING_SHARES = (1 / 16, 1 / 4, 1 / 2, 1)
AT_ONCE = 20_000
CURVE_PATTERNS = 6_000  # enough to judge a loss that is only drawn


class CurvePoint(NamedTuple):
    kind: Kind
    series: Literal["training", "validation"]
    x_label: str
    x: float
    y_label: str
    y: float


@dataclass(frozen=True)
class Learner:
    model: Estimator
    ruler: Ruler
    library: str
    features: Sequence[Feature]
    chosen: dict[str, Any]
    bounds: str | None
    curves: list[CurvePoint]

    @property
    def tree(self) -> list[TreeNode]:
        return self.model.nodes(
            lambda column, at: self.ruler.sides(self.features[column], column, at)
        )

    def predict(self, x: Floats) -> Floats:
        """Each distinct row is predicted once, so equal rows tie exactly."""
        distinct, pattern = distinct_rows(self.ruler(x))
        pieces = np.split(distinct, range(AT_ONCE, len(distinct), AT_ONCE))
        with _one_thread(self.library):
            return np.vstack([self.model.predict(piece) for piece in pieces]).take(pattern, 0)

    def write(self, graph: Graph, x: str) -> str:
        return self.model.write(graph, self.ruler.write(graph, x))

    def smallest_leaf(self, x: Floats, count: Floats, patient: Ints | None) -> int | None:
        """The fewest of these rows, or of their patients, in a leaf of any tree."""
        (distinct, pattern), sizes = distinct_rows(self.ruler(x)), []
        with _one_thread(self.library):
            for leaf in self.model.leaves(distinct):
                if patient is None:
                    reached = np.bincount(leaf[pattern], count)
                else:
                    pairs = np.sort(patient * (width := leaf.max() + 1) + leaf[pattern])
                    reached = np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] % width)
                sizes.append(int(reached[reached > 0].min()))
        return min(sizes, default=None)


def learn(
    family: Tunable,
    folded: Folded,
    given: Grid,
    features: Sequence[Feature],
    seed: int,
    curves: bool,
) -> Learner:
    if family.two_classes_only and len(folded.whole.class_totals) > 2:
        raise NotEstimable("this family predicts two classes only")
    with _one_thread(family.library):
        grid = {**family.grid(folded.whole), **given}
        candidates = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
        chosen = candidates[0]
        points: list[CurvePoint] = []
        if len(candidates) > 1:
            losses = _search(family, folded, candidates, seed, curves)
            chosen = candidates[int(np.argmin(losses[:, 0]))]
            if curves:
                points += _validation_curves(family, candidates, losses, chosen)
        if curves:
            points += _training_curves(family, folded, chosen, seed)
        sample = folded.whole.thinned(family.most_patterns, seed)
        model = family.finish(family.fit(sample, chosen, seed), folded, chosen, seed)
    bounds = model.bounds()
    if sample is not folded.whole:
        drawn = f"{len(sample.x):,} of {len(folded.whole.x):,} patterns were drawn"
        bounds = [f"{drawn}, and weighted to stand for all rows", *bounds]
    return Learner(
        model, folded.ruler, family.library, features, chosen, "; ".join(bounds) or None, points
    )


def _one_thread(library: str) -> AbstractContextManager:
    """Faster on matrices this small, and sums come out the same however many cores there are."""
    return _thread_pools(library).limit(limits=1)


@cache
def _thread_pools(library: str) -> ThreadpoolController:
    import_module(library)  # or its threads would not be found
    return ThreadpoolController()


def _search(
    family: Tunable, folded: Folded, candidates: Sequence[Settings], seed: int, curves: bool
) -> Floats:
    """Each candidate's mean loss on the validation rows and, for curves, on the training rows."""
    losses = []
    for split in folded.splits:
        training, validation = (side.thinned(family.most_patterns, seed) for side in split[:2])
        judges = [validation, training.thinned(CURVE_PATTERNS, seed)] if curves else [validation]
        trials = family.trials(training, candidates, np.vstack([j.x for j in judges]), seed)
        losses.append([_losses(family, predicted, judges) for predicted in trials])
    return np.average(losses, axis=0, weights=[split.validation.rows for split in folded.splits])


def _losses(family: Tunable, predicted: Floats, judges: Sequence[Examples]) -> list[float]:
    parts = np.split(predicted, [len(judges[0].x)])
    return [family.loss(part, judge.counts) for part, judge in zip(parts, judges, strict=False)]


def _validation_curves(
    family: Tunable, candidates: Sequence[Settings], losses: Floats, chosen: Settings
) -> Iterator[CurvePoint]:
    """The loss along each searched option, with the others as chosen."""
    for option in chosen:
        along = [i for i, c in enumerate(candidates) if {**c, option: chosen[option]} == chosen]
        for i in along if len(along) > 1 else ():
            yield from _points(family, "validation", option, candidates[i][option], losses[i])


def _training_curves(
    family: Tunable, folded: Folded, chosen: Settings, seed: int
) -> Iterator[CurvePoint]:
    """On the first split: the loss as training rows are added, and as training goes on."""
    training, validation, buckets = folded.splits[0]
    training = training.thinned(family.most_patterns, seed)

    def losses(model: Estimator, fitted_on: Examples) -> list[float]:
        judges = (side.thinned(CURVE_PATTERNS, seed) for side in (validation, fitted_on))
        return [family.loss(model.predict(judge.x), judge.counts) for judge in judges]

    steps = family.steps(training, chosen, seed)
    for iteration, model in steps:
        yield from _points(family, "loss", "iteration", iteration, losses(model, training))
    for size in sorted({max(round(share * len(buckets)), 1) for share in LEARNING_SHARES}):
        part = folded.of_buckets(buckets[:size])
        if part.class_totals.all():
            sample = part.thinned(family.most_patterns, seed)
            trained = steps and size == len(buckets)
            model = steps[-1][1] if trained else family.fit(sample, chosen, seed)
            yield from _points(family, "learning", "rows", part.rows, losses(model, sample))


def _points(
    family: Tunable, kind: Kind, label: str, x: float, losses: Floats | Sequence[float]
) -> Iterator[CurvePoint]:
    yield CurvePoint(kind, "training", label, float(x), family.measure, float(losses[1]))
    yield CurvePoint(kind, "validation", label, float(x), family.measure, float(losses[0]))
