from datetime import date, datetime

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oncomart.contracts.contract import load_contract
from oncomart.errors import InputError
from oncomart.intake.parse.cell_reader import CellReader
from oncomart.intake.parse.values import read_values
from oncomart.intake.read import text_blocks
from oncomart.intake.read.vocabulary import Spelling

pytestmark = pytest.mark.usefixtures("no_batch_checks")

BAD = "quarantined"
MARCH_14 = date(2012, 3, 14)


def one_column(header, cells):
    return f"record_id\t{header}\n" + "".join(f"{i}\t{cell}\n" for i, cell in enumerate(cells))


def discharges(codes):
    rows = "".join(f"{i},2010,ICD-9,{code}\n" for i, code in enumerate(codes))
    return "record_id,year,code_system,dx1\n" + rows


SPELLINGS = {
    "psa_ng_ml": {
        **{"4.5": 4.5, " 4.50 ": 4.5, ".5": 0.5, "+4": 4, "4.5e1": 45, "1,234.5": 1234.5},
        **{"4.5 ng/mL": 4.5, "4.5 µg/L": 4.5, "4.5 U/mL": BAD, "1_0": BAD, "inf": BAD},
        **{"NaN": None, "N/A": None, ".": None, "-": None, "-1": BAD, "20001": BAD, "0x10": BAD},
        **{"4-10": BAD, "4 5": BAD, "#DIV/0!": BAD, "1e999": BAD, "４．５": 4.5, "10²": BAD},
    },
    "pirads": {"4": 4, "4.0": 4, "3.5": BAD, "6": BAD, "<3": BAD, "99999999999": BAD},
    "cancer": {
        **dict.fromkeys(["Yes", "Y", "1", "1.0", "TRUE", "positive", "+", "Malignant"], True),
        **dict.fromkeys(["No", "n", "0", "false", "NEG", "benign"], False),
        **{"unknown": None, "2": BAD, "None": BAD},
    },
    "trus_echogenicity": {"Hypo-echoic": "hypoechoic", "ISOECHOIC": "isoechoic", "dark": BAD},
    "patient_id": {"007": "007", '="007"': "007", "12.0": "12", "1.23457E+11": BAD, "P1\0": "P1"},
    "exam_date": {
        **dict.fromkeys(["2012-03-14", "2012/3/14", "20120314", "14.03.2012"], MARCH_14),
        **dict.fromkeys(["14-Mar-12", "14MAR2012", "March 14, 2012", "14th March 2012"], MARCH_14),
        **dict.fromkeys(["2012-03-14T23:30:00-05:00", "14/3/2012 1:05 PM"], MARCH_14),
        **dict.fromkeys(["2012-02-30", "9999-12-31", "1900-01-01", "40982", "2012-03"], BAD),
    },
}


@pytest.mark.parametrize("column", SPELLINGS)
def test_each_spelling_gives_its_value_or_is_quarantined(desk, column):
    batch = desk.load(one_column(column, SPELLINGS[column]))
    loaded = {int(row["record_id"]): row[column] for row in desk.rows(batch)}
    assert {cell: loaded.get(i, BAD) for i, cell in enumerate(SPELLINGS[column])} == SPELLINGS[
        column
    ]


def test_a_bound_keeps_its_qualifier(desk):
    batch = desk.load(one_column("psa", ["<0.1", "> 100", "≤0.2", "4"]))
    assert desk.column(batch, "psa_ng_ml") == [0.1, 100, 0.2, 4]
    assert desk.column(batch, "psa_qualifier") == ["<", ">", "<=", None]


def test_a_qualifier_may_have_its_own_column(desk):
    batch = desk.load("record_id,psa,psa_qualifier\n1,0.1,<\n2,>100,\n3,4,\n")
    assert desk.column(batch, "psa_qualifier") == ["<", ">", None]


def test_days_may_be_numbers_or_dates_and_a_sample_id_may_be_empty(desk):
    days = ["-3.5", "1970-01-11", "1970-01-11 12:00", "11 Jan 1970", "43383"]
    rows = "".join(f"P1,CA-125,{day},35,\n" for day in days)
    batch = desk.load("patient_id,marker,day,Result (kU/L),sample_id\n" + rows, "marker_results")
    assert desk.column(batch, "day") == [-3.5, 10, 10.5, 10]
    assert desk.column(batch, "day_is_date") == [False, True, True, True]
    assert "date_format: excel" in desk.faults(batch)[0][2]


def test_a_unit_column_is_heeded(desk):
    batch = desk.load("record_id,age,age_unit\n1,60,Years\n2,28,days\n3,61,\n")
    assert desk.column(batch, "age_years") == [60, 61]


def test_a_blanked_cell_is_recorded_and_its_row_loads(desk):
    batch = desk.load("record_id,cores,psa\n1,0,4\n2,0,high\n")
    assert desk.column(batch, "cores") == [None]
    assert (batch.cells_blanked, batch.rows_quarantined) == (1, 1)
    assert desk.faults(batch) == [
        (2, "cores", "below the minimum of 1"),
        (3, "psa_ng_ml", "not a number"),
    ]


def test_an_empty_column_is_kept_apart_from_an_absent_one(desk):
    assert desk.load("record_id,cancer\n1,\n").columns == ("record_id", "cancer")


def test_the_environment_cannot_switch_pandera_off(desk):
    from pandera.config import config_context

    with config_context(validation_enabled=False):
        assert desk.load("record_id,age\n1,600\n").rows_quarantined == 1


@pytest.mark.parametrize(
    ("column", "first", "last", "expected"),
    [
        ("exam_date", "03/04/2012", "05/16/2012", date(2012, 3, 4)),
        ("exam_date", "03/04/2012", "16/05/2012", date(2012, 4, 3)),
        ("exam_date", "3/4/12", "5/16/12", date(2012, 3, 4)),
        ("psa_ng_ml", "1,234", "4,5", 1.234),
        ("psa_ng_ml", "1,234", "4.5", 1234),
        ("psa_ng_ml", "1.234", "4,5", 1234),
        ("psa_ng_ml", "1.234", "4", 1.234),
        ("cancer", "-", "+", False),
        ("cancer", "-", "no", None),
    ],
)
def test_the_last_cell_of_a_column_settles_the_first(
    desk, monkeypatch, column, first, last, expected
):
    monkeypatch.setattr(text_blocks, "BLOCK_CHARACTERS", 60)
    batch = desk.load(one_column(column, [first] * 20 + [last]))
    assert desk.column(batch, column)[:20] == [expected] * 20


@pytest.mark.parametrize(
    ("column", "cells", "line", "expected"),
    [
        ("exam_date", ["03/04/2012", "05/06/2012"], 'date_format: "%d/%m/%Y"', date(2012, 4, 3)),
        (
            "exam_date",
            ["03/04/2012", "13/01/2012", "01/13/2012"],
            'date_format: "%m/%d/%Y"',
            date(2012, 3, 4),
        ),
        ("exam_date", ["19-07-02", "20-01-15"], 'date_format: "%d-%m-%y"', date(2002, 7, 19)),
        ("psa_ng_ml", ["1,234", "7"], 'decimal: ","', 1.234),
        ("cancer", ["-", "yes"], 'columns: {cancer: {values: {"-": "no"}}}', False),
    ],
)
def test_what_a_column_cannot_settle_is_refused_with_the_line_that_would(
    desk, column, cells, line, expected
):
    path = desk.save(one_column(column, cells))
    with pytest.raises(InputError, match=f"line 2, column {column}") as refusal:
        desk.load(path)
    assert f"`{line}`" in str(refusal.value)
    assert desk.column(desk.load(path, mapping=line), column)[0] == expected


def test_a_leading_zero_survives_thirty_thousand_rows_without_one(desk):
    batch = desk.load(discharges(["1530"] * 30_000 + ["01882", "185--"]), "discharges")
    assert desk.column(batch, "dx1")[-3:] == ["1530", "01882", "185"]


@pytest.mark.parametrize("codes", [["1882", "42"], ["18.82"], ["1882.0"], range(1000, 1600)])
def test_codes_stripped_of_zeros_are_refused(desk, codes):
    path = desk.save(discharges(codes))
    with pytest.raises(InputError, match="leading_zeros: kept"):
        desk.load(path, "discharges")
    assert desk.load(path, "discharges", "leading_zeros: kept").rows_loaded == len(codes)


@given(
    st.lists(
        st.datetimes(datetime(1960, 1, 1), datetime(2099, 1, 1)).map(
            lambda m: m.isoformat(" ", "seconds")
        )
        | st.from_regex(r"20[0-9]{2}-[01][0-9]-[0-3][0-9]", fullmatch=True)
        | st.from_regex(
            r"(14/3/2021|3/14/55|19591231|14 Mar 21)[T ][0-2]?[0-9]:[0-6]0(:30(\.5)?)?( ?[AP]M)?"
            r"(Z| EST|-05:00)?|20210314[0-2][0-9][0-6]000(-0500|\.25)?",
            fullmatch=True,
        )
        | st.from_regex(
            r"(19|20)[0-2]0-0[23]-[0-2]9\x1f(2020-0[23]-[0-2]9|14/3/21|NA)", fullmatch=True
        )
        | st.from_regex(r"-?[0-9]{1,6}(\.[0-9]{1,5})?", fullmatch=True),
        max_size=30,
    )
)
def test_the_fast_path_agrees_with_the_slow_one(texts):
    biopsies, results = load_contract("prostate_biopsies"), load_contract("marker_results")
    columns = [biopsies.columns[name] for name in ("exam_date", "psa_ng_ml", "cores", "site")]
    for column in (*columns, biopsies.columns["age_years"], results.columns["day"]):
        texts_read = [text for text in texts if "\x1f" not in text or column.name == "age_years"]
        reader = CellReader(column, Spelling(), surveyed=True, takes_dates=column.name == "day")
        fast = read_values(reader, pa.array(texts_read, pa.string()))["value"].to_pylist()
        assert fast == [reader.read(cell).value for cell in texts_read]


def test_the_order_of_a_birth_date_is_asked_only_if_the_age_depends_on_it(desk):
    mapping = "columns: {age_years: {years_between: [born, seen]}}"
    rows = "record_id,born,seen\n1,3/4/55,2021-10-01\n2,3/4/1955,2021-01-01\n"
    assert desk.column(desk.load(rows, mapping=mapping), "age_years") == [66, 65]
    with pytest.raises(InputError, match="line 4, column age_years"):
        desk.load(rows + "3,3/4/55,2021-03-20\n", mapping=mapping)
