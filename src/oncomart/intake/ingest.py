"""Loading a user's files as batches, each only once."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path

from oncomart.contracts.contract import Contract, load_contract
from oncomart.errors import InputError
from oncomart.files import fingerprint
from oncomart.intake.batch_log import Batch, Check, read_log, with_batch, write_log
from oncomart.intake.batch_messages import announce, other_readings
from oncomart.intake.delivery import Delivery, data_members, deliver
from oncomart.progress import note
from oncomart.workspace import Workspace

_SLOW_TO_HASH_BYTES = 500_000_000  # long enough to load the libraries meanwhile


def ingest(
    workspace: Workspace,
    source: str,
    path: Path,
    *,
    mapping: Path | None = None,
    layout: Path | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    unattended: bool = False,
) -> list[Batch]:
    """Load a file, or each file of a folder or zip archive, and return their batches.

    A file that is already loaded returns its batch and changes nothing. One refused file does
    not stop the others in its folder: the refusals are raised together at the end.
    An `unattended` load never undoes what a person did with the same file.
    """
    contract = load_contract(source, workspace)
    batches, refusals = [], []
    with workspace.writing(), data_members(path, workspace.data) as found:
        for member in found:
            try:
                with ThreadPoolExecutor(1) as hashing:
                    options = {"sheet": sheet, "encoding": encoding}
                    delivered = hashing.submit(deliver, member, mapping, layout, **options)
                    if member.path.stat().st_size > _SLOW_TO_HASH_BYTES:
                        import_module("oncomart.intake.batching")
                batches.append(_load_once(workspace, contract, delivered.result(), unattended))
            except InputError as error:
                refusals.append(str(error))
    if refusals:
        raise InputError("\n".join(dict.fromkeys(refusals)))
    return batches


def _load_once(
    workspace: Workspace, contract: Contract, delivery: Delivery, unattended: bool
) -> Batch:
    log = read_log(workspace)
    same_file = [b for b in log if (b.source, b.sha256) == (contract.name, delivery.sha256)]
    current = [batch for batch in same_file if not batch.replaced_by]
    for batch in current:
        if batch.recipe == delivery.recipe:
            stands = batch.contract == contract.rules() or batch.status == "withdrawn"
        else:
            stands = unattended and not delivery.mapping_path and not delivery.layout
        if stands:
            note(announce(batch, again_as=delivery.member.name))
            return batch

    from oncomart.intake.batching import make_batch

    # A corrected reading takes the place of the old one, so that later files still win.
    mapping_name = _stored(workspace, delivery.mapping_path)
    earlier = _earlier_reading(current, delivery, mapping_name)
    identity = fingerprint(contract.name, delivery.sha256, delivery.recipe, len(same_file))
    facts = {
        "batch_id": identity[:12],
        "sequence": earlier.sequence if earlier else 1 + max((b.sequence for b in log), default=0),
        "loaded_at": datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S"),
        "original": _stored(workspace, delivery.member.original),
        "mapping": mapping_name,
        "layout": _stored(workspace, delivery.layout),
    }
    note(f"Loading {delivery.member.name} into {contract.name} ...")
    batch = make_batch(workspace, contract, delivery, log, facts, write=True)
    if unattended and current and all(other.status == "withdrawn" for other in current):
        why = f"the same file was withdrawn as batch {current[-1].batch_id}"
        check = Check(check_name="withdrawn_before", passed=False, observed=1, message=why)
        batch = batch.model_copy(update={"status": "held", "checks": (*batch.checks, check)})
    log = with_batch(log, batch)
    write_log(workspace, log)
    note("\n  ".join([announce(batch), *other_readings(batch, log)]))
    return batch


def _earlier_reading(
    same_file: Sequence[Batch], delivery: Delivery, mapping_name: str | None
) -> Batch | None:
    """Two mappings may rightly take different rows from one file; an edited one corrects itself."""
    for batch in reversed(same_file):
        corrected = batch.mapping in (None, mapping_name) or batch.recipe == delivery.recipe
        if corrected and batch.sheet == delivery.mapping.sheet:
            return batch
    return None


def _stored(workspace: Workspace, path: Path | None) -> str | None:
    if path is None:
        return None
    path = path.resolve()
    return workspace.relative(path) if path.is_relative_to(workspace.root) else str(path)
