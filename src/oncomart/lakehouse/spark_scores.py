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
    workspace: Workspace, mart: SparkMart, studies: list[Study], *, keep_last: bool
) -> None:
    """Write a new table and move the view `current` to it, so that readers see one whole run.
    `keep_last` spares the run before, for queries that are still reading it."""
    lakehouse, spark = mart.lakehouse, mart.lakehouse.spark
    frames = [_scores(workspace, lakehouse, mart, study) for study in studies]
    older, current = lakehouse.tables("scores", "run_"), lakehouse.table("scores", "current")
    new = lakehouse.table("scores", f"run_{secrets.token_hex(8)}")
    reduce(DataFrame.unionByName, frames).write.saveAsTable(new)

    keep_last = keep_last and spark.catalog.tableExists(current)
    last = str(spark.sql(f"show create table {current}").first()) if keep_last else ""
    spark.sql(f"create or replace view {current} as select * from {new}")
    for table in older:
        if table.partition(".")[2] not in last:
            spark.sql(f"drop table {table}")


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
