"""Registry cases as a legacy SEER file, and as a SEER*Stat case listing."""

from pathlib import Path

import polars as pl

from oncomart.files import write_bytes
from oncomart.intake.publishers.registries import seer, seerstat
from oncomart.synth.block import SyntheticCohort
from oncomart.synth.cohorts import first_rows
from oncomart.synth.formats.fixed_lines import (
    KEY_DIGITS,
    MARK,
    Written,
    beside,
    coded,
    key_part,
    write_fixed_width,
)
from oncomart.synth.tabular import write_delimited

NOT_COLLECTED, UNKNOWN = 988, 999
PSA, GLEASON, RACE = pl.col("psa_ng_ml"), pl.col("gleason_score"), pl.col("race")
RACE_LABELS = {
    "native_american": "American Indian/Alaska Native",
    "asian_pacific": "Asian or Pacific Islander",
    "hispanic": "Hispanic (All Races)",
}
IS_PROSTATE = pl.col("primary_site") == seer.PROSTATE
MONTHS = (pl.col("last_contact_date") - pl.col("diagnosis_date")).dt.total_days() * 48 // 1461


def _cause(alive: object, unknown: object, prostate: object, other: object) -> pl.Expr:
    cause = pl.col("cause_of_death")
    return (
        pl.when(pl.col("vital_status") == "alive")
        .then(pl.lit(alive))
        .when(cause.is_null())
        .then(pl.lit(unknown))
        .when(cause == seer.CAUSE_PROSTATE)
        .then(pl.lit(prostate))
        .otherwise(pl.lit(other))
    )


def collaborative_stage() -> dict[int, pl.Expr]:
    """The site-specific factors, by their numbers."""

    def factor(cells: pl.Expr, collected: pl.Expr = IS_PROSTATE) -> pl.Expr:
        return pl.when(collected).then(cells.fill_null(UNKNOWN)).otherwise(NOT_COLLECTED)

    recent = pl.col("year") >= seer.FIRST_YEAR_OF_BIOPSY_GLEASON
    return {
        1: factor((PSA.str.strip_chars_start("<=>").cast(float) * 10).round().cast(int)),
        2: factor(coded("psa_interpretation", seer.INTERPRETATIONS)),
        6: factor(GLEASON, IS_PROSTATE & ~recent),
        8: factor(GLEASON, IS_PROSTATE & recent),
    }


def write_seer(cohort: SyntheticCohort, rows: int | None, out: Path) -> list[Path]:
    def digits(cells: pl.Expr, width: int) -> Written:
        return Written(cells, width, fill="0")

    factors = {n: digits(cells, 3) for n, cells in collaborative_stage().items()}
    fields = {
        "PUBCSNUM": digits(key_part(3), KEY_DIGITS),
        "REG": digits(key_part(2), 10),
        "RACE1V": digits(coded("race", seer.RACES, missing=99), 2),
        "SEX": digits(coded("sex", seer.SEXES), 1),
        "AGE_DX": digits(pl.col("age_years"), 3),
        "SEQ_NUM": digits(key_part(4), 2),
        "YEAR_DX": digits(pl.col("year"), 4),
        "PRIMSITE": Written(pl.col("primary_site"), 4, text=True),
        "HISTO3V": digits(pl.col("histology"), 4),
        "BEHO3V": digits(coded("behaviour", seer.BEHAVIOURS), 1),
        "CSTUMSIZ": digits(pl.col("tumour_size_mm").fill_null(UNKNOWN), 3),
        "CS1SITE": factors[1],
        "CS2SITE": factors[2],
        "CS6SITE": factors[6],
        "ORIGRECB": digits(RACE.eq_missing("hispanic").cast(int), 1),
        "CS8SITE": factors[8],
        "SRV_TIME_MON": digits(MONTHS, 4),
        "STAT_REC": digits(coded("vital_status", seer.VITAL_STATUSES), 1),
        "CODPUB": digits(_cause(0, 41000, 28010, 50300), 5),
    }
    frames = first_rows("registry_cases", cohort, rows)
    return write_fixed_width(frames, fields, out, beside(out, "{}.layout"))


def write_seerstat(cohort: SyntheticCohort, rows: int | None, out: Path) -> list[Path]:
    """Labels without a header row, so that the names are only in the `.dic`."""

    def of_prostate(cells: pl.Expr, unknown: str) -> pl.Expr:
        return pl.when(IS_PROSTATE).then(cells.fill_null(unknown)).otherwise(pl.lit("Blank(s)"))

    race = RACE.replace(RACE_LABELS).str.to_titlecase().fill_null("Unknown Race")
    origin = pl.when(RACE == "hispanic").then(pl.lit("")).otherwise(pl.lit("Non-Hispanic "))
    psa = PSA.replace({bound: label for label, bound in seerstat.PSA_BOUNDS.items()})
    variables = {
        "Patient ID": key_part(3),
        "Sequence number": pl.lit("One primary only"),
        "Year of diagnosis": pl.col("year"),
        "Sex": pl.col("sex").str.to_titlecase(),
        "Age recode with single ages and 90+": pl.format("{} years", "age_years"),
        "Race and origin recode (NHW, NHB, NHAIAN, NHAPI, Hispanic)": origin + race,
        "Primary Site": pl.col("primary_site").str.slice(1),
        "Histologic Type ICD-O-3": pl.col("histology"),
        "Behavior code ICD-O-3": pl.col("behaviour").str.to_titlecase(),
        "PSA Lab Value Recode (2010+)": of_prostate(psa, "Not documented; not assessed; unknown"),
        "Gleason Score Clinical Recode (2010+)": of_prostate(
            pl.format("Gleason score {}", GLEASON), "No needle core biopsy/TURP performed"
        ),
        "CS tumor size (2004-2015)": pl.col("tumour_size_mm").fill_null(UNKNOWN),
        "Survival months": MONTHS,
        "Vital status recode (study cutoff used)": pl.col("vital_status").str.to_titlecase(),
        "COD to site recode": _cause(
            "Alive", "State DC not available", "Prostate", "Other Cause of Death"
        ),
        **MARK,
    }
    frames = (frame.select(**variables) for frame in first_rows("registry_cases", cohort, rows))
    write_delimited(frames, out, "\t", header=False)
    lines = [
        "[System]",
        "Output filename=SYNTHETIC data written by oncomart",
        "[Export Options]",
        "Variable format=labels",
        "Field delimiter=tab",
        "Variable names included=false",
        "[Variables]",
        *(f"Var{number}Name={name}" for number, name in enumerate(variables, 1)),
    ]
    dictionary = beside(out, "{}.dic")
    write_bytes(dictionary, "\n".join([*lines, ""]).encode())
    return [out, dictionary]
