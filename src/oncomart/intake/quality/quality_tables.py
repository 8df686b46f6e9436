"""The `quality` tables of a release, derived from the batch log. They hold no patient's values."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from oncomart.contracts.contract import Contract, load_contracts
from oncomart.files import fingerprint, read_model, write_bytes
from oncomart.intake.batch_log import Batch, Record, in_use, read_log
from oncomart.intake.records.accepted import Accepted, last_accepted, read_accepted
from oncomart.tables import COUNT, OPEN, PRIVATE, SHARE, Part, Table, TableSchema, read_parquet
from oncomart.workspace import Workspace

Rows = list[dict[str, Any]]


_SOURCE = {"source": OPEN.text("The source")}
_BATCH = {**_SOURCE, "batch_id": OPEN.text("The batch")}
_COLUMN = OPEN.text("The contract's column")
_PLACE = {"file": PRIVATE.text("The file's name"), "line": PRIVATE.whole("The row's line in it")}

QUALITY_TABLES = {
    "batches": TableSchema(
        "Each file or pull that was loaded",
        **_BATCH,
        sequence=OPEN.whole("Its place in the load order"),
        status=OPEN.text("accepted, held or withdrawn"),
        file=_PLACE["file"],
        format=OPEN.text("The format that it was read as"),
        sha256=PRIVATE.text("The digest of its content"),
        rows_read=COUNT.whole("Rows read"),
        rows_loaded=COUNT.whole("Rows that passed the contract"),
        rows_filtered=COUNT.whole("Rows left out on purpose, or erased"),
        rows_quarantined=COUNT.whole("Rows set aside"),
        cells_blanked=COUNT.whole("Invalid cells that were emptied"),
        file_rows=COUNT.whole("The file's own rows, where a format reshapes them"),
        synthetic=OPEN.flag("It holds invented patients"),
        loaded_at=OPEN.of("TIMESTAMP", "When it was loaded, in UTC"),
        mapping=PRIVATE.text("Its mapping or pull"),
        layout=PRIVATE.text("Its layout"),
        contract=OPEN.text("A digest of the contract's rules"),
        replaced_by=OPEN.text("The batch that read the same file anew"),
        alarms=PRIVATE.text("Why it was held"),
        rows_waiting=COUNT.whole("Loaded rows that still wait for their record"),
    ),
    "checks": TableSchema(
        "Each check of a batch",
        **_BATCH,
        check_name=OPEN.text("The check"),
        column_name=_COLUMN,
        passed=OPEN.flag("Whether it passed"),
        observed=PRIVATE.real("What was measured"),
        expected_min=PRIVATE.real("Its lower bound"),
        expected_max=PRIVATE.real("Its upper bound"),
        message=PRIVATE.text("The finding in words"),
    ),
    "missingness": TableSchema(
        "Empty cells in each column of a batch",
        **_BATCH,
        column_name=_COLUMN,
        rows_loaded=COUNT.whole("Rows loaded"),
        missing=COUNT.whole("Those with no value"),
        missing_share=SHARE.real("Their share"),
    ),
    "constants": TableSchema(
        "Values that a mapping assumed for every row",
        **_BATCH,
        column_name=_COLUMN,
        value=PRIVATE.text("The value"),
    ),
    "quarantine": TableSchema(
        "Each bad cell",
        **_BATCH,
        **_PLACE,
        column_name=_COLUMN,
        reason=OPEN.text("What is wrong with it"),
        action=OPEN.text("quarantined or blanked"),
    ),
    "waiting": TableSchema("Each row of outcomes whose record has not come", **_BATCH, **_PLACE),
    "joins": TableSchema(
        "How a source's records meet those of each parent",
        **_SOURCE,
        parent=OPEN.text("The source whose records they name"),
        rows=COUNT.whole("Records that name a parent"),
        rows_without_parent=COUNT.whole("Those whose parent is not loaded"),
        parents=COUNT.whole("The parent's records"),
        parents_without_rows=COUNT.whole("Those that no record names"),
    ),
    "columns": TableSchema(
        "The columns of each source in use",
        **_SOURCE,
        column_name=_COLUMN,
        label=OPEN.text("Its name for readers"),
    ),
}


class _Written(Record):
    """The parts last written, and what they were written from."""

    inputs: str = ""
    parts: dict[str, str] = {}
    joins: dict[str, dict[str, Any]] = {}  # by a digest of the rows that were counted


def quality_tables(workspace: Workspace) -> dict[str, Table]:
    with workspace.writing():
        accepted, log = read_accepted(workspace), read_log(workspace)
        paths = {name: [path] for name, path in _write(workspace, log, accepted).parts.items()}
    paths["quarantine"] = [batch.reasons_part for batch in log if batch.reasons_part]
    paths["waiting"] = [found.waiting for found in accepted.standing.values() if found.waiting]
    return {
        f"quality.{name}": Table(
            parts=tuple(Part(path=path) for path in paths.get(name, ())), columns=schema.columns
        )
        for name, schema in QUALITY_TABLES.items()
    }


def stored_files(workspace: Workspace) -> set[str]:
    """Every part that intake still needs, a withdrawn batch's too."""
    files = set(_last_written(workspace).parts.values()) | last_accepted(workspace).files()
    return files.union(*(batch.files() for batch in read_log(workspace)))


def _index(workspace: Workspace) -> Path:
    return workspace.data / "quality" / "written.json"


def _last_written(workspace: Workspace) -> _Written:
    return read_model(_index(workspace), _Written, derived=True)


def _write(workspace: Workspace, log: Sequence[Batch], accepted: Accepted) -> _Written:
    contracts, before = load_contracts(workspace), _last_written(workspace)
    labels = [
        {"source": source, "column_name": name, "label": column.label}
        for source, contract in contracts.items()
        if any(batch.source == source for batch in log)
        for name, column in contract.columns.items()
    ]
    links = [(contract.key, contract.parents) for contract in contracts.values()]
    states = [(b.batch_id, b.status, b.replaced_by, b.alarms, b.files()) for b in log]
    shapes = [schema.columns for schema in QUALITY_TABLES.values()]
    inputs = fingerprint(shapes, labels, links, states, accepted.absent)
    stored = (workspace.root / path for path in before.parts.values())
    if before.inputs == inputs and all(map(Path.is_file, stored)):
        return before
    joins = dict(_join_rows(workspace, contracts, log, accepted, before))
    tables = {**_batch_rows(log, accepted), "columns": labels, "joins": list(joins.values())}
    parts = {name: _write_part(workspace, name, rows) for name, rows in tables.items() if rows}
    written = _Written(inputs=inputs, parts=parts, joins=joins)
    write_bytes(_index(workspace), written.model_dump_json().encode())
    return written


def _batch_rows(log: Sequence[Batch], accepted: Accepted) -> dict[str, Rows]:
    rows: dict[str, Rows] = {"batches": [], "checks": [], "constants": [], "missingness": []}
    for batch in log:
        own = {"source": batch.source, "batch_id": batch.batch_id}
        alarms, waiting = "; ".join(batch.alarms) or None, accepted.rows_waiting(batch)
        loaded_at = datetime.fromisoformat(batch.loaded_at) if batch.loaded_at else None
        derived = {"alarms": alarms, "rows_waiting": waiting, "loaded_at": loaded_at}
        rows["batches"].append(vars(batch) | derived)
        rows["checks"] += [own | vars(check) for check in batch.checks]
        rows["constants"] += [
            own | {"column_name": name, "value": value} for name, value in batch.constants.items()
        ]
        rows["missingness"] += [
            {
                **own,
                "column_name": name,
                "rows_loaded": batch.rows_loaded,
                "missing": missing,
                "missing_share": missing / batch.rows_loaded if batch.rows_loaded else None,
            }
            for name, missing in batch.missing.items()
        ]
    return rows


def _join_rows(
    workspace: Workspace,
    contracts: Mapping[str, Contract],
    log: Sequence[Batch],
    accepted: Accepted,
    before: _Written,
) -> Iterator[tuple[str, dict[str, Any]]]:
    from oncomart.database import connect
    from oncomart.intake.records.joins import count_join, joins_of
    from oncomart.intake.records.raw_rows import rows_of, same_key

    def records(contract: Contract) -> str:
        rows = rows_of(workspace, contract, in_use(log, contract.name))
        if contract.name not in accepted.absent:
            return rows
        absent = read_parquet([workspace.root / accepted.absent[contract.name]])
        same = same_key(contract, "given", "absent")
        return f"(from {rows} as given anti join {absent} as absent on {same})"

    for join in joins_of(contracts):
        if in_use(log, join.child.name):
            sides = [records(contract) for contract in join]
            digest = fingerprint(sides, [(contract.name, contract.key) for contract in join])
            if digest not in before.joins:
                with connect(workspace) as connection:
                    counts = count_join(connection, join, *sides)._asdict()
                yield digest, {"source": join.child.name, "parent": join.parent.name, **counts}
            else:
                yield digest, before.joins[digest]


def _write_part(workspace: Workspace, name: str, rows: Rows) -> str:
    """A part is named after its content, so an unchanged table makes no new release."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(QUALITY_TABLES[name].arrow(rows), stream := pa.BufferOutputStream())
    content = stream.getvalue().to_pybytes()
    path = _index(workspace).with_name(f"{name}-{hashlib.sha256(content).hexdigest()[:16]}.parquet")
    write_bytes(path, content)
    return workspace.relative(path)
