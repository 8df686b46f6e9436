"""The real public files, from `oncomart ingest` to `oncomart sql`, against R's answers."""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from tests.pages import follow_page

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
RISK_FACTORS = [
    "age_years",
    "obesity",
    "alcohol_related_disorder",
    "tobacco_use_disorder",
    "pure_hypercholesterolemia",
    "essential_hypertension",
]
NO_OPTIONS = {}
NHDS_MEN = """
    select flags.*, list_has_any(list_value(*columns('^dx')), ['2334', 'V1046']) as in_situ_or_past
    from {{ ref('discharge_risk_factors') }} as flags
    inner join {{ ref('stg_discharges') }} using (record_id, year)
    where flags.sex = 'male' and flags.age_years >= 35
"""
STUDIES = {
    "picai": """
        table: biopsies
        patient: patient_id
        site: site
        include:
          - {label: Sampled, where: cancer is not null}
          - {label: Measured, where: psa_ng_ml is not null and prostate_volume_ml is not null}
        outcome: {column: cancer}
        predictors:
          age_years: {bands: [65, 75], closed: right}
          psa_ng_ml: {bands: [7, 10, 24], closed: right}
          prostate_volume_ml: {transform: log2}
    """,
    "baxter": """
        table: colonoscopy_findings
        include: [{label: Complete, where: smoker_ever is not null and bmi is not null}]
        outcome: {column: finding, classes: [average, moderate, advanced], positive: advanced}
        predictors:
          sex: {}
          age_years: {bands: [60]}
          bmi: {bands: [25, 30]}
          smoker_ever: {}
          fit_positive: {}
        models: {full: {binary: true}, three: {}}
        validation: {bootstrap: 0}
    """,
    "nhds": f"""
        table: discharge_risk_factors
        key: [record_id, year]
        include: [{{label: Men of 35 and over, where: sex = 'male' and age_years >= 35}}]
        outcome: {{column: prostate_cancer}}
        predictors: {dict.fromkeys(RISK_FACTORS, NO_OPTIONS)}
        validation: {{bootstrap: 0}}
    """,
    "nhds_separated": f"""
        table: nhds_men
        key: [record_id, year]
        outcome: {{column: in_situ_or_past}}
        predictors: {dict.fromkeys([*RISK_FACTORS, "family_history_prostate_cancer"], NO_OPTIONS)}
        validation: {{bootstrap: 0}}
    """,
    "nhis": """
        table: survey_respondents
        include: [{label: Men of 35 and over, where: sex = 'male' and age_years >= 35}]
        outcome: {column: prostate_cancer}
        predictors: {age_years: {}, vigorous_weekly: {missing: refuse}}
        survey: {weight: weight, stratum: stratum, cluster: cluster}
        validation: {bootstrap: 0}
    """,
}


def close(wanted, tolerance=1e-5):
    return pytest.approx(wanted, rel=tolerance, abs=tolerance)


def add_study(folder, name):
    text = yaml.safe_dump(yaml.safe_load(STUDIES[name]), sort_keys=False)
    (folder / "models_ml" / "studies" / f"{name}.yml").write_text(text)


class Loaded:
    def __init__(self, oncomart, folder):
        self.oncomart, self.folder = oncomart, folder

    def sql(self, query):
        return pd.read_csv(io.StringIO(self.oncomart("sql", query, "-w", self.folder).stdout))

    def metrics(self, study, model, evaluation, subgroup="all"):
        return self.sql(
            f"from results.metrics where study = '{study}' and model = '{model}' "
            f"and evaluation = '{evaluation}' and subgroup = '{subgroup}'"
        ).set_index("metric")

    def check_fit(self, study, wanted):
        found = self.sql(
            f"from results.odds_ratios where study = '{study}' and model = 'full' and adjusted"
        )
        ratios = pd.DataFrame(wanted["odds_ratios"]).T
        assert found[ratios.columns].to_numpy() == close(ratios.to_numpy())
        area = self.metrics(study, "full", "apparent").loc["auc"]
        assert {name: area[name] for name in wanted["auc"]} == close(wanted["auc"])
        assert area.n == wanted["n"]


@pytest.fixture(scope="module")
def real(built_once, oncomart, public_data):
    def build(folder):
        oncomart("init", folder)
        for source, file, mapping in [
            ("prostate_biopsies", "picai_marksheet.csv", "picai.yml"),
            ("colonoscopies", "baxter2016_metadata.tsv", "baxter.yml"),
            ("discharges", "nhds2010.csv.gz", "nhds.yml"),
            ("marker_subjects", "caret_psa.csv", "caret_subjects.yml"),
            ("marker_results", "caret_psa.csv", "caret_results.yml"),
            ("survey_adults", "nhis2017_sample_adult.csv.gz", None),
        ]:
            options = ["--mapping", EXAMPLES / mapping] if mapping else []
            oncomart("ingest", source, public_data / file, *options, "-w", folder)
        shutil.copy(EXAMPLES / "marker_settings.csv", folder / "dbt_project" / "seeds")
        (folder / "dbt_project" / "models" / "nhds_men.sql").write_text(NHDS_MEN, encoding="utf-8")
        for shipped in (folder / "models_ml" / "studies").iterdir():
            shipped.write_text(shipped.read_text().replace("bootstrap: 1000", "bootstrap: 50"))
        for name in STUDIES:
            add_study(folder, name)
        oncomart("refresh", "-w", folder)

    return Loaded(oncomart, built_once("public", build).root)


def test_picai(real, expected):
    wanted = expected["picai"]
    real.check_fit("picai", wanted)
    attrition = real.sql("from results.attrition where study = 'picai' order by step")
    assert list(attrition.n[:3]) == [1500, wanted["sampled"], wanted["n"]]
    assert attrition.events.iloc[-1] == wanted["events"]
    apparent = real.metrics("picai", "full", "apparent").value
    assert (apparent.brier, apparent.nagelkerke_r2) == close(
        (wanted["brier"], wanted["nagelkerke_r2"])
    )
    where = "study = 'picai' and evaluation = 'apparent'"
    benefit = real.sql(
        f"from results.decisions where {where} and model = 'full' and threshold = 0.4"
    )
    assert benefit.net_benefit.item() == close(wanted["net_benefit_at_0.4"])
    test = real.sql(
        f"from results.comparisons where {where} and model_a = 'full' and model_b = 'psa_ng_ml'"
    )
    assert test.z.item() == close(wanted["versus_raw_psa"]["z"])
    assert test.p_value.item() == pytest.approx(
        wanted["versus_raw_psa"]["p_value"], rel=1e-5, abs=0
    )


def test_picai_validation(real, expected):
    wanted = expected["picai"]
    corrected = real.metrics("picai", "full", "optimism_corrected").value
    assert corrected.auc == pytest.approx(wanted["optimism_corrected"]["auc"], abs=0.005)
    assert corrected.calibration_slope == pytest.approx(
        wanted["optimism_corrected"]["slope"], abs=0.02
    )
    for site, area in wanted["site_held_out_auc"].items():
        assert real.metrics("picai", "full", "site_held_out", f"site={site}").value.auc == close(
            area
        )


def test_pbcg_on_picai_shows_its_assumption(real, expected):
    wanted = expected["picai"]["pbcg_any_cancer_no_african_ancestry"]
    found = real.metrics("picai", "pbcg_2018", "external")
    assert found.n.auc == wanted["n"]
    assert {name: found[name].auc for name in wanted["auc"]} == close(wanted["auc"])
    names = ["observed_over_expected", "calibration_slope", "calibration_intercept"]
    assert list(found.value[names]) == close(
        [wanted[n] for n in (names[0], "slope", "offset_intercept")]
    )
    notes = real.sql("from results.notes where study = 'picai' and kind = 'assumption'")
    assert "african_ancestry" in notes.message.item()


def test_baxter(real, expected):
    wanted = expected["baxter"]
    real.check_fit("baxter", wanted)
    found = real.sql("from results.coefficients where study = 'baxter' and model = 'three'")
    for name, rows in found.groupby("outcome_class"):
        assert list(rows.coefficient) == close(
            list(wanted["multinomial_coefficients"][name].values())
        )
        assert list(rows.standard_error) == close(
            list(wanted["multinomial_standard_errors"][name].values())
        )
    classes = real.sql("from results.descriptives where study = 'baxter' and variable = 'bmi'")
    assert dict(zip(classes.outcome_class, classes.n, strict=True)) == {
        **wanted["classes"],
        "all": wanted["n"],
    }


def test_nhds(real, expected):
    real.check_fit("nhds", expected["nhds"])


def test_nhds_separates_and_gets_firths_fit(real, expected):
    """No man with a coded family history has carcinoma in situ or a past cancer."""
    wanted = expected["nhds"]["firth_in_situ_or_past_with_family_history"]
    found = real.sql("from results.coefficients where study = 'nhds_separated'")
    assert set(found.method) == {"firth"}
    assert list(found.coefficient) == close(list(wanted.values()))


def test_nhis_design(real, expected):
    wanted = expected["nhis"]
    found = real.sql("from results.coefficients where study = 'nhis' and method = 'design_based'")
    assert list(found.coefficient) == close(list(wanted["coefficients"].values()))
    assert list(found.standard_error) == close(list(wanted["design_standard_errors"].values()))
    size = real.sql("select n, events from results.studies where study = 'nhis'")
    assert size.iloc[0].tolist() == [wanted["n"], wanted["events"]]


def test_caret(real, expected):
    wanted, study = expected["caret"], "prostate_psa_velocity"
    windows = real.sql("from marts.marker_windows")
    last = windows[windows.is_last]
    assert real.sql("select count(*) as n from marts.marker_tests").n.item() == wanted["draws"]
    assert (len(windows), len(last), last.cancer.sum()) == (
        wanted["pairs"],
        wanted["men"],
        wanted["cases"],
    )
    assert (windows.interval_months == 0).sum() == wanted["same_time_pairs"]
    assert np.median(last.velocity_per_year) == close(wanted["median_velocity"])
    for model, name in (
        ("last_pair_velocity", "velocity_auc"),
        ("last_pair_value", "last_value_auc"),
    ):
        assert real.metrics(study, model, "apparent").value.auc == close(wanted[name])
    scores = real.sql(f"from scores.current where study = '{study}'")
    assert scores.probability.isna().all()  # case-control, with no prevalence stated


def test_the_shipped_studies_do_what_the_files_allow(real):
    studies = real.sql("from results.studies").set_index("study")
    trained = [
        "prostate_biopsy",
        "prostate_significant",
        "colorectal",
        "inpatient_prostate",
        "survey_activity",
    ]
    assert set(studies.status[trained]) == {"trained"}
    assert set(studies.status[["ovarian_ca125", "registry_high_grade"]]) == {"no_data"}
    notes = " ".join(real.sql("from results.notes where study = 'prostate_biopsy'").message)
    assert "leaves out dre_abnormal" in notes
    assert "wang_2011 was not validated" in notes
    biased = real.sql("from results.notes where kind = 'outcome_dependent_exclusion'")
    assert [17, 16] in biased[["n", "events"]].to_numpy().tolist()  # PI-CAI's men with no PSA
    assert "sampled by outcome" in studies.reason.prostate_five_years
    scores = real.sql("from scores.current where study = 'prostate_significant'")
    assert scores.probability[scores.outcome.isna()].count() > 400
    assert (scores.probability.isna() == scores.reason_not_scored.notna()).all()
    assert not scores.flagged.any()


def test_the_page_on_public_data(public_data, tmp_path):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    for name in ("picai_marksheet.csv", "nhds2010.csv.gz"):
        (tmp_path / name).symlink_to(public_data / name)
    printed = follow_page("docs/public-data.md", tmp_path)
    assert "prostate_significant," in printed
