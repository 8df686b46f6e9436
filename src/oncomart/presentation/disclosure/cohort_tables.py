"""Protecting the tables that describe a cohort and its predictors."""

import math
from functools import cached_property

import numpy as np

from oncomart.presentation.disclosure.small_cells import Ledger, Policy, size_of, uncounted
from oncomart.presentation.findings import Findings
from oncomart.presentation.rows import Row, Rows, blanked
from oncomart.studies.results.result_tables import ALL, AVERAGE, CLINICAL_RULE, TABLES
from oncomart.tables import ESTIMATE

_SUMMARY = TABLES["descriptives"].named(ESTIMATE)
RATIOS = ("odds_ratios", "hazard_ratios")
_INTERVAL_WIDTH = 2 * 1.96


class ShownCohort:
    def __init__(self, exact: Findings, policy: Policy) -> None:
        self.exact, self.policy = exact, policy
        self.size = size_of(exact.study)
        self.is_too_small = policy.is_small(self.size) or policy.is_lone(
            *exact.rows("attrition")[-1:]
        )

    def study(self) -> Rows:
        shown = () if self.is_too_small else ("n", "events")
        return Rows([uncounted("studies", self.exact.study, but=shown)])

    def attrition(self) -> Rows:
        """A step that removes a few records, or a few cases, is counted with the next one."""
        steps = self.exact.rows("attrition")
        if self.policy.is_small(self.size):
            return Rows(uncounted("attrition", step) for step in steps)
        ledger = Ledger(self.policy, [*self.size, sum(self.size)])

        def protect(step: Row) -> Row:
            if not self.policy.is_lone(step):
                if ledger.admit([*size_of(step), step["n"]]):
                    return step
                if ledger.admit([np.nan, np.nan, step["n"]]):
                    return uncounted("attrition", step, but=["n"])
            return uncounted("attrition", step)

        return Rows(map(protect, steps))

    @cached_property
    def descriptives(self) -> Rows:
        variables = self.exact.rows("descriptives").by("variable").values()
        return Rows(
            row
            for rows in variables
            for row in (self._number(rows) if rows[0]["level"] is None else self._levels(rows))
        )

    def _number(self, rows: Rows) -> Rows:
        if any(self.policy.is_small(row["n"]) for row in rows) or self.policy.is_lone(*rows):
            overall = rows.first(outcome_class=ALL)
            keeps_all = not (self.policy.is_small(overall["n"]) or self.policy.is_lone(overall))
            rows = Rows(r if r is overall and keeps_all else blanked(r, _SUMMARY) for r in rows)
        elif not any(self.policy.is_small(row["missing"]) for row in rows):
            return rows
        overall = rows.first(outcome_class=ALL)
        is_safe = not self.policy.is_small([overall["n"], overall["missing"]])
        is_safe &= not self.policy.is_lone(overall)
        return Rows(r if r is overall and is_safe else uncounted("descriptives", r) for r in rows)

    def _levels(self, rows: Rows) -> Rows:
        """Totals first, then their split by outcome. Not being recorded is one more level."""
        secret = {level for level, own in rows.by("level").items() if self.policy.is_lone(*own)}
        protected = Rows()
        for part in (rows.where(outcome_class=ALL), [r for r in rows if r["outcome_class"] != ALL]):
            levels = Rows(part).by("level")
            counts = {level: [row["n"] for row in own] for level, own in levels.items()}
            counts[None] = [row["missing"] for row in next(iter(levels.values()))]
            whole = np.sum(list(counts.values()), axis=0)
            shown = self.policy.shown(counts, whole, secret=secret)
            if len(levels) <= 2 and len(shown) < len(counts):
                # Today's rule or a subgroup may count one of the two levels.
                shown = [level for level in shown if level is None]
            secret = counts.keys() - shown
            for row in part:
                gone = ["n", "share"] if row["level"] in secret else []
                # A share is of those recorded, so it would tell how many are not.
                protected.append(blanked(row, [*gone, *["missing", "share"] * (None in secret)]))
        return protected

    @cached_property
    def partly_hidden(self) -> set[str]:
        """Variables with a hidden level, which any statistic of their table could give back."""
        return {r["variable"] for r in self.descriptives.having("level") if r["n"] is None}

    def shown_levels(self, variable: str) -> set[str]:
        own = self.descriptives.where(variable=variable)
        return set(own.distinct("level")) - set(own.where(n=None).distinct("level"))

    def descriptive_tests(self) -> Rows:
        unsafe = self.partly_hidden | {
            row["variable"] for row in self.descriptives.where(level=None, median=None)
        }
        tests = self.exact.rows("descriptive_tests")
        return Rows(row for row in tests if row["variable"] not in unsafe)

    def detection_rates(self) -> Rows:
        rows = {row["combination"]: row for row in self.exact.rows("detection_rates")}
        sizes = {name: size_of(row) for name, row in rows.items()}
        findings = dict.fromkeys(word for name in rows for word in name.split("; "))
        margins = [[name for name in rows if word in name.split("; ")] for word in findings]
        sums = [np.sum([sizes[name] for name in margin], axis=0) for margin in margins]
        shown = []
        if not (self.policy.two_hospitals or any(map(self._is_near_a_known_count, sums))):
            shown = self.policy.shown(sizes, self.size, margins=margins)
        return Rows(
            row if name in shown else uncounted("detection_rates", row)
            for name, row in rows.items()
        )

    def _is_near_a_known_count(self, margin: np.ndarray) -> bool:
        """Patients who lack a finding are left out of its margin, but not out of other tables."""
        gaps = [count - margin for count in self._counts_of_findings]
        return any(gap.min() >= 0 and self.policy.is_small(gap) for gap in gaps)

    @cached_property
    def _counts_of_findings(self) -> list[np.ndarray]:
        counts = []
        for variable in self.exact.rows("descriptives").having("level").by("variable").values():
            for own in variable.by("level").values():
                cases = own.first(outcome_class=self.exact.outcome_class).get("n", 0)
                counts.append((cases, own.first(outcome_class=ALL)["n"] - cases))
        for row in self.exact.rows("cutoffs", model=CLINICAL_RULE, subgroup=ALL):
            counts += [(row["tp"], row["fp"]), (row["fn"], row["tn"])]
        return [np.array(count) for count in counts]

    @cached_property
    def sparse(self) -> set[tuple[str, str]]:
        """Each model's predictors whose crude odds ratios may rest on a small cell.

        The variance of a crude log odds ratio is the sum of the inverses of its four cells, so it
        is at least 1/limit if any of them is small. A hazard ratio's is so for its events.
        """
        levelled = set(self.descriptives.having("level").distinct("variable"))
        found = set()
        for row in [row for table in RATIOS for row in self.exact.rows(table, adjusted=False)]:
            if row["predictor"] in levelled - self.partly_hidden:
                continue
            low, high = row["ci_low"], row["ci_high"]
            variance = (math.log(high / low) / _INTERVAL_WIDTH) ** 2 if low and high else 1
            is_banded = row["reference"] is not None or row["level"] == "missing"
            if is_banded and variance * self.policy.limit > 0.9:  # a robust variance may be lower
                found.add((row["model"], row["predictor"]))
        return found

    @cached_property
    def bare_models(self) -> set[str]:
        """Models whose only predictor is sparse. All their figures are figures of its table."""
        inputs = self.exact.rows("inputs").by("model")
        return {
            model
            for model, own in inputs.items()
            if len(own) == 1
            and ((model, own[0]["name"]) in self.sparse or own[0]["name"] in self.partly_hidden)
        }

    def ratios(self, table: str) -> Rows:
        figures = TABLES[table].named(ESTIMATE)

        def protect(row: Row) -> Row:
            is_sparse = (row["model"], row["predictor"]) in self.sparse
            if row["adjusted"]:
                return blanked(row, figures[1:] * is_sparse)
            return blanked(row, figures * (is_sparse or row["predictor"] in self.partly_hidden))

        return Rows(map(protect, self.exact.rows(table)))

    def coefficients(self) -> Rows:
        """What stands in for a missing level is the share who have it, which gives a count back.
        It is rounded to a step of at least the limit."""
        classed = {
            (t["model"], t["predictor"]) for t in self.exact.rows("terms").having("reference")
        }

        def protect(row: Row) -> Row:
            if row["if_missing"] is None or (row["model"], row["predictor"]) not in classed:
                return row
            digits = math.floor(
                math.log10(self.exact.models[row["model"]]["n"] / self.policy.limit)
            )
            return row | {"if_missing": round(row["if_missing"], max(digits, 0))}

        return Rows(map(protect, self.exact.rows("coefficients")))

    def nomogram(self) -> Rows:
        """The average patient's place on an axis is the share who have that finding."""
        return Rows(row for row in self.exact.rows("nomogram") if row["level"] != AVERAGE)

    def without_hidden(self, table: str, *naming: str) -> Rows:
        """Figures of the predictors and models in the columns `naming`, where they are safe."""
        unsafe = self.partly_hidden | self.bare_models
        return Rows(
            uncounted(table, row)
            for row in self.exact.rows(table)
            if unsafe.isdisjoint(map(row.get, naming)) and not self.policy.is_small(size_of(row))
        )
