"""A 1% batch beside the first build, for the marker marts and the linked ones."""

from pathlib import Path
from statistics import median

import polars as pl

from benchmarks.harness import Measurement, Timing
from oncomart.intake.ingest import ingest
from oncomart.operations.create import create_workspace
from oncomart.synth.block import SyntheticCohort
from oncomart.synth.cohorts import first_records, generator_of
from oncomart.warehouse.build import build
from oncomart.warehouse.state import read_state

PEOPLE = {"marker_subjects": 1_200_000, "patients": 600_000}
TOKEN_PEOPLE = 20  # a batch that costs nothing but start-up


def run(scale: float, seed: int, scratch: Path) -> list[Measurement]:
    return [_measure(name, round(n * scale), seed, scratch / name) for name, n in PEOPLE.items()]


def _measure(parent: str, people: int, seed: int, folder: Path) -> Measurement:
    workspace = create_workspace(folder, synthetic=True)

    def night(number: int, size: int) -> tuple[int, float]:
        """The rows loaded, and the seconds that dbt spent on its models and tests."""
        drawn, rows = list(first_records(parent, SyntheticCohort(seed + number), size)), 0
        for source in generator_of(parent).sources:
            file = folder / f"{source}-{number}.parquet"
            pl.concat(tables[source] for tables in drawn).write_parquet(file)
            [batch] = ingest(workspace, source, file)
            if batch.status != "accepted":
                raise RuntimeError(f"{file.name} was held: {batch.alarms}")
            rows += batch.rows_loaded
        build(workspace)
        return rows, sum(read_state(workspace).seconds.values())

    build(workspace)  # the seeds belong to neither side
    rows, first = night(1, people)
    # The share is a difference of a few tenths of a second, which one pair of nights would blur.
    tokens, batches = zip(
        *((night(2 * n, TOKEN_PEOPLE), night(2 * n + 1, people // 100)) for n in range(1, 4)),
        strict=True,
    )
    start_up = median(seconds for _, seconds in tokens)
    new_rows, batch = batches[-1][0], median(seconds for _, seconds in batches)
    share = (batch - start_up) / (first - start_up)
    return Measurement(
        f"Marts after {new_rows:,} more rows of {', '.join(generator_of(parent).sources)}",
        Timing(batch),
        f"first build of {rows:,} rows",
        Timing(first),
        f"{share:.1%} of the first build, less {start_up:.1f} s for {TOKEN_PEOPLE} people",
    )
