"""Protecting the tables that cut a cohort by score.

Thresholds, curves, histograms and point scores all cut the same ranking, so they share one ledger.
A model's counts are given for one population and one evaluation. Only the first model and today's
rule are split further, by one variable at a time.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from oncomart.presentation.disclosure.follow_up_curves import protect_curves
from oncomart.presentation.disclosure.populations import Populations, Size, families
from oncomart.presentation.disclosure.small_cells import Ledger, size_of, uncounted
from oncomart.presentation.rows import Row, Rows, with_limits
from oncomart.studies.results.result_tables import ALL, CLINICAL_RULE

_CURVE_POINTS = 20


class Cuts:
    """Fills `tables`, in order of what a decision needs most."""

    def __init__(self, populations: Populations) -> None:
        self.populations, self.first = populations, populations.first
        self.exact, self.policy = populations.exact, populations.policy
        self.tables: dict[str, Rows] = defaultdict(Rows)
        self._ledgers: dict[tuple[str, Size], Ledger] = {}
        self._first_size: Size | None = None
        for model, (subgroup, size) in populations.of_model.items():
            self._add_model(model, subgroup, size)

    def admit(self, model: str, size: Size, tp: float, fp: float) -> bool:
        return self._ledger(model, size).admit([tp, fp, tp + fp])

    def _ledger(self, model: str, size: Size) -> Ledger:
        ranking = self.exact.models.get(model, {}).get("recalibrates") or model  # the same order
        return self._ledgers.setdefault((ranking, size), Ledger(self.policy, [*size, sum(size)]))

    def _add_model(self, model: str, subgroup: str, size: Size) -> None:
        decisions = self.exact.validated("decisions", model, subgroup=subgroup)
        if decisions:  # where follow-up is cut short, the cells are estimates with their own total
            size = size_of(decisions[0])
        if model == self.first:
            self._first_size = size
        if subgroup == ALL and model != CLINICAL_RULE:
            self._add_risk_groups(model, size, decisions.where(is_study_threshold=True))
        counted = Rows()
        for row in sorted(decisions, key=_priority):
            if self.policy.is_lone(row):
                continue
            if self.admit(model, size, row["tp"], row["fp"]):
                counted.append(row)
            elif self._admit_total(model, size, row):
                self.tables["decisions"].append(
                    uncounted("decisions", row, but=with_limits("avoided"))
                )
        self.tables["decisions"] += counted
        cutoffs = self._cutoffs(model, subgroup, size, decisions, counted)
        self.tables["cutoffs"] += cutoffs
        if model != CLINICAL_RULE:
            self._add_curve(model, self.exact.outcome_class, size, counted)
            for outcome, own_size in self.populations.of_class[model].items():
                self._add_curve(model, outcome, own_size, Rows())
        if model in (self.first, CLINICAL_RULE) and size == self._first_size:
            self._add_subgroups(model, size, counted)
            self._add_grades(model, size, counted)
            self._add_bands(size, counted.having("threshold"))

    def _add_risk_groups(self, model: str, size: Size, own: Rows) -> None:
        """They come after the study's own threshold, and before all others."""
        evaluation = self.exact.evaluation(model)
        if rows := self.exact.rows("survival_curves", model=model, evaluation=evaluation):
            for row in own:
                self.admit(model, size, row["tp"], row["fp"])
            admit = partial(self.admit, model, size)
            self.tables["survival_curves"] += protect_curves(rows, self.policy, admit)

    def _admit_total(self, model: str, size: Size, row: Row) -> bool:
        """Where a few cases are missed, how many patients are examined can still be told."""
        return (
            self.policy.is_small(row["fn"])
            and min(row["tp"], row["fp"], row["tn"]) > self.policy.limit
            and not self.exact.study["enriched"]
            and self._ledger(model, size).admit([np.nan, np.nan, row["tp"] + row["fp"]])
        )

    def _cutoffs(self, model: str, group: str, size: Size, decisions: Rows, counted: Rows) -> Rows:
        """The study's policy has a cut-off for each fold, so its positives are nested in no other
        set. It is close to the study's threshold, though, and is hidden with it."""
        own_is_shown = bool(counted.where(is_study_threshold=True))
        shown = Rows()
        for row in self.exact.validated("cutoffs", model, subgroup=group):
            cells = [row[name] for name in ("tp", "fp", "fn", "tn")]
            if size_of(row) != size or self.policy.is_lone(row) or self.policy.is_small(cells):
                continue
            if row["policy"] == "study" and decisions:
                shown += [row] * own_is_shown
            elif self.admit(model, size, row["tp"], row["fp"]):
                shown.append(row)
        return shown

    def _add_curve(self, model: str, outcome: str, size: Size, counted: Rows) -> None:
        """The cuts already shown, and as many more as are safe. Each class has its own ranking."""
        ranking = model if outcome == self.exact.outcome_class else f"{outcome}/{model}"
        points = {(row["tp"], row["fp"]) for row in counted} | {size}
        curve = self.exact.validated("roc", model, outcome_class=outcome)
        exact = [(row["tp"], row["fp"]) for row in curve]
        if exact[-1:] == [size] and not self.policy.two_hospitals:
            travelled = np.array(exact) @ (1 / np.array(size))
            marks = np.searchsorted(travelled, np.linspace(0, 2, _CURVE_POINTS)[1:-1])
            points |= {exact[m] for m in marks if self.admit(ranking, size, *exact[m])}
        view: Row = {"model": model, "evaluation": self.exact.evaluation(model)}
        view |= {"outcome_class": outcome, "threshold": None}
        for tp, fp in sorted(points - {(0, 0)}) if len(points) > 2 else ():
            ppv = None if self.exact.study["enriched"] else tp / (tp + fp)
            shares = {"sensitivity": tp / size[0], "specificity": 1 - fp / size[1], "ppv": ppv}
            self.tables["roc"].append({**view, "tp": tp, "fp": fp, **shares})

    def _add_bands(self, size: Size, counted: Rows) -> None:
        """A histogram whose edges are the thresholds shown."""
        edges = sorted((row["threshold"], row["tp"], row["fp"]) for row in counted)
        for low, high in pairwise([(0, *size), *edges, (1, 0, 0)]) if edges else ():
            view = {name: counted[0][name] for name in ("model", "evaluation", "outcome_class")}
            view |= {"kind": "band", "low": low[0], "high": high[0]}
            self.tables["distributions"] += [
                {**view, "true_class": name, "n": low[side] - high[side]}
                for side, name in ((2, "others"), (1, view["outcome_class"]))
                if low[1:] != high[1:]
            ]

    def _add_subgroups(self, model: str, size: Size, counted: Rows) -> None:
        rows = self.exact.validated("decisions", model).by("subgroup")
        whole = {row["threshold"]: (row["tp"], row["fp"]) for row in counted}
        for names in families(rows).values():
            own = Rows(row for name in names for row in rows[name])
            parts = {
                name: {row["threshold"]: (row["tp"], row["fp"]) for row in rows[name]}
                | {ALL: size_of(rows[name][0])}
                for name in names
            }
            lone = {(r["subgroup"], r["threshold"]) for r in own if self.policy.is_lone(r)}
            totals: dict[Any, tuple] = {ALL: size, **whole}
            people = np.sum([self.populations.sizes.get(name, (0, 0)) for name in names], axis=0)
            # Nobody is left over, though estimates may be.
            if tuple(people) == self.populations.reference:
                totals = {at: tuple(np.sum([p[at] for p in parts.values()], 0)) for at in totals}
            shown = self._split(totals, parts, set(names) - set(self.populations.groups), lone)
            self.tables["decisions"] += [r for r in own if (r["subgroup"], r["threshold"]) in shown]

    def _add_grades(self, model: str, size: Size, counted: Rows) -> None:
        rows = self.exact.validated("missed", model, subgroup=ALL)
        if self.policy.two_hospitals or not rows:
            return
        parts = {
            name: {row["threshold"]: (row["missed_events"],) for row in own}
            | {ALL: (own[0]["events"],)}
            for name, own in rows.by("severity").items()
        }
        whole = {ALL: size[:1], **{row["threshold"]: (row["fn"],) for row in counted}}
        shown = self._split(whole, parts, parts.keys() - self.shown_grades(), set())
        self.tables["missed"] += [r for r in rows if (r["severity"], r["threshold"]) in shown]

    def shown_grades(self) -> set[str]:
        rows = self.exact.validated("missed", self.first, subgroup=ALL)
        totals = {row["severity"]: [row["events"]] for row in rows}
        return set(self.policy.shown(totals, [sum(total for (total,) in totals.values())]))

    def _split(
        self,
        whole: Mapping[Any, tuple],
        parts: Mapping[str, Mapping[Any, tuple]],
        secret: Collection[str],
        lone: Collection[tuple[str, Any]],
    ) -> set[tuple[str, Any]]:
        """Parts and thresholds at which every band of score is safe, in each part shown and in the
        rest pooled. Each maps a threshold to the counts on one side of it, and ALL to its size."""
        thresholds = [key for key in whole if key != ALL]

        def sides(counts: Mapping[Any, tuple], at: Any) -> np.ndarray:
            return np.concatenate([counts[at], np.subtract(counts[ALL], counts[at])])

        for at in thresholds:
            cells = {name: sides(counts, at) for name, counts in parts.items()}
            hidden = {*secret, *(name for name, key in lone if key == at)}
            if names := self.policy.shown(cells, sides(whole, at), secret=hidden):
                break
        else:
            return set()

        def pooled(at: Any) -> np.ndarray:
            counts = np.array([parts[name][at] for name in names])
            return np.append(counts, whole[at] - counts.sum(axis=0))

        ledger = Ledger(self.policy, pooled(ALL))
        kept = [
            at
            for at in thresholds
            if not any((name, at) in lone for name in names) and ledger.admit(pooled(at))
        ]
        return {(name, at) for name in names for at in kept}


def _priority(row: Row) -> tuple[bool, bool, float]:
    """The study's own threshold, then those that halve or double, then the rest from the lowest."""
    is_round = f"{row['threshold'] or 0:e}"[:4] in ("1.00", "2.00", "5.00")
    return not row["is_study_threshold"], not is_round, row["threshold"] or 0
