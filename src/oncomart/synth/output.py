"""Writing one source's synthetic rows to a file."""

from pathlib import Path

from oncomart.errors import InputError
from oncomart.synth.block import Cohort
from oncomart.synth.cohorts import first_rows, generator_of
from oncomart.synth.markers import MARKERS
from oncomart.synth.tabular import write_table


def write(
    source: str,
    *,
    rows: int | None = None,
    seed: int,
    out: Path,
    year: int | None = None,
    marker: str = "ca125",
) -> list[Path]:
    """Write `rows` rows, or a cohort of the usual size, and return the files written."""
    generator_of(source)
    if marker not in MARKERS:
        raise InputError(f"No marker is named {marker}. Choose from: {', '.join(MARKERS)}.")
    write_table(first_rows(source, Cohort(seed, year, marker), rows), out)
    return [out]
