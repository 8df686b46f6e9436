"""Each format that `synth` writes loads as the same rows as its contract CSV."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from oncomart import synth
from oncomart.intake.inbox import load_inbox


def as_seer_gives(cases):
    """Whole months for dates, and groups of causes."""
    days = (pl.col("last_contact_date") - pl.col("diagnosis_date")).dt.total_days()
    cause = pl.col("cause_of_death")
    return cases.select(
        pl.exclude("^.*_date$", "vital_status", "cause_of_death"),
        (days / 30.4375).floor().alias("survival_months"),
        "vital_status",
        pl.when(cause != "C61").then(pl.lit("other")).otherwise(cause).alias("cause_of_death"),
    )


@pytest.fixture
def both(tmp_path, load):
    def run(source, format, name, rows=600, **options):
        plain = tmp_path / "contract.csv"
        synth.write(source, rows=rows, seed=7, out=plain, **options)
        synth.write(source, rows=600, seed=7, out=tmp_path / name, format=format, **options)
        batch, special = load(source, tmp_path / name)
        assert batch.synthetic
        assert (batch.rows_quarantined, batch.cells_blanked) == (0, 0)
        rows = load(source, plain)[1]
        return batch, special, as_seer_gives(rows) if format.startswith("seer") else rows

    return run


@pytest.mark.parametrize(
    ("source", "format", "name", "year"),
    [
        ("discharges", "nis", "NIS_2007_Core.ASC", 2007),
        ("discharges", "nis", "NIS_2015_Core.ASC", 2015),
        ("discharges", "nis", "NIS_2023_Core.ASC.gz", 2023),
        ("registry_cases", "seer", "MALEGEN.TXT", None),
        ("survey_adults", "nhis", "SAMADULT.DAT", None),
    ],
)
def test_fixed_width_formats(both, source, format, name, year):
    batch, special, plain = both(source, format, name, year=year)
    assert batch.format == format
    assert_frame_equal(special, plain)


def test_diagnoses_one_a_row(both):
    batch, special, plain = both("discharges", "long", "diagnoses.csv")
    assert batch.file_rows > 5 * batch.rows_read
    assert_frame_equal(special.select(plain.columns), plain)


def test_seerstat_which_has_no_registry_number_or_psa_interpretation(both):
    batch, special, plain = both("registry_cases", "seerstat", "export.txt")
    assert batch.format == "seer"
    plain = plain.with_columns(pl.col("record_id", "patient_id").str.replace("-1-", "-"))
    assert_frame_equal(special, plain.drop("psa_interpretation"))


@pytest.mark.parametrize("marker", ["ca125", "psa"])
def test_plco_which_counts_days_from_the_first_test(both, marker):
    _, subjects, dated_subjects = both("marker_subjects", "plco", "plco.csv", marker=marker)
    _, results, dated = both("marker_results", "plco", "plco.csv", rows=6000, marker=marker)
    dated = dated.filter(indication="screening").join(
        subjects, "patient_id", "semi", maintain_order="left"
    )
    origins = dated.group_by("patient_id").agg(origin=pl.col("day").min())

    def from_origin(rows, *columns):
        rows = rows.join(origins, "patient_id", maintain_order="left")
        return rows.with_columns(pl.col(columns) - pl.col("origin")).drop("origin", "^.*_is_date$")

    assert_frame_equal(results.drop("day_is_date"), from_origin(dated, "day"))
    tested = subjects.join(origins, "patient_id", "semi", maintain_order="left").drop(
        "^.*_is_date$"
    )
    expected = from_origin(dated_subjects, "diagnosis_day", "last_followup_day")
    assert_frame_equal(tested, expected.select(tested.columns))


def test_a_synthetic_inbox_finds_each_layout_and_loads_no_companion(new_workspace, monkeypatch):
    monkeypatch.setattr("oncomart.intake.copying.QUIET_SECONDS", 0)
    workspace = new_workspace(synthetic=True)
    for source, format, name, year in [
        ("discharges", "nis", "NIS_2015_Core.ASC", 2015),
        ("registry_cases", "seerstat", "export.txt", None),
        ("survey_adults", "nhis", "SAMADULT.DAT", None),
    ]:
        out = workspace.inbox / source / name
        synth.write(source, rows=300, seed=1, out=out, format=format, year=year)
    report = load_inbox(workspace)
    assert report.refused == []
    assert {b.format: b.rows_loaded for b in report.batches} == {
        "nis": 300,
        "seer": 300,
        "nhis": 300,
    }


@pytest.mark.parametrize(("name", "year"), [("cases.xml", None), ("cases.xml.gz", 2020)])
def test_naaccr_which_from_2018_has_no_psa_interpretation(both, name, year):
    batch, special, plain = both("registry_cases", "naaccr", name, year=year)
    assert batch.format == "naaccr"
    unlike = ["record_id", *(["psa_interpretation", "psa_qualifier"] if year else [])]
    assert_frame_equal(special.drop(unlike), plain.drop(unlike))
