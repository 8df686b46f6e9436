"""A recipe's design matrix, relearned cheaply for each resample of the same patterns."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from oncomart.learn.card import Input
from oncomart.learn.patterns import add_up, group_rows
from oncomart.learn.spec import Predictor
from oncomart.learn.terms import Term, fixed_edges, learn_term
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


def design_matrix(terms: list[Term], columns: Mapping[str, Floats]) -> Floats:
    rows = len(next(iter(columns.values())))
    return np.column_stack([np.ones(rows), *(term.design(columns[term.name]) for term in terms)])


class Designer:
    """Merges the patterns that these predictors cannot tell apart, such as ages in one fixed
    band. `group` gives each pattern's row."""

    def __init__(
        self,
        inputs: Mapping[str, Input],
        predictors: Mapping[str, Predictor],
        columns: Mapping[str, Floats],
        *,
        fill_with_mean: bool,
    ) -> None:
        self._inputs, self._predictors, self._fill_with_mean = inputs, predictors, fill_with_mean
        keys = (
            Term(inputs[name], predictor, edges).classes(columns[name])
            if (edges := fixed_edges(predictor))
            else columns[name]
            for name, predictor in predictors.items()
        )
        self.group, member = group_rows(keys, len(next(iter(columns.values()))))
        self.size = len(member)
        self.columns = {name: columns[name][member] for name in predictors}
        self._distinct = {
            name: np.unique(values, return_inverse=True) for name, values in self.columns.items()
        }
        self._last: tuple[object, Floats] | None = None
        self._last_columns: dict[str, tuple[object, Floats]] = {}

    def learn(self, totals: Floats) -> Design:
        """Learn bands, knots and imputation from `totals` patients in each row."""
        terms, left_out = [], {}
        for name, predictor in self._predictors.items():
            values, position = self._distinct[name]
            by_value = add_up(position, totals, len(values))
            known = len(values) - int(np.isnan(values[-1]))
            try:
                term = learn_term(
                    self._inputs[name],
                    predictor,
                    values[:known],
                    by_value[:known],
                    by_value[known:].sum(),
                    fill_with_mean=self._fill_with_mean,
                )
            except NotEstimable as reason:
                left_out[name] = str(reason)
            else:
                terms.append(term)
        return Design(terms, self._matrix(terms), left_out)

    def _matrix(self, terms: list[Term]) -> Floats:
        """Most resamples learn the same terms, so the last matrix is usually still right."""
        identity = [self._identity(term) for term in terms]
        if self._last is None or self._last[0] != identity:
            x = np.ones((self.size, 1 + sum(len(term.fill) for term in terms)), order="F")
            start = 1
            for term, key in zip(terms, identity, strict=True):
                if self._last_columns.get(term.name, (None,))[0] != key:
                    values, position = self._distinct[term.name]
                    self._last_columns[term.name] = key, term.design(values)[position]
                x[:, start : start + len(term.fill)] = self._last_columns[term.name][1]
                start += len(term.fill)
            self._last = identity, x
        return self._last[1]

    def _identity(self, term: Term) -> object:
        fill_is_used = np.isnan(self._distinct[term.name][0][-1]) or -1 in term.class_of_code
        return term.name, term, term.fill if fill_is_used else None
