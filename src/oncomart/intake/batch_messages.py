"""What a user is told about a batch."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from oncomart.errors import OncomartError
from oncomart.intake.batch_log import Batch

_MOST_REASONS = 8
_MOST_NAMES = 12


class Refusal(NamedTuple):
    """A file or pull that brought nothing, in a run that went on."""

    error: OncomartError
    source: str | None
    file: str


def announce(batch: Batch, again_as: str | None = None) -> str:
    if again_as:
        state = {"accepted": "", "held": ", which is held", "withdrawn": ", which was withdrawn"}
        lines = [f"{again_as}: already loaded as batch {batch.batch_id}{state[batch.status]}."]
    else:
        lines = [f"{batch.file}: batch {batch.batch_id}, {counts(batch)}.", *findings(batch)]
        if batch.rows_quarantined and not batch.is_pulled:
            lines.append(
                f"To repair them: `oncomart quarantine export {batch.batch_id} FILE.xlsx`."
            )
        lines += [f"HELD out of the marts: {alarm}." for alarm in batch.alarms]
    if batch.status != "accepted":
        lines.append(f"If the file is right, run `oncomart batches accept {batch.batch_id}`.")
    return "\n  ".join(lines)


def other_readings(batch: Batch, log: Sequence[Batch]) -> Iterator[str]:
    for other in log:
        same_rows = all(
            getattr(other, n) == getattr(batch, n) for n in ("source", "sha256", "sheet")
        )
        if other.replaced_by == batch.batch_id:
            yield f"It replaces batch {other.batch_id}, an earlier reading of the same file."
        elif same_rows and other.status == "accepted" and other.recipe != batch.recipe:
            yield (
                f"Batch {other.batch_id} read the same file in another way. If that was wrong, "
                f"run `oncomart batches withdraw {other.batch_id}`."
            )


def waiting(batch: Batch, rows: int) -> Iterator[str]:
    if rows:
        yield (
            f"{rows:,} of its rows match no record, and are waiting for theirs. "
            f"`oncomart quarantine list {batch.batch_id}` gives their lines."
        )


def counts(batch: Batch) -> str:
    return (
        f"{batch.rows_read:,} rows read: {batch.rows_loaded:,} loaded, "
        f"{batch.rows_filtered:,} filtered, {batch.rows_quarantined:,} quarantined"
    )


def findings(batch: Batch) -> Iterator[str]:
    if batch.synthetic:
        yield "The data are synthetic."
    for reason in batch.reasons[:_MOST_REASONS]:
        column = f", column {reason.column_name}" if reason.column_name else ""
        more = f" and {reason.count - 1:,} more" if reason.count > 1 else ""
        yield f"Line {reason.first_line}{more}{column}: {reason.reason} ({reason.action})."
    if len(batch.reasons) > _MOST_REASONS:
        yield f"There are {len(batch.reasons) - _MOST_REASONS} more kinds of fault."
    if batch.repeated_keys:
        yield f"At least {batch.repeated_keys:,} rows repeat a key, for which one row stands."
    if batch.ignored:
        yield f"Columns not read: {some(batch.ignored)}."


def some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more
