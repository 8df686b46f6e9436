"""Writing one source's synthetic rows to a file."""

from collections.abc import Callable
from pathlib import Path

from oncomart.errors import InputError
from oncomart.synth import hospital
from oncomart.synth.block import SyntheticCohort
from oncomart.synth.cohorts import first_rows, generator_of
from oncomart.synth.formats import (
    naaccr_files,
    nhis_files,
    nis_files,
    omop_files,
    plco_files,
    seer_files,
)
from oncomart.synth.markers import MARKERS
from oncomart.synth.tabular import write_table

Writer = Callable[[SyntheticCohort, int | None, Path], list[Path]]

FORMATS: dict[str, dict[str, Writer]] = {
    "discharges": {"nis": nis_files.write_nis, "long": nis_files.write_long},
    "registry_cases": {
        "seer": seer_files.write_seer,
        "seerstat": seer_files.write_seerstat,
        "naaccr": naaccr_files.write_naaccr,
    },
    "survey_adults": {"nhis": nhis_files.write_nhis},
    "marker_subjects": {"plco": plco_files.write_plco},
    "marker_results": {"plco": plco_files.write_plco},
    **{source: {"omop": omop_files.write_omop} for source in hospital.SOURCES},
}


def write(
    source: str,
    *,
    rows: int | None = None,
    seed: int,
    out: Path,
    format: str | None = None,
    year: int | None = None,
    marker: str = "ca125",
) -> list[Path]:
    """Write `rows` rows, or a cohort of the usual size. Returns `out`, then any files beside it."""
    if source == "omop":
        source, format = "patients", source
    generator_of(source)
    if marker not in MARKERS:
        raise InputError(f"No marker is named {marker}. Choose from: {', '.join(MARKERS)}.")
    cohort = SyntheticCohort(seed, year, marker)
    if format is None:
        write_table(first_rows(source, cohort, rows), out)
        return [out]
    writers = FORMATS.get(source, {})
    if format not in writers:
        advice = f"Choose from: {', '.join(writers)}." if writers else "Leave --format out."
        raise InputError(f"{source} has no format named {format}. {advice}")
    if out.suffix.lower() in (".sas", ".layout", ".dic"):
        raise InputError(f"{out}: that is the name of a layout, which is written beside the data")
    return writers[format](cohort, rows, out)
