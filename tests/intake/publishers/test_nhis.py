HEADER = "SRVY_YR,WTFA_SA,AGE_P,SEX,CANEV,CNKIND20,VIGFREQW,BMI,HISPAN_I,RACERPI2"


def test_codes_of_the_sample_adult_file(file, load):
    adults = {
        "1,1,1,03,2510,12,02": (True, 3, 25.1, "black"),
        "1,1,2,00,25.1,00,01": (False, 0, 25.1, "hispanic"),
        "1,2,,95,9999,12,05": (False, 0, None, None),
        "1,1,9,96,99.99,12,06": (None, 0, None, "other"),
        "1,7,,97,9995,12,04": (None, None, 99.95, "asian_pacific"),
        "2,2,,28,,12,03": (None, 28, None, "native_american"),
    }
    lines = [f"2010,5044,85,{adult}" for adult in adults]
    _, rows = load("survey_adults", file("samadult.csv", HEADER, *lines))
    found = rows.select("prostate_cancer", "vigorous_per_week", "bmi", "race").rows()
    assert found == list(adults.values())


def test_strata_of_the_two_designs_stay_apart(file, load):
    header = "SRVY_YR,WTFA_SA,AGE_P,STRAT_P,PSU_P,PSTRAT,PPSU"
    _, rows = load(
        "survey_adults", file("a.csv", header, "2015,1,50,126,02,,", "2016,1,50,,,126,3")
    )
    assert rows.select("stratum", "cluster").rows() == [("126", "2"), ("2016-126", "3")]


def test_a_users_own_column_named_synthetic_is_no_mark(file, load):
    header = "SRVY_YR,HHX,FMX,FPX,WTFA_SA,AGE_P,synthetic"
    batch, rows = load("survey_adults", file("a.csv", header, "2015,000003,01,01,1,50,no"))
    assert (rows["record_id"].to_list(), batch.synthetic) == (["2015-3-1-1"], False)
