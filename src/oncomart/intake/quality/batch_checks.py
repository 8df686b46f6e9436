"""What a batch should look like, given its contract and the batches accepted before it.

Every bound widens with the batch's sampling error, so a small batch raises no false alarm.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

from oncomart.contracts.contract import Column, Contract
from oncomart.intake.batch_log import Batch, Check, Summary

RECENT_BATCHES = 12
FEWEST_BAD_ROWS = 10
MOST_QUARANTINED = 0.2
MOST_BLANKED = 0.5
MOST_FOREIGN_CODES = 0.05
FEWEST_FOR_EMPTY = 20
USUALLY_FILLED = 0.5
SLIP_RATIO = 3
REGULAR_DELIVERIES = 3
COLLAPSE_SHARE = 0.1
BACKWARDS_Z = -3.3


def run_checks(checks: Mapping[str, Iterable[Check]]) -> tuple[Check, ...]:
    """Draw each generator's checks. One that raises an error fails, and so holds the batch."""
    found: list[Check] = []
    for name, results in checks.items():
        try:
            found += results
        except Exception as error:  # its message might quote a cell
            why = f"the check {name} could not be run ({type(error).__name__})"
            found.append(Check.failed(name, why))
    return tuple(found)


def bounded(
    name: str,
    column: str | None,
    observed: float,
    low: float | None,
    high: float | None,
    alarm: str,
) -> Check:
    """A number within its bounds, which are inclusive, or else the alarm."""
    passed = (low is None or low <= observed) and (high is None or observed <= high)
    return Check(
        check_name=name,
        column_name=column,
        passed=passed,
        observed=observed,
        expected_min=low,
        expected_max=high,
        message="as expected" if passed else alarm,
    )


def profile_checks(
    batch: Batch, contract: Contract, earlier: Sequence[Batch]
) -> dict[str, Iterator[Check]]:
    recent = [other for other in earlier if other.rows_loaded][-RECENT_BATCHES:]
    outcomes = [column for column in contract.columns.values() if column.outcome]
    medians = [summary for summary in batch.summaries if summary.kind == "log_median"]
    return {
        "quarantined_share": _bad_rows(batch),
        "filled_share": _emptied(batch, contract, recent),
        "code_system": _code_systems(batch),
        "rows": _volume(batch, recent),
        "median": (c for m in medians for c in _scale(m, contract.columns[m.column], recent)),
        "outcome_direction": (c for column in outcomes for c in _direction(batch, column, recent)),
    }


def _bad_rows(batch: Batch) -> Iterator[Check]:
    judged = max(1, batch.rows_loaded + batch.rows_quarantined)
    share = batch.rows_quarantined / judged
    allowed = min(1, max(MOST_QUARANTINED, (FEWEST_BAD_ROWS - 0.5) / judged))
    alarm = f"{share:.0%} of its rows are quarantined"
    yield bounded("quarantined_share", None, share, None, allowed, alarm)
    blanked: dict[str, int] = {}
    for reason in batch.reasons:
        if reason.action == "blanked" and reason.column_name:
            blanked[reason.column_name] = blanked.get(reason.column_name, 0) + reason.count
    for name, count in blanked.items():
        written = count + batch.rows_loaded - batch.missing[name]
        if count >= FEWEST_FOR_EMPTY:
            alarm = f"{count / written:.0%} of the values of {name} are invalid, and were blanked"
            yield bounded("blanked_share", name, count / written, None, MOST_BLANKED, alarm)


def _code_systems(batch: Batch) -> Iterator[Check]:
    for found in (summary for summary in batch.summaries if summary.kind == "foreign_codes"):
        # `error` is the share that one code makes. A stray one or two are no cause.
        allowed = max(MOST_FOREIGN_CODES, min(0.5, 4.5 * found.error))
        alarm = (
            f"{found.value:.0%} of the codes that it calls {found.within} are of another code "
            f"system, so they would match nothing: check its {found.column}"
        )
        yield bounded("code_system", found.column, found.value, None, allowed, alarm)


def _emptied(batch: Batch, contract: Contract, recent: Sequence[Batch]) -> Iterator[Check]:
    if batch.rows_loaded < FEWEST_FOR_EMPTY:
        return
    for name, column in contract.columns.items():
        may_be_empty = column.outcome or column.known_later or column.derived_from
        having = [other for other in recent if name in other.missing]
        rows = sum(other.rows_loaded for other in having)
        if column.required or may_be_empty or rows < FEWEST_FOR_EMPTY:
            continue
        usual = 1 - sum(other.missing[name] for other in having) / rows
        # Once an empty column has been accepted, it is no longer news.
        if usual < USUALLY_FILLED or any(o.missing[name] == o.rows_loaded for o in having):
            continue
        before = f"earlier batches filled it in {usual:.0%} of rows"
        if name in batch.missing:
            share = 1 - batch.missing[name] / batch.rows_loaded
            alarm = f"{name} is {'all but ' if share else ''}empty, and {before}"
            yield bounded("filled_share", name, share, usual / 20, None, alarm)
        elif header := _renamed(batch, having[-1], recent):
            alarm = f"{name} is missing, and {before}; the header `{header}` is new and not read"
            yield bounded("filled_share", name, 0, usual / 20, None, alarm)


def _renamed(batch: Batch, before: Batch, recent: Sequence[Batch]) -> str | None:
    """An unread header that has taken a column's place in an otherwise unchanged export."""
    lost = set(before.origins) - set(batch.origins)
    new = [h for h in batch.ignored if all(h not in other.ignored for other in recent)]
    return new[0] if len(lost) == len(new) <= len(before.origins) / 3 and new else None


def _volume(batch: Batch, recent: Sequence[Batch]) -> Iterator[Check]:
    alike = [other for other in recent if other.columns == batch.columns and not other.corrects]
    sizes = [other.rows_read for other in alike[-REGULAR_DELIVERIES:]]
    is_regular = len(sizes) == REGULAR_DELIVERIES and 50 <= min(sizes) >= max(sizes) / 3
    if is_regular and not batch.corrects:
        alarm = f"it has {batch.rows_read:,} rows, and recent batches had at least {min(sizes):,}"
        yield bounded("rows", None, batch.rows_read, min(sizes) * COLLAPSE_SHARE, None, alarm)


def _scale(now: Summary, column: Column, recent: Sequence[Batch]) -> Iterator[Check]:
    median = math.exp(now.value)
    subject = f"{column.name} for {now.within}" if now.within else column.name
    found = f"the median of {subject} is {median:.3g}"
    if column.typical:
        low, high = column.typical
        slack = math.exp(2 * now.error)
        alarm = f"{found}, and {low:g} to {high:g} is usual: check its unit"
        yield bounded("typical_median", column.name, median, low / slack, high * slack, alarm)
    if before := _earlier(now, recent):
        # It need only resemble one of them: a change that was accepted is the new normal.
        nearest = min(before, key=lambda other: abs(other.value - now.value))
        slack = SLIP_RATIO * math.exp(2.5 * math.hypot(now.error, nearest.error))
        usual = math.exp(nearest.value)
        alarm = f"{found}, against {usual:.3g} in earlier batches: check its unit"
        yield bounded("median", column.name, median, usual / slack, usual * slack, alarm)


def _direction(batch: Batch, outcome: Column, recent: Sequence[Batch]) -> Iterator[Check]:
    own = [summary for summary in batch.summaries if summary.column == outcome.name]
    scores = {}
    for now in (summary for summary in own if summary.kind == "association"):
        usual, error = _pooled(_earlier(now, recent))
        if now.within in outcome.rises_with:
            scores[now.within] = now.value / now.error
        elif abs(usual) > max(0.15, 5 * error):
            scores[now.within] = math.copysign(1, usual) * now.value / now.error
    z = sum(scores.values()) / math.sqrt(len(scores) or 1)
    if scores:
        worst = min(scores, key=scores.__getitem__)
        alarm = f"{outcome.name} goes the wrong way with {worst}: it may be coded backwards"
        yield bounded("outcome_direction", outcome.name, z, BACKWARDS_Z, None, alarm)
    for now in (summary for summary in own if summary.kind == "share_true"):
        usual, error = _pooled(_earlier(now, recent))
        noise = math.hypot(now.error, error)
        # Cases may be enriched. Only the mirror image of the usual share is suspect.
        mirrored = abs(now.value - (1 - usual)) < 2.5 * noise + 0.02 and 0 < now.value < 1
        if mirrored and z <= 0 and math.isfinite(noise):
            allowed = max(0.25, 4 * noise)
            alarm = (
                f"{outcome.name} is true in {now.value:.0%} of rows, against {usual:.0%} in "
                "earlier batches: it may be coded backwards"
            )
            low, high = max(0, usual - allowed), min(1, usual + allowed)
            yield bounded("outcome_share", outcome.name, now.value, low, high, alarm)


def _earlier(now: Summary, recent: Sequence[Batch]) -> list[Summary]:
    return [
        other
        for batch in recent
        for other in batch.summaries
        if (other.kind, other.column, other.within) == (now.kind, now.column, now.within)
    ]


def _pooled(summaries: Sequence[Summary]) -> tuple[float, float]:
    """The inverse-variance mean and its standard error."""
    weight = sum(summary.error**-2 for summary in summaries)
    if not weight:
        return 0, math.inf
    return sum(s.value * s.error**-2 for s in summaries) / weight, weight**-0.5
