import csv
import random

import pytest
from polars.testing import assert_frame_equal

from oncomart import synth
from oncomart.errors import InputError

HEADER = "KEY_NIS,YEAR,AGE,FEMALE,RACE,DISCWT,HOSP_NIS,NIS_STRATUM"
REST = "70,0,1,5.0000123,10001,1011"


def test_missing_codes_are_empty_and_codes_keep_their_zeros(file, load):
    batch, rows = load(
        "discharges",
        file(
            "core.csv",
            f"{HEADER.lower()},dx1,dx2",
            "1,2013,-99,-9,-8,-99.9999999,10001,1011,01882,invl",
            "2,2013,.A,C,.,NA,10001,-999,incn,V1046",
            "3,2013,90,1,5,4.9,10001,1011,185,",
        ),
    )
    assert rows.select("record_id", "age_years", "sex", "race", "weight", "dx1", "dx2").rows() == [
        ("2013-1", None, None, None, None, "01882", None),
        ("2013-2", None, None, None, None, None, "V1046"),
        ("2013-3", 90, "female", "native_american", 4.9, "185", None),
    ]
    assert (batch.format, batch.cells_blanked) == ("nis", 0)


def test_an_undefined_code_or_a_rounded_key_quarantines_its_row(file, load):
    lines = [f"1,2013,{REST},185", "2,2013,70,7,1,5,10001,1011,185", f"4.2E+13,2013,{REST},185"]
    batch, rows = load("discharges", file("core.csv", f"{HEADER},DX1", *lines))
    assert rows["record_id"].to_list() == ["2013-1"]
    assert {(r.first_line, r.column_name) for r in batch.reasons} == {(3, "sex"), (4, "record_id")}


@pytest.mark.parametrize(
    ("columns", "lines"),
    [
        ("DX1,I10_DX1", [f"1,2015,{REST},185,", f"2,2015,{REST},,C61", f"3,2016,{REST},,C61"]),
        ("DX1,DQTR", [f"1,2015,{REST},185,3", f"2,2015,{REST},C61,4", f"3,2016,{REST},C61,1"]),
    ],
)
def test_the_code_system_of_pooled_years(file, load, columns, lines):
    _, rows = load("discharges", file("pooled.csv", f"{HEADER},{columns}", *lines))
    expected = [("icd9cm", "185"), ("icd10cm", "C61"), ("icd10cm", "C61")]
    assert rows.select("code_system", "dx1").rows() == expected


def test_a_mapping_filters_and_replaces_only_what_it_names(file, load):
    data = file("core.csv", "AGE,FEMALE,DISCWT,TRENDWT,DX1", "70,0,5,6,185", "60,1,5,6,185")
    mapping = file(
        "m.yml", "where: FEMALE = '0'", "columns: {weight: TRENDWT, year: {constant: 2009}}"
    )
    batch, rows = load("discharges", data, mapping=mapping)
    assert (batch.format, batch.rows_filtered) == ("nis", 1)
    assert rows.select("year", "sex", "weight").rows() == [(2009, "male", 6)]
    assert rows["record_id"][0] == f"{batch.sha256[:12]}-2"


@pytest.fixture
def core_2015(tmp_path):
    out = tmp_path / "NIS_2015_Core.ASC"
    synth.write("discharges", rows=400, seed=1, out=out, format="nis", year=2015)
    return out


def test_quarter_files_join_in_any_order_and_a_lost_row_is_quarantined(
    core_2015, load, monkeypatch
):
    _, in_order = load("discharges", core_2015)
    monkeypatch.setattr("oncomart.intake.read.fixed.cutting.BLOCK_CHARACTERS", 3000)
    monkeypatch.setattr("oncomart.intake.read.fixed.cutting.CHUNK_ROWS", 40)
    assert_frame_equal(load("discharges", core_2015)[1], in_order)
    quarter = core_2015.with_name("NIS_2015Q1Q3_DX_PR_GRPS.ASC")
    lost, *lines = quarter.read_text().splitlines(keepends=True)
    random.Random(1).shuffle(lines)
    quarter.write_text("".join(lines))
    batch, shuffled = load("discharges", core_2015)
    assert batch.rows_quarantined == 1
    assert_frame_equal(
        shuffled, in_order.filter(~in_order["record_id"].str.ends_with(lost.split()[0]))
    )


def test_2015_without_a_quarter_file_is_refused_not_read_as_healthy(core_2015, load):
    core_2015.with_name("NIS_2015Q4_DX_PR_GRPS.ASC").unlink()
    with pytest.raises(InputError, match=r"no diagnoses.*NIS_2015Q4_DX_PR_GRPS"):
        load("discharges", core_2015)


def test_a_quarter_file_named_outright_adds_diagnoses_under_the_same_keys(core_2015, load):
    _, joined = load("discharges", core_2015)
    _, quarter = load("discharges", core_2015.with_name("NIS_2015Q4_DX_PR_GRPS.ASC"))
    assert_frame_equal(quarter, joined.filter(code_system="icd10cm").select(quarter.columns))


def test_the_layout_of_another_year_is_refused(tmp_path, load):
    for year in (2010, 2011):
        out = tmp_path / f"NIS_{year}_Core.ASC"
        synth.write("discharges", rows=20, seed=1, out=out, format="nis", year=year)
    with pytest.raises(InputError, match="the layout is for 2010, but YEAR"):
        load("discharges", out, layout=tmp_path / "SASload_NIS_2010_Core.SAS")


@pytest.fixture
def published(public_data, file):
    """A published layout as a plain table, and a discharge written at its positions."""

    def write(name):
        with (public_data.parent / "reference" / "nis_layouts.csv").open() as table:
            fields = [row for row in csv.DictReader(table) if row["file"] == name]
        values = {"AGE": "71", "FEMALE": "0", "RACE": "2", "YEAR": name[4:8], "DISCWT": "4.9876543"}
        values |= {"KEY": "77", "KEY_NIS": "77", "DX2": "185", "I10_DX2": "C61"}
        line = ""
        for field in fields:
            width = int(field["end"]) - int(field["start"]) + 1
            if field["type"] == "Num":
                line += values.get(
                    field["name"], ("-" + "9" * width)[:width] if width > 1 else "0"
                ).rjust(width)
            else:
                line += values.get(field["name"], "").ljust(width)
        rows = (",".join(list(field.values())[1:]) for field in fields)
        return file(f"{name}.ASC", line), file(
            f"{name}.layout", "name,start,end,type,decimals", *rows
        )

    return write


@pytest.mark.parametrize("year", [2007, 2008, 2009, 2010, 2011, 2012, 2013, 2014, 2016])
def test_a_discharge_at_each_years_published_positions(published, load, year):
    _, rows = load("discharges", published(f"NIS_{year}_Core")[0])
    assert rows.select("record_id", "age_years", "sex", "race", "weight", "dx2").rows() == [
        (f"{year}-77", 71, "male", "black", 4.9876543, "185" if year < 2015 else "C61")
    ]


@pytest.mark.parametrize(
    ("data", "layout"), [(2010, 2011), (2011, 2010), (2008, 2007), (2012, 2014)]
)
def test_published_layouts_are_told_apart_without_their_titles(published, load, data, layout):
    data, layout = published(f"NIS_{data}_Core")[0], published(f"NIS_{layout}_Core")[1]
    with pytest.raises(InputError, match=r"does not fit the layout .*\(positions"):
        load("discharges", data, layout=layout)
