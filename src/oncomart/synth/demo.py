"""The demo's data: every source, small enough to train on in seconds."""

from pathlib import Path

import polars as pl

from oncomart.synth.block import Cohort
from oncomart.synth.cohorts import GENERATORS, first_records
from oncomart.synth.tabular import write_table

MARKER_COHORTS = {"ca125": 7_000, "psa": 2_500}


def write_demo(inbox: Path, seed: int) -> None:
    """Fill `inbox/<source>/`. The marker cohorts hold far more cancers than screening finds."""
    for generator in GENERATORS:
        parent = generator.sources[0]
        if parent == "marker_subjects":
            drawn = [
                tables
                for marker, size in MARKER_COHORTS.items()
                for tables in first_records(
                    parent, Cohort(seed, marker=marker, enriched=True), size
                )
            ]
        else:
            drawn = list(first_records(parent, Cohort(seed)))
        for source in generator.sources:
            frame = pl.concat(tables[source] for tables in drawn)
            write_table([frame], inbox / source / f"synthetic_{source}.csv")
