"""SQL over batches' stored rows, for comparing one batch with the others."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from oncomart.contracts.contract import Contract
from oncomart.intake.batch_log import Batch, in_use, read_log
from oncomart.intake.records.packs import BATCHES_A_PACK, by_file, plan_packs
from oncomart.tables import identifier, read_parquet
from oncomart.workspace import Workspace

LOAD_ORDER = "(_sequence, _line)"


def rows_of(workspace: Workspace, contract: Contract, batches: Iterable[Batch]) -> str:
    """A `from` item with the contract's columns, `_batch_id`, `_line` and `_sequence`."""
    stored = [batch for batch in batches if batch.parts]
    given = {name for batch in stored for name in batch.columns}
    cells = ", ".join(
        f"try_cast({identifier(name) if name in given else 'null'} as {column.data_type})"
        f" as {identifier(name)}"
        for name, column in contract.columns.items()
    )
    if not stored:
        return f"(select {cells}, '' as _batch_id, 0 as _line, 0 as _sequence limit 0)"
    packs, packed = _packs_with(workspace, contract, stored)
    loose = [(part, b.sequence) for b in stored if b.batch_id not in packed for part in b.parts]
    files = read_parquet([*(workspace.root / part for part, _ in loose), *packs])
    sequence, wanted = by_file([sequence for _, sequence in loose]), ""
    if packs:
        sequence = f"coalesce(stored._sequence, {sequence})"
        in_packs = among(batch for batch in stored if batch.batch_id in packed)
        wanted = f"where stored._sequence is null or stored.{in_packs}"
    own = f"_batch_id, _line, {sequence} as _sequence"
    return f"(select {cells}, {own} from {files} as stored {wanted})"


def _packs_with(
    workspace: Workspace, contract: Contract, batches: Sequence[Batch]
) -> tuple[list[Path], set[str]]:
    """The packs that hold any of these batches, and those batches' ids."""
    paths, packed = [], set[str]()
    if len(batches) >= BATCHES_A_PACK:
        ids = {batch.batch_id for batch in batches}
        for path, members in plan_packs(
            workspace, in_use(read_log(workspace), contract.name)
        ).items():
            if (shared := ids.intersection(b.batch_id for b in members)) and path.exists():
                paths.append(path)
                packed |= shared
    return paths, packed


def among(batches: Iterable[Batch]) -> str:
    """A condition: the row is of one of these batches, all accepted or of different files."""
    return f"_sequence in ({', '.join(str(batch.sequence) for batch in batches) or 'null'})"


def from_file_with(name: str, batches: Sequence[Batch]) -> str:
    """A condition: the row's file had the column, so that an empty cell clears a value."""
    having = [batch for batch in batches if name in batch.columns]
    return "true" if len(having) == len(batches) else among(having)


def listed(names: Iterable[str]) -> str:
    return ", ".join(map(identifier, names))


def same_key(contract: Contract, left: str, right: str) -> str:
    return " and ".join(
        f"{left}.{name} is not distinct from {right}.{name}"
        for name in map(identifier, contract.key)
    )
