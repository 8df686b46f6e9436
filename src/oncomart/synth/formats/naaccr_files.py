"""Registry cases as NAACCR XML."""

from pathlib import Path

import polars as pl

from oncomart.intake.publishers.registries import naaccr, seer
from oncomart.synth.block import SyntheticCohort
from oncomart.synth.cohorts import first_rows
from oncomart.synth.formats.fixed_lines import coded, key_part
from oncomart.synth.formats.seer_files import (
    GLEASON,
    IS_PROSTATE,
    PSA,
    RACE,
    UNKNOWN,
    collaborative_stage,
)
from oncomart.synth.tabular import opened

_FIRST_YEAR_OF_OWN_ITEMS = 2018  # before it, PSA and Gleason score are site-specific factors
_OPENING = """<?xml version="1.0" encoding="UTF-8"?>
<!-- SYNTHETIC data written by oncomart. No real person is in it. -->
<NaaccrData baseDictionaryUri="http://naaccr.org/naaccrxml/naaccr-dictionary-250.xml" \
recordType="I" specificationVersion="1.7" xmlns="http://naaccr.org/naaccrxml">
"""


def write_naaccr(cohort: SyntheticCohort, rows: int | None, out: Path) -> list[Path]:
    recent = pl.col("year") >= _FIRST_YEAR_OF_OWN_ITEMS
    psa = PSA.replace({bound: item for item, bound in naaccr.PSA_BOUNDS.items()})
    factors = {
        f"csSiteSpecificFactor{number}": pl.when(~recent).then(_digits(cells, 3))
        for number, cells in collaborative_stage().items()
    }
    patient = {
        "patientIdNumber": key_part(3),
        "sex": coded("sex", seer.SEXES),
        "race1": _digits(coded("race", seer.RACES, missing=99), 2),
        "spanishHispanicOrigin": RACE.eq_missing("hispanic").cast(int),
        "dateOfLastContact": pl.col("last_contact_date").dt.strftime("%Y%m%d"),
        "vitalStatus": coded("vital_status", seer.VITAL_STATUSES),
        "causeOfDeath": pl.when(pl.col("vital_status") == "alive")
        .then(pl.lit("0000"))
        .otherwise(pl.col("cause_of_death").fill_null("7777")),
    }
    tumour = {
        "tumorRecordNumber": pl.lit("01"),
        "dateOfDiagnosis": pl.col("diagnosis_date").dt.strftime("%Y%m%d"),
        "ageAtDiagnosis": _digits(pl.col("age_years"), 3),
        "primarySite": pl.col("primary_site"),
        "histologicTypeIcdO3": pl.col("histology"),
        "behaviorCodeIcdO3": coded("behaviour", seer.BEHAVIOURS),
        "tumorSizeSummary": _digits(pl.col("tumour_size_mm").fill_null(UNKNOWN), 3),
        "psaLabValue": pl.when(recent & IS_PROSTATE).then(
            psa.str.replace(r">=(\d+)", "${1}.0").fill_null("XXX.9")
        ),
        "gleasonScoreClinical": pl.when(recent & IS_PROSTATE).then(
            _digits(GLEASON, 2).fill_null("X9")
        ),
        **factors,
    }
    text = pl.concat_str(
        *(pl.lit("  <Patient>\n"), *_items(patient, 4), pl.lit("    <Tumor>\n")),
        *(*_items(tumour, 6), pl.lit("    </Tumor>\n  </Patient>")),
        ignore_nulls=True,
    )
    with opened(out) as file:
        file.write(f'{_OPENING}  <Item naaccrId="registryId">SYN-1</Item>\n'.encode())
        for frame in first_rows("registry_cases", cohort, rows):
            frame.select(text).write_csv(file, include_header=False, quote_style="never")
        file.write(b"</NaaccrData>\n")
    return [out]


def _digits(cells: pl.Expr, width: int) -> pl.Expr:
    return cells.cast(pl.String).str.zfill(width)


def _items(items: dict[str, pl.Expr], indent: int) -> list[pl.Expr]:
    """An empty item is left out."""
    line = " " * indent + '<Item naaccrId="{}">{}</Item>\n'
    return [pl.format(line, pl.lit(name), cells) for name, cells in items.items()]
