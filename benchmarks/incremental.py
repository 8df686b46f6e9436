"""A night's refresh beside the first build, on 12 million discharges."""

import time
from datetime import date, timedelta
from pathlib import Path

from benchmarks.harness import Measurement, Timing, time_oncomart
from oncomart.intake.copying import QUIET_SECONDS
from oncomart.release.reader import open_release
from oncomart.workspace import Workspace

ROWS = 12_000_000
TOKEN_ROWS = 100  # a batch that costs nothing but start-up


def run(scale: float, seed: int, scratch: Path) -> list[Measurement]:
    rows, workspace = round(ROWS * scale), scratch / "workspace"

    def refresh(night: int, new_rows: int = 0) -> Timing:
        if new_rows:
            file = workspace / "inbox" / "discharges" / f"{night}.csv"
            time_oncomart(
                "synth", "discharges", "--rows", new_rows, "--seed", seed + night, "--out", file
            )
            time.sleep(QUIET_SECONDS)  # or the refresh would wait to see if the file still grows
        day = date(2027, 1, 1) + timedelta(days=night)
        return time_oncomart("refresh", "--as-of", day, "-w", workspace)

    time_oncomart("init", workspace)
    refresh(0)  # dbt's first parse, and the marts that have no data, belong to neither side
    first = refresh(1, rows)
    after_training = refresh(2, TOKEN_ROWS)  # monitoring counts the training data, once
    start_up = refresh(3, TOKEN_ROWS)
    batch = refresh(4, rows // 100)
    idle, next_day = refresh(4), refresh(5)
    _check_all_arrived(workspace, rows + 2 * TOKEN_ROWS + rows // 100)

    share = (batch.seconds - start_up.seconds) / (first.seconds - start_up.seconds)
    remark = (
        f"{share:.1%} of the first build, less {start_up.seconds:.1f} s of start-up on each side "
        f"(a refresh of {TOKEN_ROWS} rows)"
    )
    name = f"first build of {rows:,} discharges, with training"
    return [
        Measurement(f"Refresh with {rows // 100:,} new discharges", batch, name, first, remark),
        Measurement(f"The first refresh after training, with {TOKEN_ROWS} rows", after_training),
        Measurement("Refresh with nothing new", idle),
        Measurement("Refresh with nothing new, on the next day", next_day),
    ]


def _check_all_arrived(workspace: Path, rows: int) -> None:
    with open_release(Workspace.open(workspace)).connect() as connection:
        [found] = connection.execute("""
            select
                (select count(*) from marts.discharge_risk_factors),
                (select count(distinct source_batch_id) from scores.current
                    where probability is not null)""").fetchall()
    if found != (rows, 4):
        raise RuntimeError(f"Expected {rows} rows scored from 4 batches, and found {found}")
