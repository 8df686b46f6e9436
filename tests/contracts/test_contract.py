from pathlib import Path

import polars as pl
import pytest

from oncomart.contracts.contract import load_contract, load_contracts
from oncomart.contracts.descriptions import as_markdown, as_odcs
from oncomart.contracts.schema import column_schema, reasons
from oncomart.errors import InputError
from oncomart.intake.mapping.headers import match_headers
from oncomart.workspace import Workspace

SOURCE = """sources:
  - name: raw
    tables:
      - name: scans
        columns:
          - {name: record_id, data_type: varchar, config: {meta: {required: true}}}
          - COLUMN
"""


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        ("{name: size, data_type: float}", "line 7: .*data_type"),
        ("{name: size, data_type: double, config: {meta: {maximum: 3}}}", "no such setting"),
        ("{name: size, data_type: varchar, config: {meta: {max: 3}}}", "are for numbers"),
        ("{name: Size mm, data_type: double}", "lower case"),
        ("{name: code, data_type: varchar, config: {meta: {pattern: '('}}}", "regular expression"),
        ("{name: q, data_type: varchar, config: {meta: {qualifier_of: size}}}", "not a column"),
        ("{name: record_id, data_type: varchar}", "must be `required: true`"),
        ("size", "must be a list"),
    ],
)
def test_a_mistake_in_a_contract_is_named(tmp_path, column, cause):
    (tmp_path / "oncomart.yml").write_text("format_version: 1")
    (tmp_path / "dbt_project" / "models").mkdir(parents=True)
    (tmp_path / "dbt_project" / "models" / "scans.yml").write_text(SOURCE.replace("COLUMN", column))
    with pytest.raises(InputError, match=cause):
        load_contracts(Workspace.open(tmp_path))


@pytest.mark.parametrize("contract", load_contracts().values(), ids=load_contracts())
def test_each_name_and_alias_means_one_column(contract):
    for name, column in contract.columns.items():
        for header in (name, *column.aliases):
            assert match_headers([header], contract) == {name: header}


def test_pandera_gives_a_reason_for_each_value_and_quotes_none():
    schema = column_schema(load_contract("marker_results").columns["value"])
    assert reasons(schema, pl.Series([0.0, None, -7.0, 1e6, 2e6])).to_list() == [
        None,
        "empty, but required",
        "below the minimum of 0 U/ml or ng/ml",
        None,
        "above the maximum of 1000000 U/ml or ng/ml",
    ]


def test_the_open_standard_carries_keys_ranges_and_values():
    properties = {p["name"]: p for p in as_odcs(load_contract("polyps"))["schema"][0]["properties"]}
    assert properties["polyp_number"]["primaryKeyPosition"] == 2
    assert properties["size_mm"]["logicalType"] == "number"
    assert properties["size_mm"]["logicalTypeOptions"] == {"minimum": 0, "maximum": 300}
    assert "tubular" in properties["histology"]["quality"][0]["arguments"]["validValues"]


def test_the_manual_shows_the_contracts_as_they_are():
    page = (Path(__file__).parents[2] / "docs" / "contracts.md").read_text(encoding="utf-8")
    tables = "\n".join(map(as_markdown, load_contracts().values()))
    assert page.endswith(tables), "Replace the page's last part with `oncomart contracts`."
