"""The `quality` tables of a release, derived from the batch log. They hold no patient's values."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from oncomart import __version__
from oncomart.contracts.contract import Contract, load_contracts
from oncomart.database import connect, write_parquet
from oncomart.files import fingerprint, replacing
from oncomart.intake.batch_log import Batch, in_use, read_log
from oncomart.intake.records.accepted import Accepted, read_accepted
from oncomart.intake.records.joins import Join, count_join, joins_of
from oncomart.intake.records.raw_rows import rows_of, same_key
from oncomart.tables import COUNT, OPEN, PRIVATE, SHARE, Part, Table, TableSchema, read_parquet
from oncomart.workspace import Workspace

Rows = list[dict[str, Any]]

_RECENT_BATCHES = 32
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


def quality_tables(workspace: Workspace) -> dict[str, Table]:
    """Each part is named after what it is made from, so it is made once, and an unchanged table
    makes no new release. The last few batches have parts of their own."""
    paths: dict[str, list[str]] = {name: [] for name in QUALITY_TABLES}

    def add(name: str, inputs: Any, rows: Callable[[], Rows]) -> None:
        digest = fingerprint(__version__, QUALITY_TABLES[name].columns, inputs)
        path = workspace.data / "quality" / f"{name}-{digest}.parquet"
        if not path.exists():
            import pyarrow.parquet as pq

            with replacing(path) as scratch:
                pq.write_table(QUALITY_TABLES[name].arrow(rows()), scratch)
        paths[name].append(workspace.relative(path))

    with workspace.writing():
        accepted, log = read_accepted(workspace), read_log(workspace)
        contracts, settled = load_contracts(workspace), len(log) - len(log) % _RECENT_BATCHES
        for batches in filter(None, (log[:settled], log[settled:])):
            states = fingerprint(*(_state(batch, accepted) for batch in batches))
            for name in ("batches", "checks", "constants", "missingness"):
                add(name, states, partial(_rows, name, batches, accepted))
        labels = [
            {"source": source, "column_name": name, "label": column.label}
            for source in sorted({batch.source for batch in log} & contracts.keys())
            for name, column in contracts[source].columns.items()
        ]
        add("columns", labels, labels.copy)
        for join in joins_of(contracts):
            if in_use(log, join.child.name):
                sides = [
                    (
                        c.name,
                        c.key,
                        accepted.absent.get(c.name),
                        [b.parts for b in in_use(log, c.name)],
                    )
                    for c in join
                ]
                add("joins", sides, partial(_join_rows, workspace, join, log, accepted))
        paths["quarantine"] = _merged(workspace, _reasons(log[:settled])) + _reasons(log[settled:])
    paths["waiting"] = [found.waiting for found in accepted.standing.values() if found.waiting]
    return {
        f"quality.{name}": Table(
            parts=tuple(Part(path=path) for path in paths[name]), columns=schema.columns
        )
        for name, schema in QUALITY_TABLES.items()
    }


def _state(batch: Batch, accepted: Accepted) -> tuple:
    """All of a batch that can change."""
    judged = batch.status, batch.replaced_by, len(batch.checks), accepted.rows_waiting(batch)
    return batch.batch_id, batch.loaded_at, batch.files(), *judged


def _reasons(batches: Sequence[Batch]) -> list[str]:
    return [batch.reasons_part for batch in batches if batch.reasons_part]


def _merged(workspace: Workspace, parts: list[str]) -> list[str]:
    """Every reader opens each part of a release."""
    if len(parts) < 2:
        return parts
    path = workspace.data / "quality" / f"quarantine-{fingerprint(parts)}.parquet"
    if not path.exists():
        with connect(workspace) as connection:
            write_parquet(
                connection, f"from {read_parquet(workspace.root / p for p in parts)}", path
            )
    return [workspace.relative(path)]


def _rows(name: str, batches: Sequence[Batch], accepted: Accepted) -> Rows:
    def of(batch: Batch) -> Rows:
        if name == "checks":
            return [vars(check) for check in batch.checks]
        if name == "constants":
            return [{"column_name": column, "value": v} for column, v in batch.constants.items()]
        if name == "missingness":
            rows = batch.rows_loaded
            return [
                {"column_name": column, "missing": n, "missing_share": n / rows if rows else None}
                for column, n in batch.missing.items()
            ]
        loaded_at = datetime.fromisoformat(batch.loaded_at) if batch.loaded_at else None
        derived = {"alarms": "; ".join(batch.alarms) or None, "loaded_at": loaded_at}
        return [vars(batch) | derived | {"rows_waiting": accepted.rows_waiting(batch)}]

    return [
        {"source": batch.source, "batch_id": batch.batch_id, "rows_loaded": batch.rows_loaded} | row
        for batch in batches
        for row in of(batch)
    ]


def _join_rows(workspace: Workspace, join: Join, log: Sequence[Batch], accepted: Accepted) -> Rows:
    def records(contract: Contract) -> str:
        rows = rows_of(workspace, contract, in_use(log, contract.name))
        if contract.name not in accepted.absent:
            return rows
        absent = read_parquet([workspace.root / accepted.absent[contract.name]])
        same = same_key(contract, "given", "absent")
        return f"(from {rows} as given anti join {absent} as absent on {same})"

    with connect(workspace) as connection:
        counts = count_join(connection, join, *map(records, join))._asdict()
    return [{"source": join.child.name, "parent": join.parent.name, **counts}]
