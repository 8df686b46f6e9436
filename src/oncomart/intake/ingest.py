"""Loading a user's files as batches, each only once."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path
from typing import Any

from oncomart.contracts.contract import Contract, load_contract
from oncomart.errors import InputError
from oncomart.files import fingerprint
from oncomart.intake.batch_log import ID_LENGTH, TIME_FORMAT, Batch, in_use, with_batch
from oncomart.intake.batch_messages import announce, other_readings, waiting
from oncomart.intake.delivery import Delivery, data_members, deliver, stored_path
from oncomart.intake.publishers import OMOP
from oncomart.intake.quality.admission import admit
from oncomart.intake.records.contract_changes import require_same_meaning
from oncomart.intake.records.recovery import loading, restored_log
from oncomart.intake.redelivery import Placing, place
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
    again: bool = False,
) -> list[Batch]:
    """Load a file, or each file of a folder or zip archive, and return their batches.

    A file that is already loaded returns its batch and changes nothing, unless it is to be read
    `again`. One refused file does not stop the others in its folder: the refusals are raised
    together at the end. An `unattended` load never undoes what a person did with the same file.
    """
    contract = None if source == OMOP else load_contract(source, workspace)
    batches, refusals, how = [], [], (unattended, again)
    with workspace.writing(), data_members(path, workspace.data) as found:
        if not contract:
            from oncomart.intake.publishers.omop.export import cdm_deliveries

            deliveries = cdm_deliveries(workspace, path, found, mapping, encoding)
            return [load_delivery(workspace, *each, *how) for each in deliveries]
        for member in found:
            try:
                with ThreadPoolExecutor(1) as hashing:
                    options = {"sheet": sheet, "encoding": encoding}
                    delivered = hashing.submit(deliver, member, mapping, layout, **options)
                    if member.path.stat().st_size > _SLOW_TO_HASH_BYTES:
                        import_module("oncomart.intake.batching")
                batches.append(load_delivery(workspace, contract, delivered.result(), *how))
            except InputError as error:
                refusals.append(str(error))
    if refusals:
        raise InputError("\n".join(dict.fromkeys(refusals)))
    return batches


def load_delivery(
    workspace: Workspace,
    contract: Contract,
    delivery: Delivery,
    unattended: bool = False,
    again: bool = False,
    **facts: Any,
) -> Batch:
    """Make a delivery a batch, unless it is one. `facts` are further fields of the batch.

    Needs the writer's lock.
    """
    log = restored_log(workspace)
    require_same_meaning(workspace, contract, in_use(log, contract.name))
    placing = place(workspace, contract, delivery, log, unattended, again)
    if not isinstance(placing, Placing):
        note(announce(placing, again_as=delivery.member.name))
        return placing

    from oncomart.intake.batching import make_batch

    readings = sum((b.source, b.sha256) == (contract.name, delivery.sha256) for b in log)
    batch_id = fingerprint(contract.name, delivery.sha256, delivery.recipe, readings)[:ID_LENGTH]
    facts |= {
        "batch_id": batch_id,
        "sequence": placing.sequence,
        "checks": placing.doubts,
        "loaded_at": datetime.now(UTC).strftime(TIME_FORMAT),
        "original": stored_path(workspace, delivery.member.original),
        "layout": stored_path(workspace, delivery.layout) or None,
    }
    note(f"Loading {delivery.member.name} into {contract.name} ...")
    with loading(workspace, batch_id):
        batch = make_batch(workspace, contract, delivery, log, facts, write=True)
        accepted = admit(workspace, log, batch)
    lines = [announce(batch), *waiting(batch, accepted.rows_waiting(batch))]
    note("\n  ".join([*lines, *other_readings(batch, with_batch(log, batch))]))
    return batch
