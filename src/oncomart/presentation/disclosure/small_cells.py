"""Choosing which counts to show, so that arithmetic on them yields no small one."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from oncomart.presentation.rows import Row, blanked
from oncomart.studies.results.result_tables import TABLES
from oncomart.tables import COUNT, SHARE

K = TypeVar("K")


@dataclass(frozen=True)
class Policy:
    limit: int
    two_hospitals: bool = False

    def is_small(self, counts: ArrayLike) -> bool:
        size = np.abs(np.asarray(counts, float))
        return bool(((size > 0) & (size <= self.limit)).any())

    def is_lone(self, *rows: Row) -> bool:
        return self.two_hospitals and any(row.get("one_hospital") for row in rows)

    def shown(
        self,
        parts: Mapping[K, ArrayLike],
        whole: ArrayLike,
        *,
        secret: Collection[K] = (),
        margins: Sequence[Collection[K]] = (),
    ) -> list[K]:
        """The parts of a known whole that may be shown. Each has a count for every class.

        Those with a small count and the `secret` ones are hidden, and then the smallest of the
        rest, until none can be worked out from the whole or from the known sum of each margin.
        """
        if not parts:
            return []
        table = np.array(list(parts.values()), float)
        table = np.vstack([table, np.asarray(whole, float) - table.sum(axis=0)])
        guarded = np.array([self.is_small(row) for row in table])
        guarded[:-1] |= [name in secret for name in parts]
        hidden = np.append(guarded[:-1], table[-1].any())  # what no part holds is never listed
        sums = np.array(
            [[True] * len(table), *([*(name in m for name in parts), False] for m in margins)]
        )
        while (exposing := self._exposing(table, guarded, hidden, sums)) is not None:
            spare = ~hidden & table.any(axis=1)
            if not spare.any():
                break
            choices = np.flatnonzero(spare & exposing if (spare & exposing).any() else spare)
            hidden[choices[table[choices].sum(axis=1).argmin()]] = True
        return [name for name, is_hidden in zip(parts, hidden, strict=False) if not is_hidden]

    def _exposing(self, table: Any, guarded: Any, hidden: Any, sums: Any) -> Any:
        """The members of a known sum that gives something away, or None."""
        for members in sums:
            if self.is_small(table[members & hidden].sum(axis=0)):
                return members
        equations = (sums & hidden & table.any(axis=1)).astype(float)
        solved = np.isclose(np.diag(np.linalg.pinv(equations) @ equations), 1) & guarded
        return sums[sums[:, solved.argmax()]][-1] if solved.any() else None


class Ledger:
    """Counts of nested sets of patients that have been shown. Their differences are counts too."""

    def __init__(self, policy: Policy, whole: ArrayLike) -> None:
        self._policy = policy
        self._shown = [np.asarray(whole, float) * 0, np.asarray(whole, float)]

    def admit(self, counts: ArrayLike) -> bool:
        """Record `counts` as shown, unless that is unsafe. NaN marks one that stays hidden."""
        wanted = np.asarray(counts, float)
        gaps = wanted - np.array(self._shown)
        could_be_nested = ~((gaps > 0).any(axis=1) & (gaps < 0).any(axis=1))
        if self._policy.is_small(gaps[could_be_nested]):
            return False
        self._shown.append(wanted)
        return True


def uncounted(table: str, row: Row, *, but: Collection[str] = ()) -> Row:
    """Without its counts, and the shares from which they follow."""
    return blanked(row, set(TABLES[table].named(COUNT, SHARE)).difference(but))


def size_of(row: Row) -> tuple[int, int]:
    """Records with the outcome and without it."""
    if "tp" in row:
        return row["tp"] + row["fn"], row["fp"] + row["tn"]
    return row["events"], row["n"] - row["events"]
