import bz2
import gzip
import struct
from datetime import date

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from oncomart.errors import InputError
from oncomart.intake.read.typed import statistical_files
from oncomart.intake.read.typed.stored_numbers import before_cutting

pytestmark = pytest.mark.usefixtures("no_batch_checks")

DAY = date(2021, 3, 14)
DAYS = (DAY - date(1960, 1, 1)).days
SPSS_SECONDS = (DAY - date(1582, 10, 14)).days * 86_400
WRITE = {"dta": pyreadstat.write_dta, "xpt": pyreadstat.write_xport, "sav": pyreadstat.write_sav}


@pytest.mark.parametrize("suffix", ["dta", "parquet", "sav", "xpt", "xlsx", "csv"])
def test_a_32_bit_float_is_the_decimal_that_was_entered(desk, suffix):
    entered = [6.7, 0.1, 1234.56, 4.0, 0.0078125]
    frame = pd.DataFrame({"record_id": range(5), "psa": np.float32(entered)})
    writers = {
        "dta": lambda frame, path: frame.to_stata(path, write_index=False),
        "parquet": pd.DataFrame.to_parquet,
        "xlsx": lambda frame, path: frame.to_excel(path, index=False),
        "csv": lambda frame, path: frame.astype({"psa": float}).to_csv(path, index=False),
    }
    (WRITE | writers)[suffix](frame, path := desk.folder / f"a.{suffix}")
    assert desk.column(desk.load(path), "psa_ng_ml") == entered


@pytest.mark.parametrize("width", [4, 5, 6, 7])
def test_a_short_sas_variable_is_the_decimal_that_was_entered(width):
    for entered in (tenths / 10 for tenths in range(-50, 2000)):
        (stored,) = struct.unpack(">d", struct.pack(">d", entered)[:width].ljust(8, b"\0"))
        assert before_cutting(stored, width) == entered


@pytest.mark.parametrize(
    ("suffix", "count", "formats"),
    [
        ("dta", DAYS, "%td %tdDD/NN/CCYY %tdMonth_dd,_CCYY %-td %d %dD_m_Y"),
        ("dta", (DAYS * 86_400 + 37_800) * 1000, "%tc %tcDDmonCCYY_HH:MM %tC"),
        ("xpt", DAYS, "DATE11. DDMMYYP10. WORDDATE18. MONYY7. NLDATE20. EURDFDD10. YYMMDDN8."),
        ("xpt", DAYS * 86_400 + 37_800, "DATETIME22.3 DTDATE9. E8601DZ25. NLDATM30. MDYAMPM25."),
        ("sav", SPSS_SECONDS, "ADATE10 EDATE8 SDATE10 MOYR8 QYR8 DATETIME17"),
    ],
)
def test_a_date_in_any_display_format(desk, suffix, count, formats):
    frame = pd.DataFrame({"record_id": [1, 2], "visit": [count, None]})
    for number, shown in enumerate(formats.split()):
        path = desk.folder / f"{number}.{suffix}"
        WRITE[suffix](frame, path, variable_format={"visit": shown})
        batch = desk.load(path, mapping="columns: {exam_date: visit}")
        assert desk.column(batch, "exam_date") == [DAY, None], shown


@pytest.mark.parametrize(
    ("suffix", "shown", "count", "outcome"),
    [
        ("dta", "%tm", 734, "a week, month or quarter, where a day is needed"),
        ("dta", "%tw", 3182, "a week, month or quarter, where a day is needed"),
        ("dta", "%tqCCYY-q", 244, "a week, month or quarter, where a day is needed"),
        ("dta", "%tcHH:MM", 43_200_000, "a time of day, where a day is needed"),
        ("sav", "TIME8", 43_200, "a time of day, where a day is needed"),
        # The format only hides the day.
        ("dta", "%tcHH:MM", (DAYS + 0.5) * 86_400_000, (DAY - date(1970, 1, 1)).days + 0.5),
        ("xpt", "TOD8.", (DAYS + 0.5) * 86_400, (DAY - date(1970, 1, 1)).days + 0.5),
    ],
)
def test_a_markers_day_must_be_a_day(desk, suffix, shown, count, outcome):
    frame = pd.DataFrame({"patient_id": [1], "marker": "psa", "day": [count], "value": [4]})
    WRITE[suffix](frame, path := desk.folder / f"a.{suffix}", variable_format={"day": shown})
    batch = desk.load(path, "marker_results")
    assert desk.column(batch, "day") + [reason.reason for reason in batch.reasons] == [outcome]


@pytest.mark.parametrize("name", ["a.xpt.gz", "a.DTA.GZ", "a.sav.bz2"])
def test_a_compressed_file(desk, name):
    _, suffix, packing = name.lower().split(".")
    WRITE[suffix](pd.DataFrame({"record_id": [1], "psa": [4.5]}), desk.folder / "plain")
    packed = {"gz": gzip, "bz2": bz2}[packing].compress((desk.folder / "plain").read_bytes())
    assert desk.column(desk.load(desk.save(packed, name)), "psa_ng_ml") == [4.5]
    with pytest.raises(InputError, match="cut short"):
        desk.load(desk.save(packed[:-20], name))


def test_a_cport_file_is_named_as_such(desk):
    with pytest.raises(InputError, match="PROC CPORT"):
        desk.load(desk.save(b"**COMPRESSED** " * 16, "a.xpt"))


def test_bad_text_in_a_column_that_is_not_loaded_hides_no_unit(desk):
    frame = pd.DataFrame({"record_id": [1], "psa": [900], "u": ["pg/mL"], "note": ["abcd"]})
    pyreadstat.write_sav(frame, path := desk.folder / "a.sav")
    path.write_bytes(path.read_bytes().replace(b"abcd", b"a\xff\xfed"))
    assert desk.column(desk.load(path), "psa_ng_ml") == [0.9]


def test_text_in_another_encoding_is_named_as_the_cause(desk):
    pyreadstat.write_xport(pd.DataFrame({"record_id": [1], "site": ["Zurich"]}), desk.folder / "a")
    path = desk.save((desk.folder / "a").read_bytes().replace(b"Zurich", b"Z\xfcrich"), "a.xpt")
    for encoding in (None, "no-such"):
        with pytest.raises(InputError, match="--encoding"):
            desk.load(path, encoding=encoding)
    assert desk.column(desk.load(path, encoding="latin-1"), "site") == ["Zürich"]


@pytest.mark.parametrize("version", [5, 8])
def test_a_transport_file_is_whole_and_holds_one_data_set(desk, version):
    frame = pd.DataFrame({"exam_id": range(30), "psa": 4.5, "age": 60})
    pyreadstat.write_xport(frame, desk.folder / "a", file_format_version=version)
    sound = (desk.folder / "a").read_bytes()
    assert desk.load(desk.save(sound, "a.xpt")).rows_read == 30
    for content, cause in ((sound + sound[240:], "several data sets"), (sound[:-80], "cut short")):
        with pytest.raises(InputError, match=cause):
            desk.load(desk.save(content, "b.xpt"))


def test_a_missing_code_in_a_text_variable(desk):
    frame, path = pd.DataFrame({"record_id": [1, 2], "site": ["North", "ZZ"]}), desk.folder / "a"
    pyreadstat.write_sav(frame, path, missing_ranges={"site": ["ZZ"]}, compress=True)
    assert desk.column(desk.load(path), "site") == ["North", None]


def test_a_fault_in_a_later_range_is_reported(desk, monkeypatch):
    monkeypatch.setattr(statistical_files, "_RANGE_CELLS", 10)
    frame = pd.DataFrame({"record_id": range(1200), "site": ["North"] * 1199 + ["South"]})
    pyreadstat.write_xport(frame, path := desk.folder / "a.xpt")
    path.write_bytes(path.read_bytes().replace(b"South", b"S\xfcden"))
    with pytest.raises(InputError, match="--encoding"):
        desk.load(path)


@pytest.mark.parametrize("suffix", ["dta", "parquet", "sav", "xpt"])
def test_a_table_that_was_imported_from_a_sheet(desk, suffix):
    rows = [("", "", "pg/mL"), ("1", "B1", "900"), ("", "", ""), ("2", "B2", "4500")]
    frame = pd.DataFrame([*rows, ("Total", "2", "5400")], columns=["no", "record_id", "psa"])
    WRITE.get(suffix, pd.DataFrame.to_parquet)(frame, path := desk.folder / f"a.{suffix}")
    batch = desk.load(path)
    assert (desk.column(batch, "psa_ng_ml"), batch.rows_filtered) == ([0.9, 4.5], 3)


@pytest.mark.parametrize("suffix", WRITE)
def test_a_variables_description_gives_its_unit(desk, suffix):
    frame = pd.DataFrame({"record_id": [1], "psa": [900], "age": [720], "vol": [40]})
    labels = {"psa": "Total PSA (pg/mL)", "age": "Age in months", "vol": "Volume, 5 years"}
    WRITE[suffix](frame, path := desk.folder / f"a.{suffix}", column_labels=labels)
    (row,) = desk.records(desk.load(path, mapping="columns: {prostate_volume_ml: vol}"))
    assert (row["psa_ng_ml"], row["age_years"], row["prostate_volume_ml"]) == (0.9, 60, 40)
    WRITE[suffix](frame, path, column_labels={"psa": "PSA (nmol/L)"})
    assert (1, "psa_ng_ml", "not a number in ng/ml") in desk.faults(desk.load(path))


@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_a_factor_is_its_labels_and_not_their_numbers(desk, suffix):
    labels = {
        "record_id": {1: "B17", 2: "B20"},
        "patient_id": {1: "Ann Lee", 2: "Bo Li"},
        "exam_date": {1: "2020-01-02", 2: "2021-03-14"},
        "pirads": {1: "3", 2: "5"},
        "isup_grade": {1: "Gleason 3+3", 2: "Gleason 3+4"},
    }
    frame = pd.DataFrame({name: [2] for name in labels})
    WRITE[suffix](frame, path := desk.folder / f"a.{suffix}", variable_value_labels=labels)
    assert [*desk.records(desk.load(path))[0].values()] == ["B20", "2", DAY, 5, 2]


@pytest.mark.parametrize(
    ("column", "labels", "values"),
    [
        ("isup_grade", ["0", "2", "5", "other"], [0, 2, 5]),
        ("isup_grade", ["Gleason 6", "Gleason 3+4", "Gleason 4+3", "Gleason 8"], [1, 2, 3, 4]),
        ("pirads", ["PI-RADS 3", "PI-RADS 4", "PI-RADS 5"], []),
        ("pirads", ["PI-RADS-1", "PI-RADS-2"], [1, 2]),
        ("psa_ng_ml", ["1,5", "2,7", "9,3"], []),
    ],
)
def test_a_factors_rank_never_passes_for_its_value(desk, column, labels, values):
    by_code, path = dict(enumerate(labels, 1)), desk.folder / "a.dta"
    frame = pd.DataFrame({"record_id": [*by_code], column: [*by_code]})
    WRITE["dta"](frame, path, variable_value_labels={column: by_code})
    batch = desk.load(path)
    assert desk.column(batch, column) == values
    assert batch.rows_quarantined == len(labels) - len(values)
