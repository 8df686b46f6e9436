"""A recipe's design matrix, relearned cheaply for each resample of the same patterns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from oncomart.learn.features.interactions import Interaction
from oncomart.learn.features.patterns import group_rows
from oncomart.learn.features.term_learning import TermLearner, fixed_edges
from oncomart.learn.features.terms import Term
from oncomart.learn.trainer import TrainingData
from oncomart.stats.types import Floats, Ints, NotEstimable


@dataclass(frozen=True)
class Design:
    """`x` has an intercept and then each part's columns, for every row of the designer."""

    terms: list[Term]
    x: Floats
    left_out: dict[str, str]
    interactions: list[Interaction]
    kinds: tuple[Ints, Ints]  # of each row's predictors, and one row of each kind

    @property
    def parts(self) -> list[Term | Interaction]:
        return [*self.terms, *self.interactions]

    @cached_property
    def blocks(self) -> dict[str, Ints]:
        """Each part's columns, by its name."""
        ends = pairwise(accumulate((len(part.levels) for part in self.parts), initial=1))
        return {part.name: np.arange(*span) for part, span in zip(self.parts, ends, strict=True)}

    def to_plain(self) -> Floats:
        """What takes coefficients of `x` to those of the equation as a reader expects it: nothing
        is subtracted from a value, and a flagged missing value adds only its own coefficient."""
        matrix = np.eye(self.x.shape[1])
        for term in (term for term in self.terms if not term.class_labels):
            block = self.blocks[term.name]
            matrix[0, block[0]] = -term.origin
            if term.flags_missing:
                matrix[block[-1], block] = term.fill
                matrix[block[-1], block[0]] += term.origin
        for each in self.interactions:
            first, second = (np.append(0, self.blocks[term.name]) for term in each.terms)
            factors = [matrix[np.ix_(own, own[1:])] for own in (first, second)]
            for factor, centre in zip(factors, each.centres, strict=True):
                factor[0] -= centre
            products = self.blocks[each.name].reshape(len(first) - 1, -1)
            places = np.column_stack([first, np.vstack([second[1:], products])])
            matrix[np.ix_(places.ravel(), products.ravel())] = np.kron(*factors)
        return matrix


def design_matrix(parts: Sequence[Term | Interaction], columns: Mapping[str, Floats]) -> Floats:
    rows = len(next(iter(columns.values())))
    return np.column_stack([np.ones(rows), *(part.of(columns) for part in parts)])


class Designer:
    """Merges the patterns that these predictors cannot tell apart, such as ages in one fixed
    band, unless they differ in a key kept `apart`. `group` gives each pattern's row, `member` one
    pattern of each row."""

    def __init__(
        self,
        data: TrainingData,
        *,
        fill_with_mean: bool,
        apart: Sequence[np.ndarray] = (),
        pairs: Sequence[tuple[str, str]] = (),
    ) -> None:
        inputs, predictors, columns = data.inputs, data.predictors, data.columns
        keys = (
            Term(inputs[name], predictor, edges).classes(columns[name])
            if (edges := fixed_edges(predictor))
            else columns[name]
            for name, predictor in predictors.items()
        )
        kind, examples = group_rows(keys, len(data.folds))
        self.group, member = group_rows([*apart, kind], len(kind)) if apart else (kind, examples)
        self.member, self.size, self._pairs = member, len(member), pairs
        self._kinds = kind[member], self.group[examples]
        self._learners = {
            name: TermLearner(
                inputs[name], predictor, columns[name][member], fill_with_mean=fill_with_mean
            )
            for name, predictor in predictors.items()
        }
        self.is_fixed = all(learner.is_fixed for learner in self._learners.values())
        self._blocks: list[Floats] = []
        self._x = np.ones((self.size, 1))

    def learn(self, totals: Floats) -> Design:
        """Learn bands, knots and imputation from `totals` patients in each row."""
        terms, blocks, left_out, interactions = {}, {}, {}, []
        for name, learner in self._learners.items():
            try:
                terms[name], blocks[name] = learner.learn(totals)
            except NotEstimable as reason:
                left_out[name] = str(reason)

        if not terms:
            raise NotEstimable("none of its predictors is recorded and varies")

        def centre(name: str) -> Floats:
            return totals @ blocks[name] / totals.sum() * (not terms[name].class_labels)

        for a, b in self._pairs:
            if a in terms and b in terms:
                interactions.append(
                    each := Interaction((terms[a], terms[b]), (centre(a), centre(b)))
                )
                blocks[each.name] = each.crossed(blocks[a], blocks[b])
            else:
                left_out[f"{a}:{b}"] = "one of its predictors is left out"
        if list(map(id, blocks.values())) != list(map(id, self._blocks)):
            self._blocks = list(blocks.values())
            self._x = np.ascontiguousarray(np.hstack([np.ones((self.size, 1)), *self._blocks]))
        return Design(list(terms.values()), self._x, left_out, interactions, self._kinds)
