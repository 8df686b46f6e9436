"""The discharge path on two executor processes, against the same files on DuckDB."""

import sys
from datetime import date
from importlib.util import find_spec
from pathlib import Path

import pytest
from typer.testing import CliRunner

from oncomart import assets, synth
from oncomart.errors import OncomartError
from oncomart.files import read_json
from oncomart.intake.ingest import ingest
from oncomart.operations.attention import needs_attention
from oncomart.operations.create import create_workspace
from oncomart.operations.erasure import erase_patient
from oncomart.operations.refresh import refresh
from oncomart.release.reader import open_release

pytestmark = [
    pytest.mark.spark,
    pytest.mark.skipif(not find_spec("pyspark"), reason="the spark extra is not installed"),
]

STUDY = "inpatient_prostate"
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
CLUSTER = {
    "spark.master": "local-cluster[2,1,1024]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.codegen.wholeStage": "false",
    "spark.driver.extraJavaOptions": QUICK_START,
    "spark.executor.extraJavaOptions": QUICK_START,
    "spark.scheduler.minRegisteredResourcesRatio": "1",
}
NHDS_VIEW = f"""
create view nhds as
select
    id as record_id, 2010 as year, 'icd9cm' as code_system, sex, weighting as weight,
    if(age_unit = 'years', age, '0') as age_years,
    decode(race, 'native_island', 'asian_pacific', 'native_continental', 'native_american',
        'multiple', 'other', race) as race,
    {", ".join(f"dx{n:02} as dx{n}" for n in range(1, 16))}
from nhds_file
"""


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    import pyspark
    from pyspark.sql import SparkSession

    folder = tmp_path_factory.mktemp("spark")
    # The local cluster's workers write under Spark's home, so they get one of their own.
    home = folder / "home"
    home.mkdir()
    for name in ("bin", "jars", "python"):
        (home / name).symlink_to(Path(pyspark.__path__[0], name))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("SPARK_HOME", str(home))
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "127.0.0.1")
        patch.setenv("SPARK_SCALA_VERSION", "2.13")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = SparkSession.builder.config(map=CLUSTER).enableHiveSupport().getOrCreate()
        yield session
        session.stop()


def workspace_with_one_study(folder, *, synthetic):
    """The shipped study with its first model alone: the others only train on the same patterns."""
    workspace = create_workspace(folder, synthetic=synthetic)
    for file in workspace.studies.iterdir():
        if file.stem == STUDY:
            text = file.read_text()
            start, end = text.index("  logistic_age_bands:"), text.index("subgroups:")
            file.write_text(text[:start] + text[end:])
        else:
            file.unlink()
    return workspace


def run_on_spark(workspace, table, *options):
    from oncomart.cli.refresh_commands import app

    arguments = ["spark", table, "--prefix", table, "-w", str(workspace.root), *options]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).output


def assert_same_as_duckdb(spark, prefix, on_spark, on_duckdb):
    assert refresh(on_duckdb, as_of=date(2026, 1, 1)).problems == []
    with open_release(on_duckdb).connect() as local, open_release(on_spark).connect() as remote:
        for name in ("marts.discharge_risk_factors", "scores.current"):
            columns = "* exclude (source_batch_id, source_line)"
            ours = spark.table(f"{prefix}_{name}").drop("source_batch_id", "source_line").toArrow()
            theirs = local.sql(f"select {columns} from {name}").to_arrow_table()
            assert len(ours) > 10_000
            ours = ours.cast(theirs.schema)
            assert ours.sort_by("record_id").equals(theirs.sort_by("record_id")), name

        for query in (
            "select label, n, events from results.attrition order by step",
            "select predictor, level, method, odds_ratio, ci_low, ci_high "
            "from results.odds_ratios order by model, adjusted, predictor, level, method",
            "select metric, value, n from results.metrics "
            "order by model, evaluation, subgroup, outcome_class, metric",
        ):
            found, expected = (
                [value for row in side.execute(query).fetchall() for value in row]
                for side in (remote, local)
            )
            assert expected
            assert found == [
                pytest.approx(value, rel=1e-8) if isinstance(value, float) else value
                for value in expected
            ]
        return {
            row[0] for row in remote.execute("select method from results.odds_ratios").fetchall()
        }


def test_real_nhds_gives_duckdbs_flags_odds_ratios_and_scores(spark, public_data, tmp_path):
    file = public_data / "nhds2010.csv.gz"
    on_duckdb = workspace_with_one_study(tmp_path / "duckdb", synthetic=False)
    ingest(on_duckdb, "discharges", file, mapping=assets.DBT_PROJECT.parent / "examples/nhds.yml")
    spark.read.csv(str(file), header=True).repartition(2).write.saveAsTable("nhds_file")
    spark.sql(NHDS_VIEW)
    on_spark = workspace_with_one_study(tmp_path / "spark", synthetic=False)

    assert "151,551 loaded" in run_on_spark(on_spark, "nhds")

    assert_same_as_duckdb(spark, "nhds", on_spark, on_duckdb)
    executors = spark.sparkContext.statusTracker()._jtracker.getExecutorInfos()
    assert len(executors) == 1 + 2  # the driver is listed too


def test_a_survey_with_bad_rows_matches_duckdb_and_retrains(spark, tmp_path):
    import polars as pl

    file = tmp_path / "discharges.csv"
    synth.write("discharges", rows=30_000, seed=1, out=file)
    rows = pl.read_csv(file, infer_schema=False)
    for row, (column, text) in enumerate([("age_years", "200"), ("year", "6.5"), ("dx1", "?!x")]):
        rows[row, column] = text
    rows.write_csv(file)
    on_duckdb = workspace_with_one_study(tmp_path / "duckdb", synthetic=True)
    ingest(on_duckdb, "discharges", file)
    spark.read.csv(str(file), header=True).repartition(2).write.saveAsTable("claims")
    on_spark = workspace_with_one_study(tmp_path / "spark", synthetic=True)

    assert "29,998 loaded, 2 quarantined" in run_on_spark(on_spark, "claims")

    assert "design_based" in assert_same_as_duckdb(spark, "claims", on_spark, on_duckdb)
    assert sorted(
        map(tuple, spark.table("claims_quality.quarantine").drop("reason").collect())
    ) == [
        (rows[0, "record_id"], "age_years", "quarantined"),
        (rows[1, "record_id"], "year", "quarantined"),
        (rows[2, "record_id"], "dx1", "blanked"),
    ]
    assert not list(on_spark.root.rglob("trained_on.parquet"))

    synth.write("discharges", rows=40_000, seed=1, out=file)
    spark.read.csv(str(file), header=True).write.mode("overwrite").saveAsTable("claims")
    assert "It is a challenger" in run_on_spark(on_spark, "claims", "--retrain")
    versions = spark.table("claims_scores.current").select("model_version").distinct().collect()
    assert versions == [("v1",)]

    def tables_holding(id):
        schemas = [s.name for s in spark.catalog.listDatabases() if s.name.startswith("claims_")]
        names = [
            f"{s}.{t.name}" for s in schemas for t in spark.catalog.listTables(s) if t.namespace
        ]
        return [
            name
            for name in names
            for column in {"record_id", "unit"} & set(spark.table(name).columns)
            if spark.table(name).where(f"{column} = '{id}'").take(1)
        ]

    (gone,) = spark.table(read_json(next(on_spark.root.rglob("trained_on.json")))["table"]).first()[
        :1
    ]
    assert tables_holding(gone)
    with pytest.raises(OncomartError, match=r"erasure is unfinished.*--prefix claims"):
        erase_patient(on_spark, gone, "discharges")
    assert "erasure" in {concern.kind for concern in needs_attention(on_spark)}
    kept = spark.table("claims").where(f"record_id <> '{gone}'").localCheckpoint()
    kept.write.insertInto("claims", overwrite=True)
    run_on_spark(on_spark, "claims")
    assert tables_holding(gone) == []
    assert "erasure" not in {concern.kind for concern in needs_attention(on_spark)}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("'1' as record_id, 2010 as year", "has no column code_system"),
        ("'1' as record_id, 2010 as year, 'icd9cm' as code_system, 1882 as dx1", "leading zeros"),
        ("'1' as record_id, 2010 as year, 'icd9cm' as code_system from range(2)", "several rows"),
        ("'SYN-1' as record_id, 2010 as year, 'icd9cm' as code_system", "synthetic records"),
        ("'1' as record_id, 10 as year, 'icd9cm' as code_system", "100% of its rows"),
        ("'1' as record_id, 2010 as year, 'icd9' as code_system, '1,234' as weight", "two ways"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(spark, tmp_path, rows, cause):
    spark.sql(f"create or replace view unfit as select {rows}")
    printed = run_on_spark(workspace_with_one_study(tmp_path / "w", synthetic=False), "unfit")
    assert cause in printed.partition("Error: ")[2]
