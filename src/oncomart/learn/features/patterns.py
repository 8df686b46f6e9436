"""Grouping rows that share their values, and adding up their counts."""

from collections.abc import Iterable

import numpy as np

from oncomart.stats.types import Floats, Ints


def group_rows(keys: Iterable[np.ndarray], rows: int) -> tuple[Ints, Ints]:
    """The group of each row, and one row of each group. Groups are in the keys' sorted order.

    >>> group_rows([np.array([7.0, 5.0, 7.0, np.nan])], 4)
    (array([1, 0, 1, 2]), array([1, 2, 3]))
    """
    group, size = np.zeros(rows, np.int64), 1
    for key in keys:
        if is_whole := (np.abs(key) < 2**30).all() and (key == (codes := key.astype(int))).all():
            codes -= codes.min(initial=0)  # such a key needs no sorting
        else:
            codes = np.unique(key, return_inverse=True)[1]
        values = int(codes.max(initial=0)) + 1
        if size * values >= 2**62:
            kept, group = np.unique(group, return_inverse=True)
            size = len(kept)
        group, size = group * values + codes, size * values
        if values == rows and not is_whole:  # every row is alone already
            break
    kept, group = np.unique(group, return_inverse=True)
    member = np.empty(len(kept), np.int64)
    member[group] = np.arange(rows)
    return group, member


def add_up(group: Ints, counts: Floats, size: int = 0) -> Floats:
    """The total of `counts`, or of each of its columns, within each group."""
    if counts.ndim == 1:
        return np.bincount(group, counts, size).astype(float, copy=False)
    return np.column_stack([add_up(group, column, size) for column in counts.T])
