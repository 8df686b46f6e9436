"""A Spark session behind the few methods of a DuckDB connection that studies use."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyspark.errors import AnalysisException, PySparkException
from pyspark.sql import DataFrame, SparkSession

from oncomart.errors import InputError, OncomartError
from oncomart.lakehouse.dialect import to_spark

_TYPES = {"string": "VARCHAR", "int": "INTEGER"}
_TEMPORARY_TABLE = re.compile(r"create or replace temp table (\w+) as (.*)", re.DOTALL)


@dataclass(frozen=True)
class SparkResult:
    """A query's result. Only counts and patterns are ever fetched."""

    frame: DataFrame

    def fetchall(self) -> list[tuple[Any, ...]]:
        return list(zip(*(c.to_pylist() for c in self.to_arrow_table().columns), strict=True))

    def fetchnumpy(self) -> dict[str, Any]:
        table = self.to_arrow_table()
        return {name: table[name].to_numpy() for name in table.column_names}

    def to_arrow_table(self) -> pa.Table:
        places = map(str, range(len(self.frame.columns)))  # as names may repeat
        table = self.frame.toDF(*places).toArrow()
        # Spark has no unsigned integers, so a hash is a decimal there.
        columns = [
            column.cast(pa.uint64())
            if pa.types.is_decimal(column.type) and column.type.scale == 0
            else column
            for column in table.columns
        ]
        return pa.table(columns, names=self.frame.columns)


@dataclass(frozen=True)
class Lakehouse:
    """oncomart's schemas in a Spark catalogue: those whose names begin with `prefix`."""

    spark: SparkSession
    prefix: str

    def table(self, schema: str, name: str) -> str:
        """A table's full name."""
        return f"{self._schema(schema)}.{name}"

    def tables(self, schema: str, start: str) -> list[str]:
        """The full names of those whose own names begin so."""
        found = self.spark.sql(f"show tables in {self._schema(schema)} like '{start}*'").collect()
        return [f"{row.namespace}.{row.tableName}" for row in found if row.namespace]

    def sql(self, query: str) -> SparkResult:
        return SparkResult(self.spark.sql(to_spark(query, self.prefix)))

    def execute(self, statement: str) -> SparkResult:
        if statement.startswith("describe "):
            types = self.sql(statement.removeprefix("describe ")).frame.dtypes
            described = [(name, _TYPES.get(kind, kind.upper())) for name, kind in types]
            columns = dict(zip(("name", "type"), zip(*described, strict=True), strict=True))
            return SparkResult(self.spark.createDataFrame(pa.table(columns)))
        if temporary := _TEMPORARY_TABLE.fullmatch(statement):
            rows = self.sql(temporary[2])
            rows.frame.localCheckpoint().createOrReplaceTempView(temporary[1])
            return rows
        return self.sql(statement)

    def register(self, name: str, table: pa.Table) -> None:
        self.spark.createDataFrame(table).createOrReplaceTempView(name)

    def _schema(self, name: str) -> str:
        self.spark.sql(f"create schema if not exists {self.prefix}_{name}")
        return f"{self.prefix}_{name}"


@contextmanager
def short_errors(subject: object) -> Iterator[None]:
    """Spark quotes the values that it fails on, so its words are kept only if no row was read."""
    from py4j.protocol import Py4JError

    try:
        yield
    except AnalysisException as error:
        cause = str(error).split("SQLSTATE")[0].split("\n")[0].strip()
        raise InputError(f"{subject}: {cause}") from None
    except (PySparkException, Py4JError) as error:
        kind = error.getCondition() if isinstance(error, PySparkException) else None
        raise OncomartError(
            f"{subject}: Spark failed ({kind or type(error).__name__}). The cluster's logs say why."
        ) from None
