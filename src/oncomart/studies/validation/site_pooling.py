"""One model's figures at sites that it did not learn from, pooled."""

from oncomart.stats.types import Estimate
from oncomart.studies.cohort.patterns_query import SITE
from oncomart.studies.results.result_tables import Results

_AT_OTHER_SITES = ("site_held_out", "external")


def report_pooled(results: Results) -> None:
    """From the rows of `metrics`. A site whose figure has no interval is left out."""
    of_sites = [
        row
        for row in results.rows["metrics"]
        if row["evaluation"] in _AT_OTHER_SITES and row["subgroup"].startswith(f"{SITE}=")
    ]
    if not of_sites:
        return
    from oncomart.stats.pooling import SCALES, can_pool, pool

    view = ("model", "evaluation", "outcome_class", "metric")
    found: dict[tuple[str, ...], list[Estimate]] = {}
    for row in (row for row in of_sites if row["metric"] in SCALES):
        estimate = Estimate(row["value"], row["ci_low"], row["ci_high"])
        if can_pool(row["metric"], estimate):
            found.setdefault(tuple(row[name] for name in view), []).append(estimate)
    for key, estimates in found.items():
        if len(estimates) > 1:
            figures = pool(key[-1], estimates)._asdict()
            results.add(
                "pooled", **dict(zip(view, key, strict=True)), sites=len(estimates), **figures
            )
