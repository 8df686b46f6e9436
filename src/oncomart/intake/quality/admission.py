"""Letting a judged batch into the log, with what that does to the others."""

from collections.abc import Sequence

from oncomart.intake.batch_log import Batch, Check, with_batch
from oncomart.intake.records.accepted import Accepted, commit
from oncomart.progress import note
from oncomart.workspace import Workspace


def admit(workspace: Workspace, log: Sequence[Batch], batch: Batch) -> Accepted:
    """Commit a new or changed batch. Linked tables come in any order, so it may be what a batch
    that is held for its join alone was waiting for."""
    log, released = with_batch(log, batch), batch.status == "accepted"
    while released:
        released = False
        for held in [other for other in log if _waits_for_a_join(other)]:
            from oncomart.intake.quality.record_checks import record_checks

            checks = record_checks(workspace, held, log)
            if all(check.passed for check in checks):
                kept = [c for c in held.checks if c.check_name not in _names(checks)]
                passed = tuple(check for check in (*kept, *checks) if check.passed)
                log = with_batch(log, held.but(status="accepted", checks=passed))
                note(f"Batch {held.batch_id} ({held.file}) now joins, and is accepted.")
                released = True
    return commit(workspace, log)


def _names(checks: Sequence[Check]) -> set[str]:
    return {check.check_name for check in checks}


def _waits_for_a_join(batch: Batch) -> bool:
    return batch.status == "held" and _names([c for c in batch.checks if not c.passed]) == {"join"}
