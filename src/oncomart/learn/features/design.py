"""A recipe's design matrix, relearned cheaply for each resample of the same patterns."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from oncomart.learn.features.patterns import group_rows
from oncomart.learn.features.term_learning import TermLearner, fixed_edges
from oncomart.learn.features.terms import Term
from oncomart.learn.trainer import TrainingData
from oncomart.stats.types import Floats, Ints, NotEstimable


@dataclass(frozen=True)
class Design:
    """`x` has an intercept and then each term's columns, for every row of the designer."""

    terms: list[Term]
    x: Floats
    left_out: dict[str, str]

    def columns(self) -> list[Ints]:
        ends = np.cumsum([1, *(len(term.fill) for term in self.terms)])
        return [np.arange(start, end) for start, end in pairwise(ends)]

    def to_plain(self) -> Floats:
        """What takes coefficients of `x` to those of an equation that subtracts no origins."""
        matrix = np.eye(self.x.shape[1])
        for term, block in zip(self.terms, self.columns(), strict=True):
            if term.origin and not term.class_labels:
                matrix[0, block[0]] = -term.origin
                if term.flags_missing:  # a missing value has no origin to subtract
                    matrix[block[-1], block[0]] = term.origin
        return matrix


def design_matrix(terms: list[Term], columns: Mapping[str, Floats]) -> Floats:
    rows = len(next(iter(columns.values())))
    return np.column_stack([np.ones(rows), *(term.design(columns[term.name]) for term in terms)])


class Designer:
    """Merges the patterns that these predictors cannot tell apart, such as ages in one fixed
    band. `group` gives each pattern's row."""

    def __init__(self, data: TrainingData, *, fill_with_mean: bool) -> None:
        inputs, predictors, columns = data.inputs, data.predictors, data.columns
        keys = (
            Term(inputs[name], predictor, edges).classes(columns[name])
            if (edges := fixed_edges(predictor))
            else columns[name]
            for name, predictor in predictors.items()
        )
        self.group, member = group_rows(keys, len(data.folds))
        self.size = len(member)
        self._learners = {
            name: TermLearner(
                inputs[name], predictor, columns[name][member], fill_with_mean=fill_with_mean
            )
            for name, predictor in predictors.items()
        }
        self._blocks: list[Floats] = []
        self._x = np.ones((self.size, 1))

    def learn(self, totals: Floats) -> Design:
        """Learn bands, knots and imputation from `totals` patients in each row."""
        terms, blocks, left_out = [], [], {}
        for name, learner in self._learners.items():
            try:
                term, block = learner.learn(totals)
            except NotEstimable as reason:
                left_out[name] = str(reason)
            else:
                terms.append(term)
                blocks.append(block)
        if list(map(id, blocks)) != list(map(id, self._blocks)):
            self._blocks = blocks
            self._x = np.ascontiguousarray(np.hstack([np.ones((self.size, 1)), *blocks]))
        return Design(terms, self._x, left_out)
