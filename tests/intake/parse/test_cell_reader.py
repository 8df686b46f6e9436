from datetime import date, datetime

import pytest
from babel.dates import format_date

from oncomart.contracts.contract import Column, load_contract
from oncomart.intake.parse.cell_reader import CellReader
from oncomart.intake.parse.dates import read_moment
from oncomart.intake.read.vocabulary import DATE_PAIR, Spelling

BAD = "set aside"
COLUMNS = {
    **load_contract("discharges").columns,
    **load_contract("prostate_biopsies").columns,
    "birth_date": Column(name="birth_date", data_type="date"),
}


def read(name, text, **spelling):
    column = COLUMNS[name]
    reader = CellReader(column, Spelling(**spelling), True, takes_bounds=name == "psa_ng_ml")
    cell = reader.read(text)
    if cell.reason or (column.values and cell.value not in (None, *column.values)):
        return BAD
    return (cell.qualifier, cell.value) if cell.qualifier else cell.value


@pytest.mark.parametrize(
    ("name", "meant", "spellings"),
    [
        ("psa_ng_ml", 12.4, "12.4 H|12.4H|12,4 HH|12.4 (H)|12.4 [High]|H 12.4|12.4*|*12.4|12.4 ↑"),
        ("psa_ng_ml", 12.4, "=12.4|= 12.4|'=12.4|12.4 ng/mL H|12.4 H ng/mL|12.4 µg/L (H)|12.4 A"),
        ("psa_ng_ml", 12.4, "12400 pg/mL|1240 ng/dL|0.0124 mg/L|12.4 mcg/l|12.4 ng·mL⁻¹|12.4 !"),
        ("psa_ng_ml", 0.02, "0.02 L|0.02 low|0.02 ng/mL L|20 ng/L|20 ng/L L"),
        ("psa_ng_ml", ("<=", 100), "<=100|≤ 100|=<100|100 or less|< or = 100"),
        ("psa_ng_ml", (">=", 100), ">=100|≥100|100+|100 ng/ml or greater|>=100 H"),
        ("psa_ng_ml", ("<", 0.1), "<0.1|< 0,1 L|less than 0.1|<100 pg/ml|<^0.1"),
        ("psa_ng_ml", BAD, "4 U/mL|4 nmol/L|4 %|4 free|4 to 10|4/5|<4+|4 H 5|4 (3.1)|4 x"),
        ("prostate_volume_ml", 45, "45 cc|45 cm³|45 mL|45000 mm3"),
        ("prostate_volume_ml", BAD, "45 L|45 g|>45"),
        ("prostate_length_cm", 4.2, "42 mm|4.2 cm"),
        ("age_years", 90, ">89|> 89|90+|90 +|>=90|≥90|90 or older|90+ years|over 89|1080 months"),
        ("age_years", BAD, "<90|65+|>50|60-64|60 M"),
        ("sex", None, "U|u|UN|Unknown|Not specified|Declined|X|Other|Non-binary"),
        ("sex", "male", "M|Männlich|masculino"),
        ("sex", BAD, "1|Q"),
        ("race", "black", "BLACK/AFRICAN AMERICAN|Black or African-American|Black, not Hispanic"),
        ("race", "hispanic", "Hispanic or Latino|HISPANIC/LATINO - CUBAN|White Hispanic|Latina"),
        ("race", "white", "WHITE - RUSSIAN|Non-Hispanic White|White (not of Hispanic origin)"),
        ("race", "asian_pacific", "ASIAN - CHINESE|Native Hawaiian or Other Pacific Islander"),
        ("race", "native_american", "AMERICAN INDIAN/ALASKA NATIVE"),
        ("race", "other", "Two or more races|Other Race|White and Black"),
        ("race", None, "UNABLE TO OBTAIN|PATIENT DECLINED TO ANSWER|Not Hispanic or Latino"),
        ("race", BAD, "Non-white|Indian|2"),
        ("cancer", True, "WAHR|VRAI|Verdadero|ja|oui|Sí|ИСТИНА"),
        ("cancer", False, "FALSCH|FAUX|Falso|nein|non|ONWAAR"),
        ("dx1", "C61", "C61--|C61†|C61 - Malignant neoplasm of prostate"),
        ("record_id", "7700123", '7700123.0|7700123.00|="7700123"|\'7700123|7.700123E+06'),
        ("exam_date", date(2021, 3, 14), "14. März 2021|14. Maerz 2021|14-Mrz-21|14 mars 2021"),
        ("exam_date", date(2021, 3, 14), "14 de marzo de 2021|Sonntag, 14. März 2021, 9:05 Uhr"),
        ("exam_date", BAD, "before 14 March 2021|March 2021|14 jui 2021|20211303103000"),
        ("birth_date", date(1955, 3, 3), "3/3/55|03-Mar-55"),
    ],
)
def test_spellings(name, meant, spellings):
    found = {text: read(name, text) for text in spellings.split("|")}
    assert found == dict.fromkeys(found, meant)


@pytest.mark.parametrize(
    "text",
    [
        *("20210314103000-0500", "202103141030", "20210314T103000Z", "20210314103000.1234+0100"),
        *("2021-03-14 10:30 EST", "2021-03-14 10:30:00 America/New_York", "14/3/2021 10h30"),
        *("2021-03-14T10:30:00+01:00[Europe/Berlin]", "Sun Mar 14 10:30:00 CET 2021"),
        *("14-MAR-21 10.30.00.000000 AM", "14MAR2021:10:30:00", "March 14, 2021 at 10:30 a.m."),
        *("14.03.2021 10:30 MEZ", "2021-03-14 10:30:00 UTC+1", "2021-03-14 10:30:00 -0500"),
    ],
)
def test_a_time_is_read_as_written_in_any_zone(text):
    assert read_moment(text, Spelling()) == datetime(2021, 3, 14, 10, 30)


@pytest.mark.parametrize(
    "language",
    [
        "de",
        "fr",
        "es",
        "it",
        "pt",
        "nl",
        "sv",
        "da",
        "nb",
        "fi",
        "pl",
        "cs",
        "hu",
        "ro",
        "el",
        "ru",
        "tr",
    ],
)
def test_every_month_of_a_language(language):
    for day in (date(2021, month, 14) for month in range(1, 13)):
        for form in ("long", "d MMM y"):
            written = format_date(day, form, language)
            assert read("exam_date", written, date_order="dmy") == day, written


@pytest.mark.parametrize("spelling", [{"date_order": "mdy"}, {"date_format": "%m/%d/%y"}])
def test_nobody_is_born_after_their_exam(spelling):
    ages = [
        read("age_years", f"{born}{DATE_PAIR}3/14/21", **spelling) for born in ("3/4/55", "3/4/28")
    ]
    assert ages == [66, 93]
