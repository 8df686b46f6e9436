"""The marts on real files, against what R computes from them."""

import pytest

from oncomart import assets

pytestmark = pytest.mark.slow
EXAMPLES = assets.DBT_PROJECT.parent / "examples"


@pytest.fixture(scope="module")
def built(public_data, warehouse_at, tmp_path_factory):
    from oncomart.intake.ingest import ingest

    warehouse = warehouse_at(tmp_path_factory.mktemp("public") / "workspace")
    for source, file, mapping in [
        ("discharges", "nhds2010.csv.gz", "nhds.yml"),
        ("marker_subjects", "caret_psa.csv", "caret_subjects.yml"),
        ("marker_results", "caret_psa.csv", "caret_results.yml"),
    ]:
        ingest(warehouse.workspace, source, public_data / file, mapping=EXAMPLES / mapping)
    warehouse.build()
    return warehouse


def test_nhds_flags(built, expected):
    flagged = expected["nhds"]["flagged"]
    [(men, *counts)] = built.query(
        f"select count(*), {', '.join(f'count_if({concept})' for concept in flagged)} "
        "from marts.discharge_risk_factors where sex = 'male' and age_years >= 35"
    )
    assert (men, counts) == (expected["nhds"]["n"], list(flagged.values()))


def test_caret_windows(built, expected):
    [found] = built.query(
        """
        with last as (from marts.marker_windows where is_last)
        select
            (select count(*) from marts.marker_tests),
            (select count(*) from marts.marker_windows),
            (select count(*) from last),
            (select count_if(cancer_ever) from last),
            (select median(velocity_per_year) from last),
            avg(sign(a.velocity_per_year - b.velocity_per_year) + 1) / 2,
            avg(sign(a.value - b.value) + 1) / 2
        from last as a, last as b
        where a.cancer_ever and not b.cancer_ever
        """
    )
    names = ["draws", "pairs", "men", "cases", "median_velocity", "velocity_auc", "last_value_auc"]
    assert found == pytest.approx([expected["caret"][name] for name in names], abs=1e-8)
