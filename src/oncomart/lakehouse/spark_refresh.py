"""A refresh of the discharge path on Spark: check, build, train, score."""

import re
from datetime import date

from pyspark.sql import SparkSession

from oncomart.contracts.contract import load_contract
from oncomart.errors import InputError
from oncomart.lakehouse.connection import Lakehouse, short_errors
from oncomart.lakehouse.marts import CODE_QUALITY, MART, build_marts
from oncomart.lakehouse.spark_checks import check_table
from oncomart.lakehouse.spark_records import SparkMart
from oncomart.lakehouse.spark_scores import write_scores
from oncomart.operations.refresh import publish_current
from oncomart.progress import note, step
from oncomart.studies.study_file import load_studies
from oncomart.studies.training import Outcome, train
from oncomart.workspace import Workspace


def refresh_on_spark(
    workspace: Workspace, table: str, *, prefix: str, retrain: bool, as_of: date
) -> list[Outcome]:
    """Rows and scores stay in the lakehouse. Models and their results go to the workspace."""
    if not re.fullmatch("[a-z][a-z0-9_]*", prefix):
        raise InputError("--prefix is in lower case, with letters, digits and _")
    studies = [
        s for s in load_studies(workspace).values() if s.table.removeprefix("marts.") == MART
    ]
    if not studies:
        raise InputError(f"No study in {workspace.studies} has `table: {MART}`.")

    with workspace.writing(), short_errors(table):
        lakehouse = Lakehouse(_session(), prefix)
        with step(f"Checking {table}"):
            contract = load_contract("discharges", workspace)
            columns = check_table(lakehouse, table, contract, workspace.settings.synthetic)
        with step("Building the marts"):
            mart = SparkMart(lakehouse=lakehouse, key=build_marts(workspace, lakehouse, columns))
        count = f"select coalesce(sum(malformed_codes), 0) from marts.{CODE_QUALITY}"
        if malformed := lakehouse.sql(count).fetchall()[0][0]:
            note(f"{malformed:,} diagnosis codes are not well-formed for their code system")

        marts = {f"marts.{MART}": mart}
        outcomes = [
            outcome
            for study in studies
            for outcome in train(workspace, marts, only=study.name, retrain=retrain, as_of=as_of)
        ]
        with step(f"Scoring into {prefix}_scores.current"):
            write_scores(workspace, lakehouse, mart, studies)
        publish_current(workspace)
    return outcomes


def _session() -> SparkSession:
    """The cluster is whichever Spark's own configuration names."""
    spark = SparkSession.builder.appName("oncomart").enableHiveSupport().getOrCreate()
    # The driver's log would print the values in a failed task's error.
    spark.sparkContext.setLogLevel("OFF")
    return spark
