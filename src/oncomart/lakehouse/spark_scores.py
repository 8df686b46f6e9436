"""Scores in the lakehouse: the driver scores each pattern once, and Spark joins them back."""

import secrets
from functools import reduce

import pyarrow as pa
from pyspark.sql import DataFrame

from oncomart.lakehouse.connection import Lakehouse
from oncomart.lakehouse.spark_records import SparkMart
from oncomart.scoring.score_parts import patterns_query, score_patterns, scores_query
from oncomart.studies.registry import model_versions
from oncomart.studies.study_file import Study
from oncomart.workspace import Workspace


def write_scores(
    workspace: Workspace, lakehouse: Lakehouse, mart: SparkMart, studies: list[Study]
) -> None:
    """Write a new table and move the view `current` to it, so that readers see one whole run.
    The run before is kept for queries that are still reading it."""
    frames = [_scores(workspace, lakehouse, mart, study) for study in studies]
    spark, schema = lakehouse.spark, f"{lakehouse.prefix}_scores"
    current, new = lakehouse.table("scores", "current"), f"run_{secrets.token_hex(8)}"
    reduce(DataFrame.unionByName, frames).write.saveAsTable(f"{schema}.{new}")

    tables = [row.tableName for row in spark.sql(f"show tables in {schema}").collect()]
    before = spark.sql(f"show create table {current}").first() if "current" in tables else None
    spark.sql(f"create or replace view {current} as select * from {schema}.{new}")
    for name in tables:
        if name.startswith("run_") and name != new and name not in str(before):
            spark.sql(f"drop table {schema}.{name}")


def _scores(workspace: Workspace, lakehouse: Lakehouse, mart: SparkMart, study: Study) -> DataFrame:
    live = model_versions.live(workspace, study.name)
    model = model_versions.open_model(workspace, study.name) if live else None
    with mart.open_records(study) as records:
        records.require_unique_key()
        if model:
            patterns = lakehouse.sql(patterns_query(records, model)).to_arrow_table()
            columns = [column.combine_chunks() for column in patterns.columns]
            scored = score_patterns(model, pa.record_batch(columns, patterns.column_names))
            lakehouse.register("scored_patterns", pa.table(scored))
        return lakehouse.sql(scores_query(records, live, model, "scored_patterns")).frame
