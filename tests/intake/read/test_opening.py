import gzip
import random
import zipfile
from datetime import date, datetime

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlsxwriter

from oncomart.errors import InputError
from oncomart.intake.batch_log import read_log
from oncomart.intake.ingest import ingest
from oncomart.intake.quality.repair import quarantined_rows
from oncomart.intake.read.grids import workbook
from oncomart.intake.read.typed import statistical_files

pytestmark = pytest.mark.usefixtures("no_batch_checks")

FRAME = pd.DataFrame(
    {
        "record_id": [123456789012.0, 2.0, 3.0],
        "site": ["Zürich", "", "Bern"],
        "exam_date": [date(2012, 3, 4), date(2012, 4, 3), date(2013, 1, 2)],
        "psa": [1.234, 0.0, None],
        "cancer": [1, 0, 1],
    }
)
WRITERS = {
    "parquet": FRAME.to_parquet,
    "xlsx": lambda path: FRAME.to_excel(path, index=False),
    "sav": lambda path: pyreadstat.write_sav(FRAME, path),
    "zsav": lambda path: pyreadstat.write_sav(FRAME, path, compress=True),
    "sas7bdat": lambda path: pyreadstat.write_sas7bdat(FRAME, path),
    "dta": lambda path: pyreadstat.write_dta(FRAME, path),
    "xpt": lambda path: pyreadstat.write_xport(FRAME, path),
}


def save_workbook(path, sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in rows.items():
                sheet.write_row(number - 1, 1, row)
    return path


def save_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format_gives_the_same_rows(desk, suffix):
    path = desk.folder / f"export.{suffix}"
    WRITERS[suffix](path)
    assert [tuple(row.values()) for row in desk.records(desk.load(path))] == [
        ("123456789012", "Zürich", date(2012, 3, 4), 1.234, None, True),
        ("2", None, date(2012, 4, 3), 0.0, None, False),
        ("3", "Bern", date(2013, 1, 2), None, None, True),
    ]


@pytest.mark.parametrize("suffix", ["parquet", "xlsx"])
def test_a_damaged_file_is_refused_or_read(desk, suffix):
    path = desk.folder / f"export.{suffix}"
    WRITERS[suffix](path)
    sound, chance, refused = path.read_bytes(), random.Random(1), 0
    for _ in range(25):
        damaged = bytearray(sound[: chance.choice([len(sound), len(sound) // 2])])
        damaged[chance.randrange(len(damaged))] ^= 0xFF
        try:
            desk.load(desk.save(bytes(damaged), path.name))
        except InputError:
            refused += 1
    assert refused


@pytest.mark.parametrize("suffix", ["sav", "dta", "xpt"])
def test_a_statistical_file_that_was_cut_short_is_refused(desk, suffix):
    path = desk.folder / f"export.{suffix}"
    WRITERS[suffix](path)
    with pytest.raises(InputError, match="cut short"):
        desk.load(desk.save(path.read_bytes()[:-75], path.name))


def test_parquet_keeps_float32_timestamps_and_categories(desk):
    table = {
        "record_id": pa.array([7]),
        "psa": pa.array([4.1], pa.float32()),
        "exam_date": pa.array([datetime(2012, 3, 14, 23, 30)], pa.timestamp("ns")),
        "site": pa.array(["North"]).dictionary_encode(),
        "cancer": [True],
        "unused": [[1, 2]],
        "bytes": pa.array([b"\xff"]).dictionary_encode(),
    }
    pq.write_table(pa.table(table), desk.folder / "a.parquet")
    (row,) = desk.records(desk.load(desk.folder / "a.parquet"))
    assert tuple(row.values()) == ("7", "North", date(2012, 3, 14), 4.1, None, True)


def test_labels_and_missing_codes(desk):
    frame = pd.DataFrame(
        {"record_id": [1, 2, 3, 4], "cancer": [1, 2, 9, 1], "psa": [4, 888, 777, 999]}
    )
    labels = {"cancer": {1: "No", 2: "Yes", 9: "Unknown"}, "psa": {777: "Not done", 999: "Lost"}}
    path = desk.folder / "a.sav"
    pyreadstat.write_sav(frame, path, variable_value_labels=labels, missing_ranges={"psa": [888]})
    batch = desk.load(path)
    assert desk.column(batch, "cancer") == [False, True, None]
    assert desk.column(batch, "psa_ng_ml") == [4, None, None]
    _, rows = quarantined_rows(desk.workspace, batch)
    assert next(rows)[:3] == ["4", "No", "Lost"]


@pytest.mark.parametrize(
    ("suffix", "rows"),
    [("sav", 2000), ("dta", 1005), ("xpt", 1005), ("por", 2000), ("xlsx", 1020), ("xlsx", 2005)],
)
def test_chunks_neither_lose_nor_repeat_rows(desk, monkeypatch, suffix, rows):
    monkeypatch.setattr(statistical_files, "_RANGE_CELLS", 10)
    monkeypatch.setattr(workbook, "_CHUNK_CELLS", 2000)
    frame, path = pd.DataFrame({"exam_id": range(rows), "psa": 4.0}), desk.folder / f"a.{suffix}"
    writers = {
        "sav": pyreadstat.write_sav,
        "dta": pyreadstat.write_dta,
        "xpt": pyreadstat.write_xport,
        "por": pyreadstat.write_por,  # which states no number of rows
    }
    writers.get(suffix, lambda frame, path: frame.to_excel(path, index=False))(frame, path)
    assert desk.column(desk.load(path), "record_id") == [str(n) for n in range(rows)]


def test_a_chosen_sheet_with_a_title_dates_and_a_total(desk):
    rows = {
        2: ["Biopsies of 2012"],
        4: ["Record ID", "Exam date", "PSA"],
        5: [1, datetime(2012, 3, 4), "<0.1"],
        7: [2, "2012-04-03", "high"],
        8: ["Total", None, 0.1],
    }
    path = save_workbook(desk.folder / "a.xlsx", {"Codes": {1: "ab", 2: "cd"}, "Data": rows})
    with pytest.raises(InputError, match=r"\(Codes, Data\). Choose with --sheet"):
        desk.load(path)
    batch = desk.load(path, sheet="data")
    assert [tuple(row.values()) for row in desk.records(batch)] == [
        ("1", date(2012, 3, 4), 0.1, "<")
    ]
    assert (desk.faults(batch), batch.rows_filtered) == ([(7, "psa_ng_ml", "not a number")], 1)


def test_a_cell_merged_down_belongs_to_each_of_its_rows(desk):
    with xlsxwriter.Workbook(desk.folder / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("B2", ["record_id", 1, 2, 3])
        sheet.write("C2", "patient_id")
        sheet.merge_range("C3:C4", "P1")
    assert desk.column(desk.load(desk.folder / "a.xlsx"), "patient_id") == ["P1", "P1", None]


def test_codes_that_excel_holds_as_numbers_are_refused(desk):
    rows = {1: ["record_id", "year", "code_system", "dx1"], 2: [1, 2010, "icd9cm", 1882]}
    with pytest.raises(InputError, match="stored as numbers"):
        desk.load(save_workbook(desk.folder / "a.xlsx", {"Data": rows}), "discharges")


def test_a_folder_and_the_archives_in_it_load_in_natural_order(desk):
    desk.save("record_id\n1\n", "exports/week10.csv")
    desk.save("no,key\n1,2\n", "exports/week1.csv")
    files = {"a/b.csv": "record_id\n2\n", "__MACOSX/._b.csv": "x", "README.txt": "Hello"}
    save_zip(desk.folder / "exports" / "week9.zip", files)
    with pytest.raises(InputError, match=r"week1\.csv"):
        ingest(desk.workspace, "prostate_biopsies", desk.folder / "exports")
    loaded = [batch.file for batch in read_log(desk.workspace)]
    assert loaded == ["exports/week9.zip/a/b.csv", "exports/week10.csv"]
    assert not list(desk.workspace.data.glob(".unpacked*"))


PAST_A_LIMIT = {
    "line.csv": lambda path: path.write_text("record_id\n" + "1" * 30_000_000),
    "columns.csv": lambda path: path.write_text(("a," * 100_000 + "\n") * 3),
    "expansion.csv.gz": lambda path: path.write_bytes(
        gzip.compress(b"record_id\n") + gzip.compress(b"\n" * 10_000_000) * 500
    ),
    "expansion.zip": lambda path: save_zip(path, {"a.csv": b"1\n" * 20_000_000}),
    "files.zip": lambda path: save_zip(path, {f"{n}.csv": "" for n in range(2001)}),
    "cells.xlsx": lambda path: save_workbook(path, {"A": {1: ["a"], 10**6: [None] * 9000 + [1]}}),
    "size.yml": lambda path: path.write_text("# comment\n" * 200_000),
    "nesting.yml": lambda path: path.write_text("where: " + "[" * 500),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_under_caps_on_memory_and_time(desk, oncomart, name):
    resource = pytest.importorskip("resource")

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    path = desk.folder / name
    PAST_A_LIMIT[name](path)
    files = [desk.save("record_id\n1\n"), "--mapping", path] if path.suffix == ".yml" else [path]
    command = ["ingest", "prostate_biopsies", *files, "-w", desk.workspace.root]
    assert "limit" in oncomart(*command, code=2, preexec_fn=cap).stderr


def save_ods(path, rows, manifest=""):
    spaces = "urn:oasis:names:tc:opendocument:xmlns"
    declared = " ".join(f'xmlns:{n}="{spaces}:{n}:1.0"' for n in ("office", "table", "text"))
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    content = (
        f"<office:document-content {declared}><office:body><office:spreadsheet>"
        f'<table:table table:name="A">{table}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    files = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": f"<manifest:manifest>{manifest}</manifest:manifest>",
        "content.xml": b"\x93\x01" if manifest else content,
    }
    return save_zip(path, files)


def ods_cell(value, more=""):
    kind = "string" if isinstance(value, str) else "date" if isinstance(value, date) else "float"
    stored = {"float": "value", "date": "date-value", "string": "string-value"}[kind]
    return f'<table:table-cell office:value-type="{kind}" office:{stored}="{value}" {more}/>'


@pytest.mark.parametrize("name", ["a.ods", "misnamed.xlsx"])
def test_an_opendocument_sheet_with_a_merged_cell(desk, name):
    day = date(2012, 3, 4)
    rows = [
        "".join(map(ods_cell, ["record_id", "mrn", "exam_date"])),
        ods_cell(1) + ods_cell("P1", 'table:number-rows-spanned="2"') + ods_cell(day),
        ods_cell(2) + "<table:covered-table-cell/>" + ods_cell(day),
    ]
    batch = desk.load(save_ods(desk.folder / name, rows))
    assert [tuple(r.values()) for r in desk.records(batch)] == [("1", "P1", day), ("2", "P1", day)]


def test_an_opendocument_sheet_past_the_limit_is_refused(desk):
    rows = [ods_cell("a", 'table:number-columns-repeated="99000000"')]
    with pytest.raises(InputError, match="limit"):
        desk.load(save_ods(desk.folder / "a.ods", rows))


def test_a_password_is_named_as_the_cause(desk):
    locked = "<manifest:file-entry><manifest:encryption-data/></manifest:file-entry>"
    container = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1".ljust(1024, b"\0")
    for path in (
        save_ods(desk.folder / "a.ods", [], locked),
        desk.save(container + "EncryptedPackage".encode("utf-16-le"), "a.xlsx"),
    ):
        with pytest.raises(InputError, match="has a password"):
            desk.load(path)
