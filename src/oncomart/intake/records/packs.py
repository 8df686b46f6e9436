"""Copies of many small batches in one file, as opening a file costs more than reading its rows."""

from collections.abc import Iterable
from pathlib import Path

from oncomart.files import fingerprint
from oncomart.intake.batch_log import Batch
from oncomart.tables import read_parquet
from oncomart.workspace import Workspace

BATCHES_A_PACK = 32
_SMALL_ROWS = 10_000


def records_folder(workspace: Workspace) -> Path:
    return workspace.data / "records"


def plan_packs(workspace: Workspace, accepted: Iterable[Batch]) -> dict[Path, list[Batch]]:
    """Each pack is named after its parts, so it is never out of date."""
    alike: dict[tuple, list[Batch]] = {}
    for batch in accepted:
        if len(batch.parts) == 1 and batch.rows_loaded <= _SMALL_ROWS:
            alike.setdefault((batch.source, batch.columns, *batch.types.values()), []).append(batch)
    groups = (
        batches[end - BATCHES_A_PACK : end]
        for batches in alike.values()
        for end in range(BATCHES_A_PACK, len(batches) + 1, BATCHES_A_PACK)
    )
    folder = records_folder(workspace)
    return {
        folder / f"pack-{fingerprint([(b.parts, b.sequence) for b in group])}.parquet": group
        for group in groups
    }


def write_packs(workspace: Workspace, accepted: Iterable[Batch]) -> dict[str, str]:
    """Returns the pack of each batch that has one. Its rows there also have `_sequence`."""
    packs = plan_packs(workspace, accepted)
    if missing := [path for path in packs if not path.exists()]:
        from oncomart.database import connect, write_parquet

        with connect(workspace) as connection:
            for path in missing:
                files = read_parquet(workspace.root / batch.parts[0] for batch in packs[path])
                sequence = by_file([batch.sequence for batch in packs[path]])
                write_parquet(connection, f"select *, {sequence} as _sequence from {files}", path)
    names = {path: workspace.relative(path) for path in packs}
    return {batch.batch_id: names[path] for path, batches in packs.items() for batch in batches}


def by_file(numbers: list[int]) -> str:
    """SQL for the number that goes with the file that a row was read from."""
    return f"('{numbers}'::bigint[])[file_index::bigint + 1]"
