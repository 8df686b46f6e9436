"""dbt as the analyst runs it. This is also where the dbt unit tests run."""

import json
import shutil

import pytest

from oncomart import assets, database


def test_dbt_build_passes_in_a_checkout_without_data(tmp_path, plain_dbt):
    ignored = shutil.ignore_patterns("target", "logs", "*.duckdb*")
    project = shutil.copytree(assets.DBT_PROJECT, tmp_path / "dbt_project", ignore=ignored)
    assert "unit tests" in plain_dbt(project, "build")


@pytest.mark.slow
def test_dbt_build_passes_twice_in_a_workspace_and_never_blocks_a_refresh(warehouse, plain_dbt):
    # A unit test must name its seed's package, or the analyst's copy makes the name ambiguous.
    shutil.copytree(
        assets.DBT_PROJECT / "seeds",
        warehouse.project / "seeds",
        ignore=shutil.ignore_patterns("*.yml"),
        dirs_exist_ok=True,
    )
    plain_dbt(warehouse.project, "build", strict=False)  # dbt warns of each replaced seed
    warehouse.load("prostate_biopsies", [{"record_id": "2"}])
    folders = ["--project-dir", warehouse.project, "--profiles-dir", warehouse.project]
    plain_dbt(
        warehouse.project, "build", "--exclude-resource-type=unit_test", *folders, strict=False
    )
    warehouse.load("prostate_biopsies", [{"record_id": "3"}])

    with database.connect(file=warehouse.project / "warehouse.duckdb") as held:
        assert held.execute("select count(*) from marts.biopsies").fetchall() == [(2,)]
        warehouse.build()
    assert warehouse.query("select count(*) from marts.biopsies") == [(3,)]


@pytest.mark.slow
def test_the_docs_trace_the_dashboard_back_to_the_sources(warehouse):
    warehouse.dbt("docs", "generate")
    parents = json.loads((warehouse.project / "target" / "manifest.json").read_text())["parent_map"]

    def upstream(node):
        return {node}.union(*map(upstream, parents[node]))

    assert {"source.oncomart.raw.polyps", "source.oncomart.scores.current"} <= upstream(
        "exposure.oncomart.dashboard"
    )
