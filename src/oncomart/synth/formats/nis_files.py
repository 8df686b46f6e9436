"""Discharges as a year of the NIS, and as a hospital's list of diagnoses."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from oncomart.errors import InputError
from oncomart.intake.publishers.nis import RACES, SEXES, SWITCH_YEAR
from oncomart.intake.read.siblings import QUARTER_FILES
from oncomart.synth.block import SyntheticCohort
from oncomart.synth.cohorts import first_rows
from oncomart.synth.discharges import SLOTS, SYSTEMS
from oncomart.synth.formats.fixed_lines import (
    KEY_DIGITS,
    Written,
    beside,
    coded,
    key_part,
    write_fixed_width,
)
from oncomart.synth.tabular import write_table

USUAL_YEAR = 2011
REDESIGN_YEAR = 2012
PROGRAM = "SASload_{}.SAS"
SLOT_NAMES = [f"dx{slot}" for slot in range(1, SLOTS + 1)]


def write_nis(cohort: SyntheticCohort, rows: int | None, out: Path) -> list[Path]:
    year = cohort.year or USUAL_YEAR
    cohort = replace(cohort, year=year)
    key_name, hospital = ("KEY", "HOSPID") if year < REDESIGN_YEAR else ("KEY_NIS", "HOSP_NIS")
    key = {key_name: Written(key_part(2), KEY_DIGITS)}
    core = {
        "AGE": Written(pl.col("age_years").fill_null(-99), 3),
        "DISCWT": Written(pl.col("weight").cast(pl.Decimal(10, 7)), 11, decimals=7),
        "FEMALE": Written(coded("sex", SEXES, missing=-9), 2),
        hospital: Written(pl.col("hospital_id"), 5),
        **key,
        "NIS_STRATUM": Written(pl.col("stratum"), 4),
        "RACE": Written(coded("race", RACES, missing=-9), 2),
        "YEAR": Written(pl.col("year"), 4),
    }
    if year != SWITCH_YEAR:
        fields = core | _diagnoses(SYSTEMS[year > SWITCH_YEAR])
        frames = first_rows("discharges", cohort, rows)
        return write_fixed_width(frames, fields, out, beside(out, PROGRAM))

    stem, dot, suffixes = out.name.partition(".")
    if stem.lower() != "nis_2015_core":
        raise InputError(f"{out}: the 2015 files are found by name; call this NIS_2015_Core.ASC")
    written = write_fixed_width(
        first_rows("discharges", cohort, rows), core, out, beside(out, PROGRAM)
    )
    for name, system, version in zip(QUARTER_FILES, SYSTEMS, (9, 10), strict=True):
        path = out.with_name(name + dot + suffixes)
        fields = {**key, "DXVER": Written(pl.lit(version), 2), **_diagnoses(system)}
        frames = (f.filter(code_system=system) for f in first_rows("discharges", cohort, rows))
        written += write_fixed_width(frames, fields, path, beside(path, PROGRAM))
    return written


def _diagnoses(system: str) -> dict[str, Written]:
    prefix, width = ("", 5) if system == SYSTEMS[0] else ("I10_", 7)
    return {prefix + name.upper(): Written(pl.col(name), width, text=True) for name in SLOT_NAMES}


def write_long(cohort: SyntheticCohort, rows: int | None, out: Path) -> list[Path]:
    """`rows` counts discharges."""
    frames = (
        frame.select(
            pl.exclude(SLOT_NAMES), diagnosis_code=pl.concat_list(SLOT_NAMES).list.drop_nulls()
        )
        .with_columns(diagnosis_sequence=pl.int_ranges(1, pl.col("diagnosis_code").list.len() + 1))
        .explode("diagnosis_code", "diagnosis_sequence")
        for frame in first_rows("discharges", cohort, rows)
    )
    write_table(frames, out)
    return [out]
