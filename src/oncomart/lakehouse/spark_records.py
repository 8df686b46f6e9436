"""A mart in the lakehouse, as a table that a study can be trained on."""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

from pydantic import Field

from oncomart.files import read_json, write_json
from oncomart.lakehouse.connection import Lakehouse, short_errors
from oncomart.studies.cohort.study_records import Records, RemoteTable
from oncomart.studies.study_file import Study


class SparkMart(RemoteTable):
    lakehouse: Any = Field(exclude=True)
    # Its rows may have changed since the last run, which only its patterns can tell.
    build: str = Field(default_factory=lambda: secrets.token_hex(8))

    @contextmanager
    def open_records(self, study: Study) -> Iterator[Records]:
        with short_errors(study.file):
            yield SparkRecords(study, self, self.lakehouse)


class SparkRecords(Records):
    """Who a version was trained on stays in the cluster; the version keeps the table's name."""

    def __init__(self, study: Study, table: SparkMart, lakehouse: Lakehouse) -> None:
        super().__init__(study, table, cast(Any, lakehouse))
        self._lakehouse = lakehouse

    def keep_units(self, rows: str, path: Path, also: Iterable[Path] = ()) -> None:
        """`also` serves erasure, which `forget_departed` does on the cluster."""
        name = self._lakehouse.table("models", f"trained_on_{secrets.token_hex(8)}")
        self._lakehouse.sql(f"select {self.unit} as unit from {rows}").frame.write.saveAsTable(name)
        write_json(path.with_suffix(".json"), {"table": name})

    def units_in(self, path: Path) -> str:
        spark = self._lakehouse.spark
        if kept := read_json(path.with_suffix(".json")):
            spark.table(kept["table"]).createOrReplaceTempView("trained_on")
        else:  # a version that was trained on this machine
            import pyarrow.parquet as pq

            self._lakehouse.register("trained_on", pq.read_table(path))
        return "trained_on"


def forget_departed(lakehouse: Lakehouse) -> None:
    """Take whoever is no longer among the checked rows off every version's training list."""
    spark, rows = lakehouse.spark, lakehouse.table("raw", "discharges")
    present = spark.sql(f"select explode(array(patient_id, record_id)) as unit from {rows}")
    for table in lakehouse.tables("models", "trained_on_"):
        kept = spark.table(table).join(present, "unit", "semi").localCheckpoint()
        kept.write.insertInto(table, overwrite=True)
