"""The demo's data: every source, small enough to train on in seconds."""

from pathlib import Path

import polars as pl

from oncomart.synth import discharges, hospital
from oncomart.synth.block import SyntheticCohort, Tables
from oncomart.synth.cohorts import GENERATORS, first_records
from oncomart.synth.tabular import write_table

MARKER_COHORTS = {"ca125": 7_000, "psa": 2_500}
LINKED_MEN = 1_200


def write_demo(inbox: Path, seed: int) -> None:
    """Fill `inbox/<source>/`. The marker cohorts hold far more cancers than screening finds."""
    tables: Tables = {}
    for generator in GENERATORS:
        parent = generator.sources[0]
        cohorts: dict[SyntheticCohort, int | None] = {SyntheticCohort(seed): None}
        if parent == "marker_subjects":
            cohorts = {
                SyntheticCohort(seed, marker=marker, enriched=True): size
                for marker, size in MARKER_COHORTS.items()
            }
        drawn = [part for item in cohorts.items() for part in first_records(parent, *item)]
        tables |= {name: pl.concat(part[name] for part in drawn) for name in generator.sources}
    # The ovarian study stays that of one screening cohort, like the paper's.
    tables["lab_results"] = tables["lab_results"].filter(code=hospital.TESTS["psa"][0])
    linked = _earlier_stays(tables["prostate_biopsies"], seed)
    tables["discharges"] = pl.concat([linked, tables["discharges"]], how="diagonal_relaxed")
    for source, frame in tables.items():
        write_table([frame], inbox / source / f"synthetic_{source}.csv")


def _earlier_stays(biopsies: pl.DataFrame, seed: int) -> pl.DataFrame:
    """A hospital stay in a year before a man's first biopsy, which links the two sources."""
    men = (
        biopsies.drop_nulls("age_years")
        .sort("exam_date", "record_id")
        .unique("patient_id", keep="first", maintain_order=True)
        .sort("record_id")
        .head(LINKED_MEN)
    )
    biopsy_year = men["exam_date"].dt.year()
    year = (biopsy_year - 1).clip(upper_bound=discharges.LAST_YEAR)
    stays = discharges.stays_without_cancer(SyntheticCohort(seed), year.to_numpy())
    age = men["age_years"] - (biopsy_year - year)
    return stays.with_columns(men["patient_id"], men["race"], age_years=age, sex=pl.lit("male"))
