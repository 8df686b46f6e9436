"""What an analyst's macros, profile and outside tables do to a refresh."""

from dataclasses import replace

import pytest
import yaml

from oncomart import database
from oncomart.errors import InputError
from oncomart.warehouse.build import build
from oncomart.warehouse.invocation import Dbt
from oncomart.warehouse.lineage import records_only
from oncomart.warehouse.project import create_project, profile_for

WITHOUT_FIRST = """
{% macro default__current_records(name, given) %}
    select * from ({{ oncomart.default__current_records(name, given) }}) where source_line <> 2
{% endmacro %}
"""
ASKING = """
{% macro outer_macro() %}{{ inner_macro() }}{% endmacro %}
{% macro inner_macro() %}
    {{ run_query('select count(*) from ehr.visits')[0][0] if execute }}
{% endmacro %}
"""
COUNT = "select count(*) from marts.discharge_risk_factors"


def edit_profile(project, output, **settings):
    profiles = yaml.safe_load((project / "profiles.yml").read_text())
    profiles["oncomart"]["outputs"][output] |= settings
    (project / "profiles.yml").write_text(yaml.safe_dump(profiles))


def test_a_refresh_takes_the_default_targets_settings_but_not_its_file(tmp_path):
    create_project(tmp_path)
    edit_profile(tmp_path, "local", threads=8, database="w", settings={"TimeZone": "UTC", "a": 1})
    edit_profile(tmp_path, "refresh", settings={"a": 2})
    profile = profile_for(tmp_path, "refresh")
    assert profile["settings"] == {"TimeZone": "UTC", "a": 2}
    assert (profile["path"], profile["threads"], profile.get("database")) == (":memory:", 1, None)
    assert "settings" not in profile_for(tmp_path, "spark")

    (tmp_path / "profiles.yml").write_text("other: {}")
    with pytest.raises(InputError, match="expected a profile oncomart"):
        profile_for(tmp_path, "refresh")


@pytest.mark.parametrize(
    ("sql", "macros", "thinned"),
    [
        ("{{ oncomart.current_records('polyps') }}", ["current_records"], True),
        ("from {{ source('raw', 'polyps') }}", [], False),
        (
            "{{ oncomart.current_records('polyps') }} union from raw.polyps",
            ["current_records"],
            False,
        ),
        (
            "{{ oncomart.current_records('polyps') }} {{ oncomart.x() }}",
            ["current_records", "x"],
            False,
        ),
    ],
)
def test_only_records_may_come_from_packs_that_leave_out_repeats(warehouse, sql, macros, thinned):
    nodes = Dbt(warehouse.workspace, None, "refresh").nodes
    own = replace(nodes["model.oncomart.stg_polyps"], shipped=False, own_files={"models/m.sql"})
    own.entry = {"raw_code": sql, "depends_on": {"macros": [f"macro.oncomart.{m}" for m in macros]}}
    names = records_only([*nodes.values(), own])
    assert "discharges" in names
    assert ("polyps" in names) is thinned


@pytest.mark.slow
def test_overriding_a_shipped_macro_rebuilds_the_marts_and_so_does_undoing_it(warehouse):
    warehouse.write("macros/mine.sql", WITHOUT_FIRST)
    warehouse.build()
    assert warehouse.query(COUNT) == [(1,)]
    (warehouse.project / "macros" / "mine.sql").unlink()
    warehouse.build()
    assert warehouse.query(COUNT) == [(2,)]


@pytest.mark.slow
def test_models_follow_an_attached_database_and_a_file(warehouse, tmp_path):
    def change(statement, cell):
        with database.connect(file=tmp_path / "ehr.duckdb") as ehr:
            ehr.execute(statement)
        (tmp_path / "notes.csv").write_text(f"n\n{cell}\n")

    change("create table visits as select 1 as n", 1)
    attach = [{"path": str(tmp_path / "ehr.duckdb"), "read_only": True}]
    edit_profile(warehouse.project, "local", attach=attach)
    warehouse.write("models/visits.sql", "{{ config(schema='staging') }} from ehr.visits")
    warehouse.write("models/counted.sql", "select count(*) as n from {{ ref('visits') }}")
    warehouse.write("models/notes.sql", f"from read_csv('{tmp_path / 'notes.csv'}')")
    warehouse.write("macros/asking.sql", ASKING)
    warehouse.write("models/asked.sql", "select {{ outer_macro() }} as n")
    warehouse.write("models/inside.sql", "with b as (from {{ ref('biopsies') }}) from b, range(2)")
    before = warehouse.build()
    assert warehouse.build() == before
    assert set(warehouse.state().seconds) >= {"counted", "notes"}
    assert "inside" not in warehouse.state().seconds

    change("insert into visits values (2)", 3)
    warehouse.build()
    assert warehouse.query("from marts.counted, marts.notes, marts.asked") == [(2, 3, 2)]


@pytest.mark.slow
def test_a_full_build_writes_every_table_again(warehouse):
    after = build(warehouse.workspace, full=True)
    for name in ("marts.biopsies", "marts.discharge_risk_factors", "marts.bands"):
        assert after[name].parts
        assert set(after[name].parts).isdisjoint(warehouse.tables[name].parts)


@pytest.mark.slow
def test_an_own_source_with_a_linked_tables_name_stays_the_analysts(warehouse):
    columns = [{"name": "record_id", "data_type": "varchar", "meta": {"required": True}}]
    tables = [{"name": name, "columns": columns} for name in ("lab_results", "encounters")]
    warehouse.write(
        "models/own.yml", yaml.safe_dump({"sources": [{"name": "raw", "tables": tables}]})
    )
    warehouse.write("models/my_labs.sql", "{{ oncomart.current_records('lab_results') }}")
    for source in ("lab_results", "encounters"):
        warehouse.load(source, [{"record_id": "1"}])
    warehouse.load("marker_results", [{"patient_id": "a", "marker": "psa", "day": 1, "value": 1}])
    warehouse.build()
    counts = (
        f"(select count(*) from marts.{name})"
        for name in ("my_labs", "marker_tests", "lab_results")
    )
    assert warehouse.query(f"select {', '.join(counts)}, ({COUNT})") == [(1, 1, 0, 2)]
