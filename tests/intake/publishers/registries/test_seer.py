import pytest

from oncomart.errors import InputError

LEGACY = "PUBCSNUM,YEAR_DX,PRIMSITE,HISTO3V,CS1SITE,CS2SITE,CS6SITE,CS8SITE,CSTUMSIZ"
FINDINGS = ("psa_ng_ml", "psa_qualifier", "psa_interpretation", "gleason_score", "tumour_size_mm")


def test_collaborative_stage_codes(file, load):
    cases = {
        "2009,C619,8140,045,010,007,009,988": (4.5, None, "elevated", 7, 988),
        "2010,C619,8140,001,020,007,009,000": (0.1, "<=", "normal", 9, 0),
        "2010,C619,8140,980,030,007,998,992": (98, ">=", "borderline", None, None),
        "2005,C619,8140,990,080,000,988,999": (98, ">=", None, None, None),
        "2005,C619,8140,988,997,999,988,990": (None,) * 5,
        "2005,C619,8140,000,000,988,988,": (None,) * 5,
        "2001,C619,8140,,,,,": (None,) * 5,
        # A testis and a lymphoma use these columns for other tests.
        "2009,C629,9061,040,050,060,070,035": (None, None, None, None, 35),
        "2009,C619,9680,010,010,010,010,999": (None,) * 5,
    }
    lines = [f"{number},{case}" for number, case in enumerate(cases)]
    batch, rows = load("registry_cases", file("seer.csv", LEGACY, *lines))
    assert batch.format == "seer"
    assert rows.select(FINDINGS).rows() == list(cases.values())


def test_hispanic_origin_outranks_race_and_999_is_no_age(file, load):
    header = "PUBCSNUM,REG,SEQ_NUM,YEAR_DX,PRIMSITE,RACE1V,ORIGRECB,AGE_DX"
    lines = ["007,01501,00,2009,C619,01,1,067", "7,1502,01,2009,C619,05,0,999"]
    _, rows = load("registry_cases", file("seer.csv", header, *lines))
    assert rows.select("record_id", "patient_id", "race", "age_years").rows() == [
        ("2009-1501-7-0", "1501-7", "hispanic", 67),
        ("2009-1502-7-1", "1502-7", "asian_pacific", None),
    ]


def test_a_text_only_layout_that_is_shifted_is_refused_by_field(file, load):
    layout = file("read.seer.sas", "data x; input @1 PUBCSNUM $char2. @4 PRIMSITE $char4.;")
    with pytest.raises(InputError, match="line 1 and most others: PRIMSITE holds a value"):
        load("registry_cases", file("MALEGEN.TXT", *["07C6198140"] * 9), layout=layout)


def listing(file, columns):
    rows = [columns, *zip(*columns.values(), strict=True)]
    return file("listing.csv", *(",".join(f'"{cell}"' for cell in row) for row in rows))


def test_seerstat_labels_without_a_dictionary(file, load):
    columns = {
        "Primary Site - labeled": ["C61.9-Prostate gland"] * 4,
        "Age recode with single ages and 90+": ["67 years", "90+ years", "Unknown", "05 years"],
        "Race and origin recode (NHW, NHB, NHAIAN, NHAPI, Hispanic)": [
            "Non-Hispanic Asian or Pacific Islander",
            "Hispanic (All Races)",
            "Non-Hispanic Unknown Race",
            "Non-Hispanic Black",
        ],
        "PSA Lab Value Recode (2010+)": [
            "6.6",
            "0.1 or less nanograms/milliliter (ng/ml)",
            "Test ordered, results not in chart",
            "Blank(s)",
        ],
        "PSA (Prostatic Specific Antigen) Lab Value (2018+)": [
            *["Blank(s)"] * 2,
            "Lab value not available, physician states PSA is positive/elevated/high",
            "1,000 ng/ml or greater",
        ],
        "Gleason Score Clinical Recode (2010+)": [
            "Gleason score 10",
            "No needle core biopsy/TURP performed",
            "Not documented; Not assessed or unknown if assessed",
            "Blank(s)",
        ],
        "Gleason Patterns Clinical Recode (2010+)": [
            *["Blank(s)"] * 2,
            "Primary pattern 3, secondary pattern unknown",
            "Primary pattern 3, secondary pattern 4",
        ],
        "Gleason Score Pathological Recode (2010+)": ["Gleason score 9"] * 4,
    }
    _, rows = load("registry_cases", listing(file, columns))
    assert rows.drop("record_id").rows() == [
        (67, "asian_pacific", "C619", 6.6, None, 10),
        (90, "hispanic", "C619", 0.1, "<=", None),
        (None, None, "C619", None, None, None),
        (5, "black", "C619", 1000, ">=", 7),
    ]


def test_an_age_group_is_its_middle_and_an_unknown_label_is_reported(file, load):
    columns = {
        "Site recode ICD-O-3/WHO 2008": ["Prostate"] * 2,
        "Age recode with <1 year olds": ["65-69 years"] * 2,
        "PSA Lab Value Recode (2010+)": ["6.6", "A label of next year"],
    }
    batch, rows = load("registry_cases", listing(file, columns))
    assert rows.select("primary_site", "age_years").rows() == [("C619", 67)]
    assert "middle of the age group" in batch.origins["age_years"]
    assert [(r.first_line, r.column_name) for r in batch.reasons] == [(3, "psa_ng_ml")]


DICTIONARY = """[Export Options]
Variable format=numeric
Field delimiter=semi-colon
Variable names included=false
[Variables]
Var1Name=Primary Site
Var1Base=Primary Site
Var2Name=PSA Lab Value Recode (2010+)
[Format=PSA Lab Value Recode (2010+)]
45="4.5"
980="98.0 ng/ml or greater\""""


def test_a_dictionary_gives_names_and_turns_codes_into_labels(file, load):
    file("export.dic", DICTIONARY)
    batch, rows = load("registry_cases", file("export.txt", "619;045", "619;980", "619;46"))
    assert rows.select("psa_ng_ml", "psa_qualifier").rows() == [(4.5, None), (98, ">=")]
    assert batch.rows_quarantined == 1


def test_a_dictionary_with_a_gap_is_refused(file, load):
    file("export.dic", DICTIONARY.replace("Var2Name", "Var3Name"))
    with pytest.raises(InputError, match=r"export.dic: \[Variables\] must give"):
        load("registry_cases", file("export.txt", "619;045"))


def test_the_dictionary_of_another_export_is_refused(file, load):
    file("export.dic", DICTIONARY)
    with pytest.raises(InputError, match=r"does not fit export.dic.*PSA Lab Value"):
        load("registry_cases", file("export.txt", "619;1;045", "619;1;980"))


def test_seerstat_race_beside_hispanic_origin_and_survival(file, load):
    columns = {
        "Site recode ICD-O-3/WHO 2008": ["Prostate"] * 3,
        "Race recode (W, B, AI, API)": ["White", "White", "Unknown"],
        "Origin recode NHIA (Hispanic, Non-Hisp)": [
            "Spanish-Hispanic-Latino",
            *["Non-Spanish-Hispanic-Latino"] * 2,
        ],
        "Survival months": ["0012", "0100", "Unknown"],
        "Vital status recode (study cutoff used)": ["Dead", "Dead", "Alive"],
        "COD to site recode": ["Prostate", "Diseases of Heart", "Alive"],
    }
    _, rows = load("registry_cases", listing(file, columns))
    assert rows.drop("record_id", "primary_site").rows() == [
        ("hispanic", 12, "dead", "C61"),
        ("white", 100, "dead", "other"),
        (None, None, "alive", None),
    ]


def test_a_listing_without_a_site_is_read_where_something_shows_it(file, load):
    dictionary = DICTIONARY.replace("Primary Site", "Year of diagnosis")
    file("export.dic", dictionary)
    export = file("export.txt", "2015;045", "2005;Blank(s)")
    batch, rows = load("registry_cases", export)
    assert rows["primary_site"].to_list() == ["C619"]
    assert "primary_site: {constant: C619}" in batch.reasons[0].reason

    selection = "[Selection]\nCase={Site and Morphology.Site recode ICD-O-3/WHO 2008} = 'Prostate'"
    file("export.dic", selection, dictionary)
    assert load("registry_cases", export)[1]["primary_site"].to_list() == ["C619"] * 2

    file("export.dic", selection + ", 'Testis'", dictionary.replace("PSA Lab Value", "Grade"))
    with pytest.raises(InputError, match="the listing has no site"):
        load("registry_cases", export)
