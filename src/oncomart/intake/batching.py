"""From a delivered file to a judged batch."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from oncomart.contracts.contract import Contract, load_contract
from oncomart.errors import InputError
from oncomart.intake.batch_log import Batch
from oncomart.intake.blocklist import Blocklist
from oncomart.intake.delivery import Delivery, stamp_of
from oncomart.intake.loading import Destination, load
from oncomart.intake.quality.batch_checks import profile_checks, run_checks
from oncomart.intake.quality.profile import Profile
from oncomart.intake.read.stream import plain
from oncomart.workspace import Workspace

_BATCHES_SEARCHED = 3
_MOST_CORRECTIONS = 1000


def make_batch(
    workspace: Workspace | None,
    contract: Contract,
    delivery: Delivery,
    log: Sequence[Batch],
    facts: dict[str, Any],
    *,
    write: bool,
) -> Batch:
    """Judge a file's rows and then the whole. `facts` are the fields that the caller decides."""
    erased = destination = None
    if workspace:
        owner = load_contract(contract.belongs_to, workspace) if contract.belongs_to else contract
        erased = Blocklist.read(workspace), owner
        if write:
            destination = _destination(workspace, contract.name, facts["batch_id"])
    stream = delivery.open()
    loaded = load(stream, contract, delivery.mapping, erased, destination)
    profile, reasons = loaded.profile, loaded.profile.reasons()
    parts: dict[str, Any] = {"parts": ()}
    if workspace and destination:
        parts = {
            "parts": [workspace.relative(destination.rows)] if profile.loaded else [],
            "reasons_part": workspace.relative(destination.reasons) if reasons else None,
            "quarantine_part": workspace.relative(destination.quarantine)
            if profile.quarantined
            else None,
        }
    earlier = [
        other
        for other in log
        if (other.source, other.status) == (contract.name, "accepted")
        and other.sequence != facts["sequence"]
    ]
    batch = Batch(
        **facts,
        **parts,
        source=contract.name,
        status="accepted",
        file=delivery.member.name,
        format=loaded.stream.format or stream.format,
        sha256=delivery.sha256,
        sheet=delivery.mapping.sheet,
        recipe=delivery.recipe,
        contract=contract.rules(),
        columns=loaded.columns,
        rows_read=profile.loaded + profile.filtered + profile.quarantined,
        rows_loaded=profile.loaded,
        rows_filtered=profile.filtered,
        rows_quarantined=profile.quarantined,
        cells_blanked=sum(reason.count for reason in reasons if reason.action == "blanked"),
        repeated_keys=profile.repeated_keys,
        file_rows=loaded.file_rows,
        synthetic=profile.synthetic > 0,
        corrects=bool(workspace and _corrects(workspace, contract, profile, earlier)),
        origins=dict(loaded.stream.origins),
        constants=dict(loaded.stream.constants),
        ignored=loaded.stream.ignored,
        missing=profile.missing,
        summaries=profile.summaries(),
        reasons=reasons,
    )
    if write and workspace and (refusal := _refusal(workspace, delivery, profile)):
        for part in batch.files():
            (workspace.root / part).unlink()
        raise InputError(f"{batch.file}: {refusal}")
    batch = batch.model_copy(
        update={"checks": run_checks(profile_checks(batch, contract, earlier))}
    )
    return batch.model_copy(update={"status": "held"}) if batch.alarms else batch


def _destination(workspace: Workspace, source: str, batch_id: str) -> Destination:
    quarantine = workspace.data / "quarantine" / source
    return Destination(
        batch_id,
        rows=workspace.data / "raw" / source / f"{batch_id}.parquet",
        reasons=quarantine / f"{batch_id}-reasons.parquet",
        quarantine=quarantine / f"{batch_id}-rows.parquet",
    )


def _refusal(workspace: Workspace, delivery: Delivery, profile: Profile) -> str | None:
    if stamp_of(delivery.member.path) != delivery.stamp:
        return "it changed while it was being read. Load it again."
    may_be_real = profile.synthetic < profile.loaded or (profile.quarantined and not profile.loaded)
    if workspace.settings.synthetic and may_be_real:
        return (
            "this workspace is synthetic, and takes only what `oncomart synth` wrote, so that a "
            "model of invented patients never scores real ones. Make a workspace for your own "
            "data with `oncomart init DIR`."
        )
    return None


def _corrects(
    workspace: Workspace, contract: Contract, profile: Profile, earlier: Sequence[Batch]
) -> bool:
    """Whether a small file mostly repeats recent records, and so is no regular delivery."""
    if not 0 < profile.loaded <= _MOST_CORRECTIONS:
        return False
    name, ids = contract.key[0], pa.array(profile.first_ids, pa.string())
    known: set[str] = set()
    for batch in earlier[-_BATCHES_SEARCHED:]:
        small = batch.parts if batch.rows_loaded < 1_000_000 else ()
        for part in filter(None, (*small, batch.quarantine_part)) if name in batch.columns else ():
            for rows in pq.ParquetFile(workspace.root / part).iter_batches(columns=[name]):
                cells = plain(rows[name])
                known.update(cells.filter(pc.is_in(cells, ids)).to_pylist())
    return 2 * len(known) > len(set(profile.first_ids))
