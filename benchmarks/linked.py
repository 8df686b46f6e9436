"""One synthetic hospital from its files to a release: as linked tables, and as an OMOP export."""

import time
from pathlib import Path

from benchmarks.harness import Measurement, time_oncomart
from oncomart.intake.copying import QUIET_SECONDS

USUAL_SIZE = 20_000
SOURCES = ("patients", "encounters", "diagnoses", "lab_results")


def run(scale: float, seed: int, scratch: Path) -> list[Measurement]:
    found = []
    for size in (round(times * scale * USUAL_SIZE) for times in (1, 10)):
        forms = {
            f"four linked CSV files of {size:,} rows each": SOURCES,
            f"an OMOP export of {size:,} patients": ("omop",),
        }
        for form, sources in forms.items():
            root = scratch / f"{sources[0]}-{size}"
            time_oncomart("init", root)
            for source in sources:
                file = root / "inbox" / source / ("cdm.zip" if source == "omop" else "table.csv")
                file.parent.mkdir(exist_ok=True)
                time_oncomart("synth", source, "--rows", size, "--seed", seed, "--out", file)
            time.sleep(QUIET_SECONDS)  # or the refresh would wait to see if a file still grows
            load = time_oncomart("refresh", "--stage", "inbox", "-w", root)
            rest = time_oncomart("refresh", "-w", root)
            found.append(Measurement(f"Load {form}", load))
            found.append(Measurement("Then build, train and publish", rest))
    return found
