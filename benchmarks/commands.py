"""Each command and each shipped study, as a user calls it. `scale` multiplies the biopsies."""

import shutil
import time
from pathlib import Path

from benchmarks.harness import Measurement, time_oncomart
from oncomart.intake.copying import QUIET_SECONDS

BIOPSIES = 2_000
PATIENT = ("psa_ng_ml=6", "age_years=60", "african_ancestry=no")


def run(scale: float, seed: int, scratch: Path) -> list[Measurement]:
    rows, department, demo = (
        round(BIOPSIES * max(scale, 0.25)),
        scratch / "department",
        scratch / "demo",
    )
    file = scratch / "biopsies.csv"
    here = ("-w", department)
    commands = {
        "`--help`": ("--help",),
        "`predict`, a published equation": ("predict", "pbcg_2018", *PATIENT),
        "`init`": ("init", department),
        f"`synth`, {rows:,} biopsies": (
            "synth",
            "prostate_biopsies",
            "--rows",
            rows,
            "--seed",
            seed,
            "--out",
            file,
        ),
        "`inspect` them": ("inspect", file),
        "`ingest` them": ("ingest", "prostate_biopsies", file, *here),
        "First `refresh`: two studies, five models, 1,000 draws each": ("refresh", *here),
        "`refresh`, nothing new": ("refresh", *here),
        "`predict`, a trained model": ("predict", "prostate_biopsy", *PATIENT, *here),
        "`sql`": ("sql", "select count(*) from scores.current", *here),
        "`status`": ("status", *here),
        "`models`": ("models", *here),
        "`models promote`": ("models", "promote", "prostate_biopsy", *here),
        "`worklist`": ("worklist", "prostate_biopsy", *here),
        "`report`": ("report", "prostate_biopsy", "--out", scratch / "report.html", *here),
        "`demo --no-serve`": ("demo", demo, "--no-serve"),
    }
    found = [Measurement(task, time_oncomart(*command)) for task, command in commands.items()]
    time_oncomart("init", other := scratch / "other")
    shutil.copy(file, other / "inbox" / "prostate_biopsies")
    time.sleep(QUIET_SECONDS)
    task = "First `refresh`, with the file in the inbox"
    found.append(Measurement(task, time_oncomart("refresh", "-w", other)))
    for study in sorted((demo / "models_ml" / "studies").glob("*.yml")):
        study.write_text(study.read_text().replace("title: ", "title: Edited ", 1))
        timing = time_oncomart("train", study.stem, "-w", demo)
        found.append(Measurement(f"`train {study.stem}` on the demo, to a release", timing))
    return found
