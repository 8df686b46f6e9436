"""The discharge path's stages on Spark. Rows and scores stay in the lakehouse."""

import re

from pyspark.sql import SparkSession

from oncomart.contracts.contract import load_contract
from oncomart.errors import InputError
from oncomart.lakehouse.connection import Lakehouse, short_errors
from oncomart.lakehouse.marts import CODE_QUALITY, MART, build_marts
from oncomart.lakehouse.prefixes import end_erasure, note_use, read_prefixes
from oncomart.lakehouse.spark_checks import check_table
from oncomart.lakehouse.spark_erasure import forget_departed
from oncomart.lakehouse.spark_records import SparkMart
from oncomart.lakehouse.spark_scores import write_scores
from oncomart.progress import note, step
from oncomart.studies.study_file import load_studies
from oncomart.tables import Table
from oncomart.workspace import Workspace


class SparkStages:
    def __init__(self, workspace: Workspace, table: str, prefix: str) -> None:
        if not re.fullmatch("[a-z][a-z0-9_]*", prefix):
            raise InputError("--prefix is in lower case, with letters, digits and _")
        self._workspace, self._table, self._prefix = workspace, table, prefix
        self.studies = [s for s in load_studies(workspace).values() if s.mart == MART]
        if not self.studies:
            raise InputError(f"No study in {workspace.studies} has `table: {MART}`.")

    def build(self) -> dict[str, Table]:
        workspace, table = self._workspace, self._table
        with short_errors(table):
            note_use(workspace, self._prefix)
            lakehouse = Lakehouse(_session(), self._prefix)
            with step(f"Checking {table}"):
                contract = load_contract("discharges", workspace)
                columns = check_table(lakehouse, table, contract, workspace)
            with step("Building the marts"):
                key = build_marts(workspace, lakehouse, columns)
            sums = f"select sum(malformed_codes), sum(truncated_codes) from marts.{CODE_QUALITY}"
            [(malformed, truncated)] = lakehouse.sql(sums).fetchall()
            if malformed:
                note(f"{malformed:,} diagnosis codes are not well-formed for their code system")
            if truncated:
                note(f"{truncated:,} diagnosis codes are truncated, and leave a flag unknown")
        self._mart = SparkMart(lakehouse=lakehouse, key=key)
        return {f"marts.{MART}": self._mart}

    def score(self) -> None:
        with short_errors(self._table), step(f"Scoring into {self._prefix}_scores.current"):
            write_scores(self._workspace, self._mart.lakehouse, self._mart, self.studies)
            if self._prefix in read_prefixes(self._workspace).erasing:
                forget_departed(self._mart.lakehouse)
                end_erasure(self._workspace, self._prefix)


def _session() -> SparkSession:
    """The cluster is whichever Spark's own configuration names."""
    spark = SparkSession.builder.appName("oncomart").enableHiveSupport().getOrCreate()
    # The driver's log would print the values in a failed task's error.
    spark.sparkContext.setLogLevel("OFF")
    return spark
