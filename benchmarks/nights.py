"""A night's refresh of 30 biopsies, in a new workspace and after three years of such nights."""

import statistics
import sys
import time
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path

import polars as pl

from benchmarks.harness import Measurement, Timing, time_command, time_oncomart
from oncomart import synth
from oncomart.intake.copying import QUIET_SECONDS
from oncomart.release.reader import open_release
from oncomart.workspace import Workspace

FIRST_ROWS, NIGHTLY_ROWS, NIGHTS, REPEATS = 2_000, 30, 3 * 365, 3
STUDY = "prostate_biopsy"


def run(scale: float, seed: int, scratch: Path) -> list[Measurement]:
    nights, root = round(NIGHTS * scale), scratch / "workspace"
    rows = FIRST_ROWS + NIGHTLY_ROWS * (nights + 4 * REPEATS)
    synth.write("prostate_biopsies", rows=rows, seed=seed, out=scratch / "all.csv")
    cohort, delivered = pl.read_csv(scratch / "all.csv", infer_schema=False), 0
    day = date(2027, 1, 1)

    def deliver(
        count: int, files: int = 1, folder: Path = root / "inbox/prostate_biopsies"
    ) -> None:
        nonlocal delivered, day
        for _ in range(files):
            day += timedelta(days=1)
            cohort.slice(delivered, count).write_csv(folder / f"{day}.csv")
            delivered += count
        if folder != scratch:
            time.sleep(QUIET_SECONDS)  # or the refresh would wait to see if the file still grows

    def night() -> Timing:
        deliver(NIGHTLY_ROWS)
        return time_oncomart("refresh", "--as-of", day, "-w", root)

    def commands(when: str) -> list[Measurement]:
        def ingest() -> Timing:
            deliver(NIGHTLY_ROWS, folder=scratch)
            return time_oncomart("ingest", "prostate_biopsies", scratch / f"{day}.csv", "-w", root)

        def command(*arguments: object) -> Callable[[], Timing]:
            return lambda: time_oncomart(*arguments, "-w", root)

        runs = {
            "`refresh`, nothing new": command("refresh", "--as-of", day),
            "`status`": command("status"),
            "`sql`": command("sql", "select count(*) from scores.current"),
            "`ingest`": ingest,
        }
        return [
            Measurement(f"{task}, {when}", _median([each() for _ in range(REPEATS)]))
            for task, each in runs.items()
        ]

    def night_in_imports(task: str) -> Measurement:
        ours = _median([night() for _ in range(REPEATS)])
        peer = "import sklearn.linear_model"
        unit = _median([time_command(sys.executable, "-c", peer) for _ in range(REPEATS)])
        remark = f"{ours.seconds / unit.seconds:.1f} of those imports"
        return Measurement(task, ours, f"`{peer}`", unit, remark)

    time_oncomart("init", root)
    deliver(FIRST_ROWS)
    time_oncomart("refresh", "--as-of", day, "-w", root)
    time_oncomart("models", "promote", STUDY, "-w", root)
    found = [night_in_imports(f"Refresh after {NIGHTLY_ROWS} new biopsies, with the gate")]
    found += commands("in the first week")

    deliver(NIGHTLY_ROWS, nights)  # all in one refresh, to keep the benchmark short
    loading = time_oncomart("refresh", "--as-of", day, "-w", root)
    found.append(Measurement(f"Loading {nights:,} nightly files", loading))
    found.append(night_in_imports("A night's refresh after those"))
    with open_release(Workspace.open(root)).connect() as connection:
        if connection.execute("select count(*) from marts.biopsies").fetchall() != [(delivered,)]:
            raise RuntimeError("not every night's biopsies were published")
    return found + commands("after those")


def _median(timings: list[Timing]) -> Timing:
    """Without memory, as a child's peak starts at that of this large process."""
    return Timing(statistics.median(t.seconds for t in timings))
