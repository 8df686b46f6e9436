"""Whether two samples of one variable differ, from their counts at each value."""

from typing import NamedTuple

import numpy as np

from oncomart.stats.descriptive import chi_square, quantiles
from oncomart.stats.types import Counts, Floats, NotEstimable

MIN_EXPECTED = 5  # with fewer in a cell, the chi-squared approximation raises false alarms
MAX_GROUPS = 10


class Shift(NamedTuple):
    stability_index: float
    p_value: float


def shift_between(reference: Counts, recent: Counts, *, values: Floats | None = None) -> Shift:
    """The population stability index, and Pearson's test that both samples are from one source.

    With `values` (NaN for missing) the variable is numeric, and is cut at quantiles of both
    samples together. Without, each position is a category. Sparse groups are pooled.

    >>> round(shift_between(np.array([50, 50]), np.array([25, 75])).stability_index, 3)
    0.275
    """
    table = np.array([reference, recent], dtype=np.float64)
    sizes = table.sum(axis=1, keepdims=True)
    if sizes.min() < 2 * MIN_EXPECTED:
        raise NotEstimable(f"each sample needs at least {2 * MIN_EXPECTED} rows")
    if values is not None:
        groups = int(np.clip(sizes.min() // (2 * MIN_EXPECTED), 2, MAX_GROUPS))
        table = _cut(table, values, groups)
    table = _pool_sparse(table, MIN_EXPECTED * sizes.sum() / sizes.min())
    if table.shape[1] == 1:
        return Shift(0.0, 1.0)
    before, after = np.maximum(table, 0.5) / sizes  # half a row keeps an empty group finite
    return Shift(float((after - before) @ np.log(after / before)), chi_square(table).p_value)


def _cut(table: Floats, values: Floats, groups: int) -> Floats:
    """A value that several quantiles land on has a group to itself, as do missing values."""
    known = ~np.isnan(values)
    totals = table.sum(axis=0)[known]
    if not totals.any():
        return table.sum(axis=1, keepdims=True)
    edges = quantiles(values[known], totals, np.arange(1, groups) / groups)
    below, up_to = np.searchsorted(edges, values), np.searchsorted(edges, values, side="right")
    group = np.where(known, below + (up_to - below > 1), groups)
    return np.array([np.bincount(group, counts) for counts in table], dtype=np.float64)


def _pool_sparse(table: Floats, least: float) -> Floats:
    """Pool the groups that hold under `least`, and with the next smallest if they still do."""
    table = table[:, np.lexsort((table[0], table.sum(axis=0)))]
    totals = table.sum(axis=0)
    sparse = np.count_nonzero(totals < least)
    pooled = sparse + int(totals[:sparse].sum() < least)
    return np.column_stack([table[:, :pooled].sum(axis=1), table[:, pooled:]])
