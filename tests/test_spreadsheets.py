import csv
from datetime import date, datetime

import openpyxl
import pytest

from oncomart.errors import InputError
from oncomart.spreadsheets import write_table

ROW = [
    "=1+1",
    " @A1",
    "a\r=1",
    "-4.5",
    "007",
    "https://example.org",
    -4.5,
    True,
    None,
    date(2020, 1, 2),
]
HEADER = [f"=c{n}" for n in range(len(ROW))]


def test_csv_guards_formulas_and_nothing_else(tmp_path):
    write_table(tmp_path / "a.csv", HEADER, [ROW])
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        header, row = csv.reader(file)
    assert header[0] == "'=c0"
    assert row == ["'=1+1", "' @A1", "a\n=1", *ROW[3:6], "-4.5", "true", "", "2020-01-02"]


def test_excel_holds_text_as_text(tmp_path):
    write_table(tmp_path / "a.xlsx", HEADER, [ROW])
    header, row = openpyxl.load_workbook(tmp_path / "a.xlsx").active.rows
    assert {cell.data_type for cell in (*header, *row[:6])} == {"s"}
    assert [cell.value for cell in row[3:]] == [*ROW[3:9], datetime(2020, 1, 2)]
    assert [path.name for path in tmp_path.iterdir()] == ["a.xlsx"]


def test_another_suffix_is_refused(tmp_path):
    with pytest.raises(InputError, match="must end in"):
        write_table(tmp_path / "a.pdf", HEADER, [])
