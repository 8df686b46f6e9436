import csv

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from oncomart import assets
from oncomart.synth.block import SyntheticCohort
from oncomart.synth.cohorts import GENERATORS, first_rows

SOURCES = [source for generator in GENERATORS for source in generator.sources]


def drawn(source, rows=None, seed=1, **options):
    return pl.concat(first_rows(source, SyntheticCohort(seed, **options), rows))


@pytest.mark.parametrize("source", SOURCES)
def test_a_seed_gives_one_cohort_and_another_seed_other_ids(source):
    short, long = drawn(source, 7), drawn(source, 5000)
    assert (len(short), len(long)) == (7, 5000)
    assert_frame_equal(short, long.head(7))
    ids = long.to_series()
    assert ids.str.starts_with("SYN").all()
    assert not set(ids) & set(drawn(source, 5000, seed=11).to_series())


@pytest.mark.parametrize(
    ("parent", "child"), [("colonoscopies", "polyps"), ("marker_subjects", "marker_results")]
)
@pytest.mark.parametrize("rows", [None, 5000])
def test_sources_of_one_cohort_leave_no_orphans(parent, child, rows):
    assert set(drawn(child, rows).to_series()) <= set(drawn(parent, rows).to_series())


def test_a_finding_is_that_of_the_worst_polyp():
    histology, large = pl.col("histology"), pl.col("size_mm") >= 10
    advanced = (
        histology.is_in(["cancer", "villous", "tubulovillous"])
        | pl.col("high_grade_dysplasia")
        | (histology.is_in(["tubular", "serrated"]) & large)
    )
    moderate = (histology == "tubular") | ((histology == "hyperplastic") & large)
    worst = (
        pl.when(advanced.any())
        .then(pl.lit("advanced"))
        .when(moderate.any())
        .then(pl.lit("moderate"))
    )
    derived = drawn("polyps").group_by("record_id").agg(worst=worst, count=pl.len())
    exams = drawn("colonoscopies").drop_nulls("finding").join(derived, "record_id", "left")
    assert (exams["finding"] == exams["worst"].fill_null("average")).all()
    assert (exams["polyp_count"] == exams["count"].fill_null(0)).all()
    assert (exams["finding"] == "advanced").mean() == pytest.approx(53 / 1311, abs=0.01)
    assert (exams["finding"] == "moderate").mean() == pytest.approx(196 / 1311, abs=0.025)


def test_discharges_have_the_thesis_prevalences_in_both_code_systems():
    men = drawn("discharges", 100_000).filter(pl.col("age_years") >= 35, sex="male")
    with (assets.DBT_PROJECT / "seeds" / "code_sets.csv").open(encoding="utf-8") as seed:
        sets = list(csv.DictReader(seed))
    published = {"prostate_cancer": 0.0535, "obesity": 0.0829, "essential_hypertension": 0.5904}
    for system, years in [("icd9cm", range(2011, 2016)), ("icd10cm", range(2015, 2019))]:
        rows = men.filter(code_system=system)
        assert set(rows["year"]) == set(years)
        for concept, share in published.items():
            codes = [
                s["code"] for s in sets if (s["concept"], s["code_system"]) == (concept, system)
            ]
            flagged = rows.select(pl.any_horizontal(pl.col(r"^dx\d+$").is_in(codes)).sum()).item()
            assert flagged / len(rows) == pytest.approx(share, rel=0.07)


def test_ca125_is_as_rare_as_in_plco_and_rises_before_diagnosis():
    screens = drawn("marker_results").filter(indication="screening")
    value = pl.col("value").str.strip_chars("<").cast(float)
    women = (
        screens.group_by("patient_id")
        .agg(pl.len(), pl.col("day").last(), rise=value.last() / value.first())
        .filter(pl.col("len") > 1)
        .join(drawn("marker_subjects"), "patient_id")
    )
    cases = women.drop_nulls("diagnosis_day")
    assert len(women) == pytest.approx(28_038, rel=0.15)
    assert len(cases) / len(women) == pytest.approx(72 / 28_038, rel=0.3)
    assert (cases["diagnosis_day"] - cases["day"]).dt.total_days().is_between(1, 365).all()
    assert cases["rise"].median() > 2 * women["rise"].median()


def test_only_prostate_tumours_have_a_psa_or_a_gleason_score():
    cases = drawn("registry_cases")
    others = cases.filter(pl.col("primary_site") != "C619")
    assert 0.02 < len(others) / len(cases) < 0.06
    assert others["psa_ng_ml"].count() == others["gleason_score"].count() == 0
