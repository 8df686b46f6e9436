"""The discharge path's stages on Spark. Rows and scores stay in the lakehouse."""

import json
import re

from pyspark.sql import SparkSession

from oncomart.contracts.contract import load_contract
from oncomart.errors import InputError
from oncomart.lakehouse.connection import Lakehouse, short_errors
from oncomart.lakehouse.prefixes import end_erasure, note_use, read_prefixes
from oncomart.lakehouse.spark_checks import check_table
from oncomart.lakehouse.spark_records import SparkMart, forget_departed
from oncomart.lakehouse.spark_scores import write_scores
from oncomart.progress import note, step
from oncomart.studies.study_file import load_studies
from oncomart.tables import Table
from oncomart.warehouse.invocation import Dbt
from oncomart.warehouse.project import vendor_shipped_package
from oncomart.warehouse.runner import Runner
from oncomart.workspace import Workspace

MART, CODE_QUALITY = "discharge_risk_factors", "discharge_code_quality"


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
                key = _build_marts(workspace, lakehouse, columns)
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
            erasing = self._prefix in read_prefixes(self._workspace).erasing
            write_scores(self._workspace, self._mart, self.studies, keep_last=not erasing)
            if erasing:
                forget_departed(self._mart.lakehouse)
                end_erasure(self._workspace, self._prefix)


def _build_marts(workspace: Workspace, lakehouse: Lakehouse, columns: list[str]) -> tuple[str, ...]:
    """Run dbt-spark in this process, and so in its session. Returns the mart's key."""
    vendor_shipped_package(workspace.dbt_project)
    settings = {"lakehouse_prefix": lakehouse.prefix, "lakehouse_columns": columns}
    dbt = Dbt(workspace, Runner().invoke, "spark", f"--vars={json.dumps(settings)}")
    ansi = lakehouse.spark.conf.get("spark.sql.ansi.enabled")
    try:
        tests = ["--indirect-selection=cautious", "--exclude-resource-type=unit_test"]
        dbt.build("--select", f"+{CODE_QUALITY}", *tests)
    finally:
        # dbt-spark turns it off, after which a failed cast would be a silent null.
        lakehouse.spark.conf.set("spark.sql.ansi.enabled", str(ansi))
    [mart] = [node for node in dbt.nodes.values() if (node.kind, node.name) == ("model", MART)]
    return tuple(mart.meta.get("key", ()))


def _session() -> SparkSession:
    """The cluster is whichever Spark's own configuration names."""
    spark = SparkSession.builder.appName("oncomart").enableHiveSupport().getOrCreate()
    # The driver's log would print the values in a failed task's error.
    spark.sparkContext.setLogLevel("OFF")
    return spark
