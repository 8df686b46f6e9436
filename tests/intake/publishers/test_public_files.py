import csv
from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

from oncomart import assets

EXAMPLES = Path(__file__).parents[3] / "examples"


def test_nhds_as_the_cdc_ships_it_equals_its_csv(load, public_data, expected):
    batch, rows = load(
        "discharges",
        public_data / "nhds2010_fixed_width.txt.gz",
        layout=EXAMPLES / "nhds_layout.csv",
        mapping=EXAMPLES / "nhds_fixed_width.yml",
    )
    _, from_csv = load("discharges", public_data / "nhds2010.csv.gz", mapping=EXAMPLES / "nhds.yml")
    assert (batch.status, batch.rows_loaded) == ("accepted", expected["nhds"]["rows"])
    assert rows["record_id"].is_unique().all()
    assert_frame_equal(rows.drop("record_id"), from_csv.drop("record_id"))

    men = rows.filter(pl.col("age_years") >= 35, sex="male")
    with (assets.DBT_PROJECT / "seeds" / "code_sets.csv").open(encoding="utf-8") as seed:
        sets = [row for row in csv.DictReader(seed) if row["code_system"] == "icd9cm"]

    def count(codes):
        return len(men.filter(pl.any_horizontal(pl.col(r"^dx\d+$").is_in(list(codes)))))

    for concept, flagged in expected["nhds"]["flagged"].items():
        codes = {row["code"] for row in sets if row["concept"] == concept}
        assert count(codes) == flagged


def test_nhis_2017_gives_the_cohort_that_r_analysed(load, public_data, expected):
    batch, rows = load("survey_adults", public_data / "nhis2017_sample_adult.csv.gz")
    assert (batch.format, batch.status, batch.rows_loaded) == ("nhis", "accepted", 26_742)
    assert rows["record_id"].is_unique().all()
    assert rows.select("stratum", "cluster", "weight").null_count().row(0) == (0, 0, 0)
    assert 26 < rows["bmi"].median() < 28
    men = rows.filter(pl.col("age_years") >= 35, sex="male")
    cohort = men.drop_nulls(["prostate_cancer", "vigorous_per_week"])
    assert len(cohort) == expected["nhis"]["n"]
    assert cohort["prostate_cancer"].sum() == expected["nhis"]["events"]
