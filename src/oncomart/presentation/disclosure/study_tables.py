"""A study's protected results. `protect` is the way in for anything that leaves the hospital.

What is done to a column follows from its class in `TABLES`. A table's counts and shares are shown
only if it has a guard here, which reasons about the other tables of the same patients.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from oncomart.presentation.disclosure import model_tables
from oncomart.presentation.disclosure.cohort_tables import RATIOS, ShownCohort
from oncomart.presentation.disclosure.cuts import Cuts
from oncomart.presentation.disclosure.populations import Populations
from oncomart.presentation.disclosure.small_cells import Policy, size_of, uncounted
from oncomart.presentation.findings import Findings
from oncomart.presentation.rows import Row, Rows, blanked
from oncomart.studies.results.result_tables import TABLES
from oncomart.tables import COUNT, ESTIMATE, OPEN, PRIVATE

# The terms of NIS and SEER, which no workspace may relax.
LICENSED_LIMIT = 10

# All that is told of a cohort which is itself a small cell.
_ALWAYS = ("studies", "attrition", "models", "inputs", "notes", "checks", "challenges", "live")
_NO_SUMMARY = "A finding that may hold counts is hidden until the next refresh."


def policy_for(limit: int, formats: set[str]) -> Policy:
    """`formats` are those of the files that the figures come from."""
    least = LICENSED_LIMIT if formats & {"nis", "seer"} else 0
    return Policy(max(limit, least), two_hospitals="nis" in formats)


def protect(exact: Findings, policy: Policy) -> Findings:
    if not policy.limit:
        return Findings(exact.name, partial(_without_file_names, exact))
    cohort = ShownCohort(exact, policy)
    guards = _guards(cohort)

    @cache
    def table(name: str) -> Rows:
        if name not in _ALWAYS and (cohort.is_too_small or not exact.models):
            return Rows()
        rows = guards[name]() if name in guards else _unguarded(name, exact.rows(name), policy)
        unsound = () if name in _ALWAYS else cohort.bare_models
        private = TABLES[name].named(PRIVATE)
        return Rows(_public(row, private) for row in rows if row.get("model") not in unsound)

    def rows(name: str, /, **equal: Any) -> Rows:
        return table(name).where(**equal)

    @cache
    def outline(name: str, /, **equal: Any) -> Rows:
        names = TABLES[name].named(OPEN) + ["threshold"] * (name == "decisions")
        return Rows({key: row.get(key) for key in names} for row in exact.rows(name, **equal))

    return Findings(exact.name, rows, policy.limit, Findings(exact.name, outline))


def _without_file_names(exact: Findings, table: str, /, **equal: Any) -> Rows:
    """A file's name may name a patient, so it goes even where there is no limit."""
    rows = exact.rows(table, **equal)
    return Rows(_public(r, TABLES[table].named(PRIVATE)) if r.get("file") else r for r in rows)


def _unguarded(table: str, rows: Rows, policy: Policy) -> Rows:
    counts, estimates = (TABLES[table].named(kind) for kind in (COUNT, ESTIMATE))

    def protect(row: Row) -> Row:
        cells = size_of(row) if row.get("events") is not None else [row[c] or 0 for c in counts]
        return blanked(uncounted(table, row), estimates * policy.is_small(cells))

    return Rows(map(protect, rows))


def _public(row: Row, private: list[str]) -> Row:
    """A sentence gives way to its summary."""
    sentences = {"message", "verdict"}.intersection(private)
    return blanked(row, private) | dict.fromkeys(sentences, row.get("summary") or _NO_SUMMARY)


def _guards(cohort: ShownCohort) -> dict[str, Callable[[], Rows]]:
    populations = cache(partial(Populations, cohort))

    @cache
    def cuts() -> Cuts:
        """Always in this order, as what is admitted depends on what was admitted before."""
        made = Cuts(populations())
        model_tables.add_screening(made)
        model_tables.add_point_risks(made)
        return made

    def from_cuts(name: str) -> Rows:
        return cuts().tables[name]

    ranked = ("decisions", "cutoffs", "missed", "roc", "distributions", "point_risks")
    screening = ("screening", "screening_stages", "screening_pairs")
    return {
        **{n: partial(from_cuts, n) for n in (*ranked, "survival_curves", *screening)},
        "metrics": lambda: model_tables.metrics(populations()),
        "calibration": lambda: model_tables.calibration(populations()),
        "trees": lambda: model_tables.trees(populations()),
        "studies": cohort.study,
        "attrition": cohort.attrition,
        "descriptives": lambda: cohort.descriptives,
        "descriptive_tests": cohort.descriptive_tests,
        "detection_rates": cohort.detection_rates,
        **{name: partial(cohort.ratios, name) for name in RATIOS},
        "coefficients": cohort.coefficients,
        "nomogram": cohort.nomogram,
        "predictor_aucs": partial(cohort.without_hidden, "predictor_aucs", "predictor"),
        "comparisons": partial(cohort.without_hidden, "comparisons", "model_a", "model_b"),
    }
