"""Taking erased patients out of what earlier runs left in the lakehouse."""

from oncomart.lakehouse.connection import Lakehouse


def forget_departed(lakehouse: Lakehouse) -> None:
    """Call it after a run, which has made the checked rows, marts and scores without them."""
    spark, prefix = lakehouse.spark, lakehouse.prefix
    current = str(spark.sql(f"show create table {lakehouse.table('scores', 'current')}").first())
    for name in _tables(lakehouse, "scores", "run_"):
        if name not in current:
            spark.sql(f"drop table {prefix}_scores.{name}")
    rows = lakehouse.table("raw", "discharges")
    present = spark.sql(f"select explode(array(patient_id, record_id)) as unit from {rows}")
    for name in _tables(lakehouse, "models", "trained_on_"):
        table = f"{prefix}_models.{name}"
        kept = spark.table(table).join(present, "unit", "semi").localCheckpoint()
        kept.write.insertInto(table, overwrite=True)


def _tables(lakehouse: Lakehouse, schema: str, start: str) -> list[str]:
    within = lakehouse.table(schema, "").partition(".")[0]
    names = (row.tableName for row in lakehouse.spark.sql(f"show tables in {within}").collect())
    return [name for name in names if name.startswith(start)]
