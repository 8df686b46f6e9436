"""From a delivered file to a judged batch."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from oncomart.contracts.contract import Contract, load_contract
from oncomart.errors import InputError
from oncomart.intake.batch_log import Batch, in_use, next_sequence
from oncomart.intake.delivery import Delivery, stamp_of, stored_path
from oncomart.intake.erasing.blocklist import Blocklist
from oncomart.intake.loading import Destination, Loaded, load
from oncomart.intake.quality.batch_checks import profile_checks, run_checks
from oncomart.intake.quality.profile import Profile
from oncomart.intake.quality.record_checks import record_checks
from oncomart.intake.read.stream import plain
from oncomart.intake.redelivery import scope_of, second_reading_doubts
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
    if write and workspace:
        return _judged(workspace, contract, delivery, log, facts, workspace.data)
    if not log:
        return _judged(workspace, contract, delivery, log, facts, None)
    # To compare a dry run's rows with the known ones, they must be somewhere.
    with tempfile.TemporaryDirectory() as folder:
        facts = facts | {"sequence": next_sequence(log)}
        return _judged(workspace, contract, delivery, log, facts, Path(folder))


def _judged(
    workspace: Workspace | None,
    contract: Contract,
    delivery: Delivery,
    log: Sequence[Batch],
    facts: dict[str, Any],
    folder: Path | None,
) -> Batch:
    erased = None
    if workspace:
        owner = load_contract(contract.belongs_to, workspace) if contract.belongs_to else contract
        erased = Blocklist.read(workspace), owner
    destination = _destination(folder, contract.name, facts["batch_id"]) if folder else None
    stream = delivery.open()
    loaded = load(stream, contract, delivery.mapping, erased, destination)
    batch = _described(contract, delivery, loaded, facts)
    batch = batch.but(format=batch.format or stream.format)
    earlier = [other for other in in_use(log, contract.name) if other.sequence != batch.sequence]
    checks = batch.checks
    if workspace:
        if refusal := _refusal(workspace, delivery, loaded.profile):
            raise InputError(f"{batch.file}: {refusal}")
        batch = batch.but(
            mapping=stored_path(workspace, delivery.mapping_path) or None,
            corrects=batch.corrects or _corrects(workspace, contract, loaded.profile, earlier),
        )
    if workspace and destination:
        batch = batch.but(
            parts=(stored_path(workspace, destination.rows),) if batch.rows_loaded else (),
            reasons_part=stored_path(workspace, destination.reasons) if batch.reasons else None,
            quarantine_part=stored_path(workspace, destination.quarantine)
            if batch.rows_quarantined
            else None,
        )
        batch = batch.but(scope=scope_of(workspace, contract, delivery, batch, log))
        checks += second_reading_doubts(workspace, contract, batch, log)
        if log or batch.may_repeat_keys:
            checks += record_checks(workspace, batch, log)
    batch = batch.but(checks=checks + run_checks(profile_checks(batch, contract, earlier)))
    return batch.but(status="held") if batch.alarms else batch


def _described(
    contract: Contract, delivery: Delivery, loaded: Loaded, facts: dict[str, Any]
) -> Batch:
    profile, reasons = loaded.profile, loaded.profile.reasons()
    columns = [contract.columns[name] for name in loaded.columns]
    filled = [name for name, missing in profile.missing.items() if missing < profile.loaded]
    return Batch(
        **facts,
        source=contract.name,
        status="accepted",
        file=delivery.member.name,
        format=loaded.stream.format,
        sha256=delivery.sha256,
        modified=delivery.modified,
        sheet=delivery.mapping.sheet,
        expect_every_days=delivery.mapping.expect_every_days,
        recipe=delivery.recipe,
        contract=contract.rules(),
        stands_under=contract.rules(),
        columns=loaded.columns,
        types={column.name: column.data_type for column in columns},
        units={column.name: column.unit for column in columns if column.unit},
        parts=(),
        rows_read=profile.loaded + profile.filtered + profile.quarantined,
        rows_loaded=profile.loaded,
        rows_filtered=profile.filtered,
        rows_blocked=loaded.rows_blocked,
        rows_quarantined=profile.quarantined,
        cells_blanked=sum(reason.count for reason in reasons if reason.action == "blanked"),
        repeated_keys=profile.repeated_keys,
        may_repeat_keys=profile.may_repeat_keys(),
        amends=contract.only_amends(loaded.columns, filled if profile.loaded else loaded.columns),
        file_rows=loaded.file_rows,
        synthetic=profile.synthetic > 0,
        origins=dict(loaded.stream.origins),
        constants=dict(loaded.stream.constants),
        ignored=loaded.stream.ignored,
        missing=profile.missing,
        summaries=profile.summaries(),
        reasons=reasons,
    )


def _destination(folder: Path, source: str, batch_id: str) -> Destination:
    quarantine = folder / "quarantine" / source
    return Destination(
        batch_id,
        rows=folder / "raw" / source / f"{batch_id}.parquet",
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
