import pytest

from oncomart.errors import InputError

OVARIAN = (
    "PLCO_ID,age,ovarsumm_fh,ovariesr_f,ovar_cancer,ovar_cancer_site,ovar_cancer_diagdays,"
    "ovar_stage,ovar_exitdays,ca125_level0,ca125_days0,ca125_src0,ca125_level1,ca125_days1,"
    "ca125_level2,ca125_days2,ca125_src2",
    "A-1,71,0,0,1,2,800,320,800,50,10,1,.F,.F,355,740,2",
    "A-2,60,9,4,1,4,500,110,500,9,0,1,11,370,F,F,F",
    "A-3,55,.M,5,0,.N,.N,.N,4000,.C,.C,.C,.C,.C,,,",
    "A-4,58,1,2,1,1,.N,400,900,7,.F,1,.,.,.,.,.",
    "A-5,a broken line",
    "A-6,66,1,3,0,,,,3000,8,3,,,,,,",
)


def test_only_invasive_tumours_are_cancers_and_one_without_a_day_is_not_a_non_case(file, load):
    batch, rows = load("marker_subjects", file("ovar.csv", *OVARIAN))
    columns = "patient_id", "family_history", "oophorectomy", "diagnosis_day", "stage"
    assert rows.select(*columns, "last_followup_day").rows() == [
        ("A-1", False, False, 800, "III", 800),
        ("A-2", None, True, None, None, 500),
        ("A-3", None, None, None, None, 4000),
        ("A-6", True, False, None, None, 3000),
    ]
    assert {reason.first_line for reason in batch.reasons} == {5, 6}


def test_each_round_with_a_level_is_a_result(file, load):
    batch, rows = load("marker_results", file("ovar.csv", *OVARIAN))
    assert rows.select("patient_id", "day", "value", "assay").rows() == [
        ("A-1", 10, 50, "CA-125I"),
        ("A-1", 740, 355, "CA-125II"),
        ("A-2", 0, 9, "CA-125I"),
        ("A-2", 370, 11, None),
        ("A-6", 3, 8, None),
    ]
    assert (batch.format, batch.file_rows, batch.rows_quarantined) == ("plco", 6, 2)


def test_the_prostate_file_under_its_older_names(file, load):
    header = "plco_id,pros_fh,confirmed_pros,candxdaysp,psa_level0,psa_days0"
    _, rows = load("marker_subjects", file("pros.csv", header, "B,1,1,400,4.2,0", "C,0,0,,1,0"))
    assert rows.select("marker", "diagnosis_day").rows() == [("psa", 400), ("psa", None)]


def test_an_ovarian_file_that_cannot_tell_borderline_tumours_is_refused(file, load):
    header = "plco_id,ovar_cancer,ovar_cancer_diagdays,ca125_level0,ca125_days0"
    with pytest.raises(InputError, match="lacks ovar_cancer_site"):
        load("marker_subjects", file("ovar.csv", header, "A,1,400,9,0"))


def test_a_day_with_a_thousands_mark_is_not_read_as_a_small_number(file, load):
    header = "plco_id,pros_cancer,pros_cancer_diagdays,psa_level0,psa_days0"
    batch, rows = load("marker_subjects", file("pros.csv", header, "B,1,2.000,4,0", "C,0,,1,0"))
    assert (rows["patient_id"].to_list(), batch.rows_quarantined) == (["C"], 1)
