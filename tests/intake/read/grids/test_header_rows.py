import pytest
import xlsxwriter

from oncomart.errors import InputError

pytestmark = pytest.mark.usefixtures("no_batch_checks")

BODY = "R1,60,0.9,6.5,yes\nR2,61,1.1,high,no\nR3,62,1.2,7,no\nR4,63,1.2,7,no\n"
HEADERS = {
    "parts below": "record_id,age,PSA,,cancer\n,,free,total,\n",
    "the name repeated": "record_id,age,PSA,PSA,cancer\n,years,Free,Total,yes/no\n",
    "the group above": ",,PSA,,\nrecord_id,age,free,total,cancer\n",
    "the parts above": "Biopsies\n,,Free,Total,\nrecord_id,age,PSA,PSA,cancer\n",
    "both rows full": "record_id,age,PSA,PSA,cancer\nrecord_id,age,free,total,cancer\n",
    "groups that say nothing": ",Patient,Laboratory,,\nrecord_id,age,Free PSA,Total PSA,cancer\n",
    "units below": "record_id,age,fpsa,psa,cancer\n-,(years),ng/mL,ng/mL,0/1\n",
    "no units below": "record_id,age,fpsa,psa,cancer\n,-,-,-,\n",
    "a unit in the group": ",,PSA (ng/mL),,\nrecord_id,age,free,total,cancer\n",
    "units above": ",years,ng/mL,ng/mL,\nrecord_id,age,fpsa,psa,cancer\n",
    "units among remarks": "record_id,age,fpsa,psa,cancer\n\nEinheit,a,ng/mL,ng/mL,ICD 10\n",
    "labels below": "record_id,age,fpsa,psa,cancer\nRecord ID,Age then,Free PSA,Total PSA,Found\n",
    "parts and units": "record_id,age,PSA,,cancer\n,,free,total,\nunits,yrs,µg/L,µg/L,\n",
}


@pytest.mark.parametrize("name", HEADERS)
def test_a_header_of_several_rows_gives_the_right_column(desk, name):
    batch = desk.load(HEADERS[name] + BODY)
    assert [*desk.records(batch)[0].values()] == ["R1", 60, 6.5, None, True]
    assert desk.faults(batch) == [(HEADERS[name].count("\n") + 2, "psa_ng_ml", "not a number")]


@pytest.mark.parametrize(
    "header",
    [
        "record_id,age,psa,x\n,months,pg/mL,",
        "record_id,age,psa,x\nRecord ID,Age in months,Serum PSA (pg/mL),Other",
        "record_id,age,PSA,\n,,total,free\n,months,pg/mL,pg/mL",
    ],
)
def test_a_row_of_units_is_heeded(desk, header):
    batch = desk.load(f"{header}\n1,720,900,1\n")
    assert [*desk.records(batch)[0].values()] == ["1", 60, 0.9, None]


@pytest.mark.parametrize("below", ["free", "nmol/L"])
def test_another_quantity_under_the_name_is_refused(desk, below):
    with pytest.raises(InputError, match=rf"`PSA \({below}\)` may be psa_ng_ml"):
        desk.load(f"record_id,PSA\n,{below}\n1,0.9\n")


def test_another_quantity_in_a_row_of_labels_is_refused(desk):
    with pytest.raises(InputError, match=r"`psa \(Free\)` may be psa_ng_ml"):
        desk.load("record_id,age,psa\nRecord ID,Age at biopsy,Free PSA\n1,60,0.9\n")


@pytest.mark.parametrize("first", ["A,old,high,", "A,,PSA to follow,Site A"])
def test_a_first_record_with_words_is_no_header(desk, first):
    batch = desk.load(f"record_id,age,psa,site\n{first}\nB,60,4,\nC,61,5,\n")
    assert (batch.rows_loaded, batch.rows_quarantined) == (2, 1)


def test_merged_header_cells_in_a_workbook(desk):
    with xlsxwriter.Workbook(desk.folder / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range("A1:A2", "record_id")
        sheet.merge_range("B1:C1", "PSA")
        sheet.write_row("B2", ["free", "total"])
        sheet.write_row("A3", [1, 0.9, 6.5])
    assert desk.column(desk.load(desk.folder / "a.xlsx"), "psa_ng_ml") == [6.5]


@pytest.mark.parametrize("parts", ["2019,2020", "visit 1,visit 2"])
def test_parts_of_which_none_is_known_are_refused(desk, parts):
    with pytest.raises(InputError, match=r"`PSA .*` or `PSA .*` may be psa_ng_ml"):
        desk.load(f"record_id,PSA,,age\n,{parts},\n1,4,5,60\n")
