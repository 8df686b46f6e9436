import pandas as pd
import pyreadstat
import pytest

from oncomart.errors import InputError

pytestmark = pytest.mark.usefixtures("no_batch_checks")


def results(desk, header, rows, mapping=None):
    lines = "".join(f"P{n},1,{row}\n" for n, row in enumerate(rows))
    batch = desk.load(f"patient_id,day,{header}\n{lines}", "marker_results", mapping)
    loaded = {row["patient_id"]: row["value"] for row in desk.rows(batch)}
    return [loaded.get(f"P{n}") for n in range(len(rows))]


@pytest.mark.parametrize("header", ["REFERENCE_UNIT", "unit_source_value", "units", "OBX6"])
def test_a_column_of_units_is_known_by_its_cells(desk, header):
    cases = {
        "psa,900,4,pg/mL": 0.9,
        "psa,<100 L,4,PG/ML": 0.1,
        'psa,"4,5",4,µg/L': 4.5,
        "psa,4,4,": 4,
        "psa,4,4,U/mL": None,
        "psa,4,4,nmol/L": None,
        "psa,4,4,%": None,
        "ca125,35000,35,U/L": 35,
        "ca125,35,35,[arb'U]/mL": 35,
        "ca125,35,35,ng/mL": None,
        "ca125,35 ng/mL,35,": None,
    }
    assert results(desk, f"marker,value,range_high,{header}", cases) == [*cases.values()]


def test_a_headers_unit_holds_for_its_marker_alone(desk):
    assert results(desk, "marker,Result (kU/L)", ["ca125,35", "psa,4"]) == [35, None]


@pytest.mark.parametrize(
    ("header", "row", "mapping"),
    [
        ("psa,age,Einheit", "25000,60,pg/ml", None),
        ("psa,x,creatinine,y", "25000,pg/ml,1.1,mg/dL", None),
        ("free_psa,free_psa_unit,psa", "900,pg/mL,25", None),
        ("psa,fpsa_value,fpsa_unit", "25,900,pg/mL", None),
        ("psa,REFERENCE_HIGH,REFERENCE_UNIT", "25000,4000,pg/mL", None),
        ("psa,unit", "25,ICU", None),
        ("psa,weight,units", "25,80,kg", None),
        ("psa,flag,sex_code,reader", "25,L,M,MM", None),
        ("PSA (pg/mL)", "25000", None),
        ("psa_ng_dl", "2500", None),
        ("psa_pgml", "25000", None),
        ("v,u", "25000x,pg/mL", "columns: {psa_ng_ml: {sql: \"rtrim(v, 'x')\"}}"),
        ("psa,psa_pg_ml", "25,1", None),
        ("level", "25000", "columns: {psa_ng_ml: {from: level, unit: pg/mL}}"),
        ("psa,u", "25000,pg/mL", "where: u = 'pg/mL'"),
        ("psa,u", "25000,pg/mL", "columns: {psa_ng_ml: {sql: 'cast(psa as double) / 1000'}}"),
    ],
)
def test_a_unit_goes_with_its_own_column(desk, header, row, mapping):
    batch = desk.load(f"record_id,{header}\n1,{row}\n", mapping=mapping)
    assert desk.column(batch, "psa_ng_ml") == [25]


def test_units_that_may_be_another_measurements_are_asked_about(desk):
    path = desk.save("record_id,psa,creatinine,units\n1,1,1.1,mg/dL\n")
    with pytest.raises(InputError, match="`units` holds units") as refusal:
        desk.load(path)
    lines = str(refusal.value).split("`")[5::2]
    assert [desk.column(desk.load(path, mapping=line), "psa_ng_ml") for line in lines] == [
        [1e4],
        [1],
    ]


def test_units_that_begin_far_down_and_blanks_among_other_units(desk):
    rows = "".join(f"{n},,\n" for n in range(1500)) + "A,900,pg/mL\nB,900,\n"
    batch = desk.load("record_id,psa,x\n" + rows)
    assert (desk.column(batch, "psa_ng_ml")[-1], batch.rows_quarantined) == (0.9, 1)


def test_labelled_units_and_other_kinds_of_measure(desk):
    frame = pd.DataFrame({"record_id": [1], "psa": [900], "u": [2], "prostate_length_mm": [42]})
    frame["Age_months"] = 720
    pyreadstat.write_sav(frame, desk.folder / "a.sav", variable_value_labels={"u": {2: "pg/mL"}})
    (row,) = desk.records(desk.load(desk.folder / "a.sav"))
    assert (row["psa_ng_ml"], row["prostate_length_cm"], row["age_years"]) == (0.9, 4.2, 60)


def test_hispanic_origin_in_a_column_of_its_own_outranks_race(desk):
    rows = "1,White,Hispanic or Latino\n2,White,Not Hispanic or Latino\n3,Black,Unknown\n"
    batch = desk.load("record_id,race,Ethnicity\n" + rows)
    assert desk.column(batch, "race") == ["hispanic", "white", "black"]


def test_a_column_of_signs_beside_a_value_is_its_bound(desk):
    batch = desk.load("record_id,operator,psa,crp,crp_sign\n1,<=,0.1,5,>\n2,=,4,5,>\n3,,5,5,>\n")
    assert desk.column(batch, "psa_qualifier") == ["<=", None, None]


def test_a_unit_that_nobody_knows_is_not_taken_for_the_contracts(desk):
    assert desk.load("record_id,psa,units\n1,4,titre steps\n").rows_quarantined == 1


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("result,flag,REFERENCE_UNIT", "900,H,pg/mL"),
        ("OBX6,value,technician", "pg/mL,900,MM"),
        ("value,unit_source_value,specimen", "900,pg/mL,mL"),
        ("Result (pg/mL)", "900"),
        ("value", "\n".join(["pg/mL", "P1,2020-01-01,2857-1,900"])),
    ],
)
def test_a_result_that_is_stored_unconverted_keeps_its_unit(desk, header, row):
    start = ",,," if "\n" in row else "P1,2020-01-01,2857-1,"
    (result,) = desk.records(desk.load(f"mrn,date,loinc,{header}\n{start}{row}\n", "lab_results"))
    assert (result["value"], result["unit"]) == (900, "pg/mL")


def test_two_columns_that_could_be_the_results_unit_are_asked_about(desk):
    path = desk.save("mrn,date,loinc,value,a,b\nP1,2020-01-01,2857-1,9,pg/mL,ng/mL\n")
    for mapping in (None, "columns: {value: {unit_from: a}}"):
        with pytest.raises(InputError, match=r'`columns: {unit: "a"}`'):
            desk.load(path, "lab_results", mapping)
    assert desk.column(desk.load(path, "lab_results", "columns: {unit: a}"), "unit") == ["pg/mL"]


@pytest.mark.parametrize(("cell", "length"), [("mm", 0.6), ("MM", 6), ("in", 6)])
def test_a_lengths_unit_is_known_by_its_cells_unless_it_may_be_a_word(desk, cell, length):
    batch = desk.load(f"record_id,prostate_length_cm,site,x\n1,6,North,{cell}\n")
    assert desk.column(batch, "prostate_length_cm") == [length]


@pytest.mark.parametrize("has_column", [False, True])
def test_a_unit_in_a_results_own_cell_is_kept_beside_it(desk, has_column):
    expected = {
        "4.1 ng/mL": (4.1, None, "ng/mL"),
        "<0.1NG/ML": (0.1, "<", "NG/ML"),
        "900 pg/mL H": (900, None, "pg/mL"),
        "35 (U/mL)": (35, None, "U/mL"),
        "2 k[IU]/L": (2, None, "k[IU]/L"),
        "18 %": (18, None, "%"),
        "120 mmHg": (120, None, "mmHg"),
        "88 mL/min/1.73m2": (88, None, "mL/min/1.73m2"),
        "5": (5, None, None),
        "4.1 haemolysed": (None, None, None),
        "1:40": (None, None, None),
    }
    header = "mrn,date,loinc,result" + ",unit" * has_column
    rows = (f"P{n},2020-01-01,2857-1,{cell}{',' * has_column}" for n, cell in enumerate(expected))
    loaded = desk.records(desk.load("\n".join([header, *rows]), "lab_results"))
    assert [(r["value"], r["qualifier"], r["unit"]) for r in loaded] == [*expected.values()]


def test_a_result_whose_two_units_disagree_is_blanked(desk):
    rows = "P1,2020-01-01,2857-1,4 ng/mL,ug/L\nP2,2020-01-01,2857-1,4 ng/mL,pg/mL\n"
    batch = desk.load(f"mrn,date,loinc,result,unit\n{rows}", "lab_results")
    assert desk.column(batch, "value") == [4, None]
    assert desk.faults(batch) == [(3, "value", "in a unit that is not its row's")]


def test_results_with_no_unit_anywhere_do_not_empty_the_known_units(desk):
    batch = desk.load("mrn,date,loinc,result\nP1,2020-01-01,2857-1,4 H\n", "lab_results")
    assert "unit" not in batch.columns
