"""Survey adults as an NHIS Sample Adult file."""

from pathlib import Path

import polars as pl

from oncomart.intake.publishers import nhis
from oncomart.synth.block import SyntheticCohort
from oncomart.synth.cohorts import first_rows
from oncomart.synth.formats.fixed_lines import (
    KEY_DIGITS,
    Written,
    beside,
    coded,
    key_part,
    write_fixed_width,
)


def write_nhis(cohort: SyntheticCohort, rows: int | None, out: Path) -> list[Path]:
    def frequency(column: str) -> Written:
        return Written(pl.col(column).replace(0, nhis.NEVER).fill_null(99), 2, fill="0")

    hispanic = pl.col("race") == "hispanic"
    fields = {
        "SRVY_YR": Written(pl.col("year"), 4),
        "HHX": Written(key_part(2), KEY_DIGITS, fill="0"),
        "FMX": Written(key_part(3), 2, fill="0"),
        "FPX": Written(key_part(4), 2, fill="0"),
        "WTFA_SA": Written(pl.col("weight"), 6, fill="0"),
        "STRAT_P": Written(pl.col("stratum"), 3, fill="0"),
        "PSU_P": Written(pl.col("cluster"), 2, fill="0"),
        "SEX": Written(coded("sex", nhis.SEXES), 1),
        "HISPAN_I": Written(pl.when(hispanic).then(2).otherwise(nhis.NOT_HISPANIC), 2, fill="0"),
        "RACERPI2": Written(coded("race", nhis.RACES, missing=1), 2, fill="0"),
        "AGE_P": Written(pl.col("age_years"), 2),
        "CANEV": Written(coded("prostate_cancer", nhis.ANSWERS, missing=9), 1),
        "CNKIND20": Written(pl.when("prostate_cancer").then(1), 1),
        "VIGFREQW": frequency("vigorous_per_week"),
        "MODFREQW": frequency("moderate_per_week"),
        "STRFREQW": frequency("strengthening_per_week"),
        "BMI": Written(
            (pl.col("bmi").fill_null(nhis.UNKNOWN_BMI) * 100).round().cast(int), 4, decimals=2
        ),
    }
    frames = first_rows("survey_adults", cohort, rows)
    return write_fixed_width(frames, fields, out, beside(out, "{}.sas"))
