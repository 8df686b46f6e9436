"""Holding a lakehouse table to its contract. Intake's own judge runs on the executors."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as f
from pyspark.sql.pandas.types import from_arrow_schema

from oncomart.contracts.contract import Contract
from oncomart.contracts.ids import SYNTHETIC_PREFIX
from oncomart.errors import InputError
from oncomart.intake.erasing.blocklist import Blocklist
from oncomart.intake.parse.cell_reader import Unsettled
from oncomart.intake.parse.values import ARROW_TYPES
from oncomart.intake.quality.batch_checks import MOST_QUARANTINED
from oncomart.intake.quality.row_checks import Judge
from oncomart.intake.read.stream import LINE, DataFile, Stream
from oncomart.lakehouse.connection import Lakehouse
from oncomart.progress import note
from oncomart.workspace import Workspace

# A judged row is a loaded one, or else one reason why a row or cell was set aside.
_REASON = ("column_name", "reason", "action")
_ERASED = "erased"  # the action of a row that is only counted
_AMBIGUOUS = "holds values that can be read in two ways; give its numbers and dates their own types"


def check_table(
    lakehouse: Lakehouse, name: str, contract: Contract, workspace: Workspace
) -> list[str]:
    """Make the raw table and the quarantine from table `name`, and return the columns it has."""
    spark = lakehouse.spark
    source = spark.table(name)
    columns = _matching_columns(source, name, contract)
    texts = source.select([f.col(column).cast("string").alias(column) for column in columns])
    judge = partial(_judge, contract, tuple(columns), Blocklist.read(workspace))
    checked = lakehouse.table("raw", f"{contract.name}_checked")
    judged = texts.mapInArrow(judge, from_arrow_schema(_judged_schema(contract)))
    judged.write.mode("overwrite").saveAsTable(checked)

    loaded, reasons = "where action is null", f"where action <> '{_ERASED}'"
    synthetic = workspace.settings.synthetic
    _require_fit(spark.sql(f"select * from {checked}"), source.count(), name, contract, synthetic)
    origin = name.replace("\\", "\\\\").replace("'", "\\'")
    spark.sql(
        f"create or replace view {lakehouse.table('raw', contract.name)} as "
        f"select {', '.join(contract.columns)}, '{origin}' as _batch_id, "
        f"cast(null as bigint) as _line from {checked} {loaded}"
    )
    spark.sql(
        f"create or replace view {lakehouse.table('quality', 'quarantine')} as "
        f"select {', '.join([contract.key[0], *_REASON])} from {checked} {reasons}"
    )
    return columns


def _matching_columns(source: DataFrame, name: str, contract: Contract) -> list[str]:
    types = {column.lower(): kind for column, kind in source.dtypes}
    columns = [column for column in contract.columns if column in types]
    if lacking := contract.lacking(columns):
        raise InputError(
            f"{name} has no column {', '.join(lacking)}. Make a view that gives its columns "
            f"the names of the {contract.name} contract."
        )
    for column in columns:
        if contract.columns[column].code and types[column] not in ("string", "void"):
            raise InputError(
                f"{name}, column {column}: codes must be text. As {types[column]} they have "
                "lost any leading zeros."
            )
    if ignored := [column for column in types if column not in contract.columns]:
        note(f"{name}: not in the contract, and ignored: {', '.join(ignored)}")
    return columns


def _require_fit(
    judged: DataFrame, rows_read: int, name: str, contract: Contract, synthetic: bool
) -> None:
    if judged.where(f.col("reason") == _AMBIGUOUS).count():
        raise InputError(f"{name} {_AMBIGUOUS}.")
    loaded = judged.where("action is null")
    keys = loaded.groupBy(*contract.key).count()
    invented = f.col(contract.key[0]).startswith(SYNTHETIC_PREFIX)
    [(rows, repeated, other_kind)] = keys.select(
        f.coalesce(f.sum("count"), f.lit(0)),
        f.count_if(f.col("count") > 1),
        f.count_if(invented != synthetic),
    ).collect()
    quarantined = rows_read - rows - judged.where(f.col("action") == _ERASED).count()
    note(f"{name}: {rows_read:,} rows read, {rows:,} loaded, {quarantined:,} quarantined")
    faults = judged.where(f.col("action") != _ERASED).groupBy(*_REASON).count()
    for column, reason, action, count in faults.orderBy(f.desc("count"), *_REASON).take(10):
        note(f"  {column}: {reason} ({count:,} {action})")

    if quarantined > MOST_QUARANTINED * rows_read:
        raise InputError(f"{name}: {quarantined / rows_read:.0%} of its rows are quarantined.")
    if repeated:
        raise InputError(
            f"{name}: {repeated:,} values of {' and '.join(contract.key)} have several rows, and a "
            "table has no load order to say which is the latest. Make a view that keeps one."
        )
    if other_kind:
        held = "real" if synthetic else "synthetic"
        raise InputError(f"{name} holds {held} records, and this is not a {held} workspace.")


def _judged_schema(contract: Contract) -> pa.Schema:
    own = {name: ARROW_TYPES[column.data_type] for name, column in contract.columns.items()}
    return pa.schema(own | dict.fromkeys(_REASON, pa.string()))


def _judge(
    contract: Contract,
    columns: tuple[str, ...],
    erased: Blocklist,
    batches: Iterator[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    """Runs on an executor."""
    stream = Stream(DataFile(Path(), contract.name, ""), columns, lambda _: iter(()))
    judge, schema = Judge(stream, contract, surveyed=False), _judged_schema(contract)

    def in_schema(table: pa.Table) -> list[pa.RecordBatch]:
        cells = [
            table[field.name].cast(field.type)
            if field.name in table.column_names
            else pa.nulls(len(table), field.type)
            for field in schema
        ]
        return pa.table(cells, schema=schema).to_batches()

    for batch in batches:
        blocked = erased.blocks(pa.table(batch), contract)
        yield from in_schema(pa.table({"action": pa.repeat(_ERASED, blocked.sum())}))
        chunk = pa.table(batch).filter(~blocked)
        chunk = chunk.append_column(LINE, pa.arange(0, len(chunk)))
        try:
            judged = judge.judge(chunk)
        except Unsettled:
            yield from in_schema(pa.table({"reason": [_AMBIGUOUS], "action": ["refused"]}))
            return
        records = chunk[contract.key[0]].take(judged.reasons["line"])
        yield from in_schema(judged.loaded)
        yield from in_schema(judged.reasons.append_column(contract.key[0], records))
