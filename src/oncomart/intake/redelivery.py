"""Where a file stands when its bytes were seen before, and which complete files it follows.

The same bytes may be the same delivery, a better reading of it, or a new delivery that reverts a
change. Only the last may come after the batches that were loaded in between.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from pathlib import Path

from oncomart.contracts.contract import OWNER_COLUMNS, Contract
from oncomart.files import fingerprint
from oncomart.intake.batch_log import Batch, Check, in_use, next_sequence
from oncomart.intake.delivery import Delivery, stored_path
from oncomart.intake.quality.repair import REPAIR_HEADERS
from oncomart.intake.read.containers import natural_order
from oncomart.intake.records.raw_rows import from_file_with, rows_of, same_key
from oncomart.tables import identifier
from oncomart.workspace import Workspace

_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")


@dataclass(frozen=True)
class Placing:
    sequence: int
    doubts: tuple[Check, ...] = ()


def place(
    workspace: Workspace,
    contract: Contract,
    delivery: Delivery,
    log: Sequence[Batch],
    unattended: bool,
    again: bool = False,
) -> Batch | Placing:
    """The batch that the file already is, or else its place in the load order. A file that is
    read `again` takes the place of its last reading."""
    batches = [b for b in log if b.source == contract.name and not b.replaced_by]
    batches.sort(key=lambda batch: batch.sequence)
    same, last = [b for b in batches if b.sha256 == delivery.sha256], next_sequence(log)
    if not same:
        return Placing(last)
    if again and (alike := [b for b in same if b.recipe == delivery.recipe]):
        return Placing(alike[-1].sequence)
    withdrawn: tuple[Check, ...] = ()
    if all(batch.status == "withdrawn" for batch in same):
        why = f"the same file was withdrawn as batch {same[-1].batch_id}"
        withdrawn = (Check.failed("withdrawn_before", why),)

    original = stored_path(workspace, delivery.member.original)
    origin = _origin(original, delivery.member.name, delivery.mapping.sheet)
    here = [batch for batch in batches if _origin_of(batch) == origin]
    overwritten = max((b.sequence for b in here if b.sha256 != delivery.sha256), default=0)
    readings = [batch for batch in here if batch.sequence > overwritten] if here else same
    if not readings:
        return Placing(last, withdrawn)

    later = [b for b in in_use(batches) if b.sequence > same[-1].sequence and b not in same]
    if later and same[-1].status == "accepted":
        newer = delivery.modified > max(batch.modified for batch in later)
        is_new_file = not here or delivery.modified > here[-1].modified
        expected = is_new_file and _comes_round(workspace, delivery, original, later[-1])
        if not here:
            expected = (
                expected
                or _continues(Path(delivery.member.name).name, [Path(b.file).name for b in later])
                or _continues(original, [batch.original for batch in later])
                or (newer and delivery.mapping.complete)
            )
        is_copy = newer and not here and delivery.recipe == same[-1].recipe
        if (expected or is_copy) and (undone := _undone(workspace, contract, same[-1], later)):
            return Placing(last, () if expected else (_undoing(same[-1], undone),))

    for batch in reversed(readings):
        if _stands(batch, contract, delivery, unattended):
            return batch
    mapping = stored_path(workspace, delivery.mapping_path)
    for batch in reversed(readings):
        if _corrects(workspace, batch, delivery, mapping, unattended):
            return Placing(batch.sequence, withdrawn if unattended else ())
    return Placing(last, withdrawn if unattended else ())


def second_reading_doubts(
    workspace: Workspace, contract: Contract, batch: Batch, log: Sequence[Batch]
) -> tuple[Check, ...]:
    """Another mapping may take other rows from an old file, but not undo what came after it."""
    used = in_use(log, contract.name)
    same = [b for b in used if b.sha256 == batch.sha256 and b.sequence < batch.sequence]
    if not same or same[-1].recipe == batch.recipe or same[-1].sheet != batch.sheet:
        return ()
    later = [b for b in used if same[-1].sequence < b.sequence < batch.sequence]
    is_revert = any(_origin_of(b) == _origin_of(batch) for b in later)
    undone = later and not is_revert and _undone(workspace, contract, batch, later)
    return (_undoing(same[-1], undone),) if undone else ()


def scope_of(
    workspace: Workspace, contract: Contract, delivery: Delivery, batch: Batch, log: Sequence[Batch]
) -> str:
    """Names the series of complete files that a batch belongs to.

    A series is that of one mapping, while it covers the same rows. A mapping that was renamed or
    copied is known by its columns and records.
    """
    is_repair = REPAIR_HEADERS[0] in batch.ignored  # of a few rows, with the whole file's mapping
    if not delivery.mapping.complete or batch.amends or is_repair:
        return ""
    fixed = {n: v for n, v in batch.constants.items() if n in (*contract.key, *OWNER_COLUMNS)}
    covers = fingerprint(delivery.mapping.where, fixed, batch.sheet)[:8]
    series = [b for b in log if b.source == contract.name and b.scope.startswith(covers)]
    series.sort(key=lambda other: other.sequence)
    for other in reversed(series):
        if other.mapping == batch.mapping or other.sequence == batch.sequence:
            return other.scope
    for other in {b.scope: b for b in in_use(series) if b.columns == batch.columns}.values():
        shared = _of_shared_keys(workspace, contract, batch, [other], "count(distinct own._line)")
        if 2 * shared > batch.rows_loaded:
            return other.scope
    return f"{covers}-{batch.batch_id}"


def _origin(original: str, name: str, sheet: str | None) -> tuple[str, str, str | None]:
    """Where a table came from: a file, its name within an archive, and its sheet."""
    return original, name.lower().partition(".zip/")[2], sheet


def _origin_of(batch: Batch) -> tuple[str, str, str | None]:
    return _origin(batch.original, batch.file, batch.sheet)


def _continues(own: str, others: Sequence[str]) -> bool:
    """Whether it is the next of names or paths that differ only in a date or number."""
    series = [other for other in others if re.sub(r"\d+", "", other) == re.sub(r"\d+", "", own)]
    return bool(series) and natural_order(own) > max(map(natural_order, series))


def _comes_round(workspace: Workspace, delivery: Delivery, original: str, last: Batch) -> bool:
    """Whether it follows a file that is named after another weekday or month. Such names are used
    again, so only the files' times give their order, and a copied folder has lost those."""
    if original == last.original or delivery.modified < last.modified:
        return False
    before = workspace.root / last.original
    if before.exists() and before.stat().st_mtime != last.modified:
        return False
    from oncomart.intake.parse.dates import names_a_day_or_month

    own, others = (_WORD.findall(path) for path in (original, last.original))
    changed = [pair for pair in zip_longest(own, others, fillvalue="") if pair[0] != pair[1]]
    return bool(changed) and all(map(names_a_day_or_month, chain(*changed)))


def _stands(batch: Batch, contract: Contract, delivery: Delivery, unattended: bool) -> bool:
    """An unattended load never undoes what a person did with the same file."""
    if batch.recipe != delivery.recipe:
        return unattended and not delivery.mapping_path and not delivery.layout
    if unattended:
        return batch.stands_under == contract.rules() or batch.status == "withdrawn"
    return batch.stands_under == batch.contract == contract.rules()


def _corrects(
    workspace: Workspace, batch: Batch, delivery: Delivery, mapping: str | None, unattended: bool
) -> bool:
    """Two mappings may rightly take different rows from one file. One that was edited or renamed
    corrects itself, and a file in the inbox has only one."""
    if batch.sheet != delivery.mapping.sheet:
        return False
    if batch.mapping is None or batch.mapping == mapping or batch.recipe == delivery.recipe:
        return True
    was_beside_it = Path(batch.mapping).parent in Path(batch.original).parents
    return (unattended and was_beside_it) or not (workspace.root / batch.mapping).exists()


def _undoing(same: Batch, undone: Batch) -> Check:
    why = f"it is the same file as batch {same.batch_id}, and would undo batch {undone.batch_id}"
    return Check.failed("repeats_older_file", why)


def _undone(
    workspace: Workspace, contract: Contract, batch: Batch, later: Sequence[Batch]
) -> Batch | None:
    """The last of the later batches that changed or removed any of this one's records."""

    differs = " or ".join(
        f"(own.{identifier(name)} is distinct from other.{identifier(name)}"
        f" and {from_file_with(name, later)})"
        for name in batch.columns
        if name in contract.columns
    )
    sequence = _of_shared_keys(
        workspace, contract, batch, later, f"max(_sequence) filter ({differs})"
    )
    changed = [b for b in later if b.sequence == sequence or (b.scope and b.scope == batch.scope)]
    return changed[-1] if changed else None


def _of_shared_keys(
    workspace: Workspace, contract: Contract, batch: Batch, others: Sequence[Batch], aggregate: str
) -> int:
    """An aggregate over the pairs of an `own` row and an `other` batch's with one key."""
    from oncomart.database import connect

    own = f"(select * exclude (_sequence) from {rows_of(workspace, contract, [batch])})"
    with connect(workspace) as connection:
        return connection.sql(f"""
            select {aggregate} from {rows_of(workspace, contract, others)} as other
            inner join {own} as own on {same_key(contract, "own", "other")}""").fetchall()[0][0]
