"""Copies of many batches in one file, so that years of nights are read as fast as a week's.

Of a row that several of its batches repeat unchanged, as full exports do, a pack keeps the first
and the last. That is all that decides a record's values, when it came and whether it was removed.
The batches' own parts stay, and a pack goes as soon as one of them is withdrawn or rewritten.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

from oncomart.files import fingerprint, read_model, write_model
from oncomart.intake.batch_log import Batch, Record
from oncomart.tables import read_parquet
from oncomart.workspace import Workspace

# A pack is made or grown once this many batches are outside one, and is full at the second number,
# which bounds the work of making it again.
FEWEST_BATCHES, MOST_BATCHES = 8, 128
_SMALL_BATCH_ROWS, _FULL_PACK_ROWS = 100_000, 500_000


class Pack(Record):
    """Its rows also have `_sequence`."""

    path: str
    parts: dict[str, int]  # each that it stands for, with its batch's sequence
    rows: int


class _Packs(Record):
    packs: tuple[Pack, ...] = ()


def records_folder(workspace: Workspace) -> Path:
    return workspace.data / "records"


def packs_within(workspace: Workspace, batches: Iterable[Batch]) -> list[Pack]:
    """Those that hold only these batches."""
    parts = _sequences(batches).items()
    found = (pack for pack in _listed(workspace) if pack.parts.items() <= parts)
    return [pack for pack in found if (workspace.root / pack.path).exists()]


def write_packs(workspace: Workspace, accepted: Sequence[Batch]) -> list[Pack]:
    packs = packs_within(workspace, accepted)
    packed = {part for pack in packs for part in pack.parts}
    alike: dict[tuple, list[Batch]] = {}
    for b in accepted:
        if b.parts and (b.scope or b.rows_loaded <= _SMALL_BATCH_ROWS):
            shape = b.source, b.scope, b.amends, b.columns, *b.types.values()
            alike.setdefault(shape, []).append(b)
    for batches in alike.values():
        own, loose = _sequences(batches), [b for b in batches if b.parts[0] not in packed]
        while len(loose) >= FEWEST_BATCHES:
            most_rows = max(_FULL_PACK_ROWS, sum(b.rows_loaded for b in loose[:FEWEST_BATCHES]))
            with_room = [
                pack
                for pack in packs
                if len(pack.parts) < MOST_BATCHES and pack.rows <= most_rows
                if pack.parts.keys() <= own.keys()
            ][-1:]
            room = MOST_BATCHES - sum(len(pack.parts) for pack in with_room)
            grown = _merge(workspace, with_room, loose[:room])
            packs, loose = [*(p for p in packs if p not in with_room), grown], loose[room:]
    write_model(_index(workspace), _Packs(packs=tuple(packs)))
    return packs


def stored_rows(workspace: Workspace, packs: Sequence[Pack], loose: Iterable[Batch]) -> str:
    """A `from` item with the rows of packs and of batches, each with its `_sequence`."""
    parts = _sequences(loose)
    files = read_parquet(workspace.root / path for path in (*parts, *(p.path for p in packs)))
    sequence = f"('{list(parts.values())}'::bigint[])[file_index::bigint + 1]"
    if packs:
        return f"(select * replace (coalesce(_sequence, {sequence}) as _sequence) from {files})"
    return f"(select *, {sequence} as _sequence from {files})"


def _merge(workspace: Workspace, packs: list[Pack], batches: list[Batch]) -> Pack:

    from oncomart.database import connect, write_parquet

    parts = {part: n for pack in packs for part, n in pack.parts.items()} | _sequences(batches)
    path = records_folder(workspace) / f"pack-{fingerprint(parts)}.parquet"
    place = "struct_pack(_sequence, _line, _batch_id)"
    query = f"""
        with versions as (
            select * exclude (_sequence, _line, _batch_id), [min({place}), max({place})] as _ends
            from {stored_rows(workspace, packs, batches)} group by all
        )
        select * exclude (_ends, _place), _place.*
        from (select *, unnest(list_distinct(_ends)) as _place from versions)
        order by _place"""
    with connect(workspace) as connection:
        rows = write_parquet(connection, query, path)
    return Pack(path=workspace.relative(path), parts=parts, rows=rows)


def _sequences(batches: Iterable[Batch]) -> dict[str, int]:
    return {part: batch.sequence for batch in batches for part in batch.parts}


def _index(workspace: Workspace) -> Path:
    return workspace.data / "packs.json"


def _listed(workspace: Workspace) -> tuple[Pack, ...]:
    return read_model(_index(workspace), _Packs, derived=True).packs
