import re
import stat

import pytest
import yaml

from oncomart import assets
from oncomart.contracts.contract import load_contracts
from oncomart.warehouse.project import (
    VENDORED,
    create_project,
    project_digest,
    vendor_shipped_package,
)

MART_SOURCES = {
    "biopsies": ["prostate_biopsies"],
    "colonoscopy_findings": ["colonoscopies"],
    "discharge_risk_factors": ["discharges"],
    "marker_tests": ["marker_results", "marker_subjects"],
    "registry_tumours": ["registry_cases"],
    "survey_respondents": ["survey_adults"],
}


def test_an_upgrade_replaces_the_package_and_keeps_the_analysts_files(tmp_path):
    project = tmp_path / "dbt_project"
    create_project(project)
    (project / "models" / "mine.sql").write_text("select 1")
    fresh = project_digest(project)
    (project / VENDORED / "models" / "retired.sql").write_text("select 1")
    (project / VENDORED / "seeds" / "bands.csv").write_text("older")
    assert project_digest(project) != fresh

    vendor_shipped_package(project)

    assert project_digest(project) == fresh
    assert stat.S_IMODE(project.stat().st_mode) == 0o700


def test_what_dbt_writes_does_not_count_as_a_change(tmp_path):
    create_project(tmp_path)
    fresh = project_digest(tmp_path)
    for name in ("target/manifest.json", "logs/dbt.log", "warehouse.duckdb.wal", ".user.yml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("new")
    assert project_digest(tmp_path) == fresh


def test_no_project_sends_usage_data(tmp_path):
    create_project(tmp_path)
    for folder in (tmp_path, assets.DBT_PROJECT):
        flags = yaml.safe_load((folder / "dbt_project.yml").read_text())["flags"]
        assert flags["send_anonymous_usage_stats"] is False


@pytest.mark.parametrize("mart", MART_SOURCES)
def test_a_mart_keeps_its_sources_columns(mart, first_build):
    columns = dict(first_build.tables[f"marts.{mart}"].columns)
    assert {"source_batch_id", "source_line"} <= columns.keys()
    for source in MART_SOURCES[mart]:
        for column in load_contracts()[source].columns.values():
            if not re.fullmatch(r"dx\d+", column.name):
                assert columns[column.name] == column.data_type.upper()


def test_every_concept_of_the_seed_has_a_flag(first_build):
    concepts = {row[0] for row in first_build.query("select concept from marts.code_sets")}
    columns = first_build.tables["marts.discharge_risk_factors"].columns
    assert concepts == {name for name, kind in columns if kind == "BOOLEAN"}


@pytest.mark.parametrize("mart", ["discharge_risk_factors", "linked_biopsies"])
def test_a_mart_with_no_enforced_contract_has_its_documented_columns(mart, first_build):
    documented = yaml.safe_load(
        (assets.DBT_PROJECT / "models" / "marts" / f"{mart}.yml").read_text()
    )
    columns = [
        (c["name"], c["data_type"].replace("string", "varchar").upper())
        for c in documented["models"][0]["columns"]
    ]
    assert list(first_build.tables[f"marts.{mart}"].columns) == columns


def test_the_release_holds_the_sql_that_leads_to_a_mart(first_build):
    rows = first_build.query("select name, parents, sql, columns from marts._models")
    models = {name: rest for name, *rest in rows}
    assert models["biopsies"][0] == ["bands", "int_biopsy_results", "psa_limits"]
    assert "psa_density" in models["biopsies"][1]
    assert models["stg_prostate_biopsies"][1] is None
    assert {"name": "psa_ng_ml", "type": "DOUBLE"} in models["stg_prostate_biopsies"][2]
    assert {parent for parents, *_ in models.values() for parent in parents} <= models.keys()
