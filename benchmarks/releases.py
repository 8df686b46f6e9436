"""What is done with a release, on a department's biopsies and on three million discharges."""

import sys
from pathlib import Path

import oncomart
from benchmarks.discharges import STUDY, to_release
from benchmarks.harness import Measurement, time_command, time_oncomart

BIOPSIES, DISCHARGES = 2_000, 3_000_000
_READ = "import oncomart, sys; oncomart.open(sys.argv[1]).sql('from scores.current').df()"


def run(scale: float, seed: int, scratch: Path) -> list[Measurement]:
    small, large = scratch / "department", scratch / "hospital"
    biopsies, discharges = scratch / "biopsies.csv", scratch / "discharges.csv"
    rows = round(DISCHARGES * scale)
    time_oncomart(
        "synth", "prostate_biopsies", "--rows", BIOPSIES, "--seed", seed, "--out", biopsies
    )
    time_oncomart("init", small, "--synthetic")
    time_oncomart("ingest", "prostate_biopsies", biopsies, "-w", small)
    time_oncomart("refresh", "-w", small)
    time_oncomart("synth", "discharges", "--rows", rows, "--seed", seed, "--out", discharges)
    to_release(large, discharges, only_logistic=True)
    return [
        *_uses(small, "prostate_biopsy", "prostate_biopsies", f"{BIOPSIES:,} biopsies"),
        *_uses(large, STUDY, "discharges", f"{rows:,} discharges"),
    ]


def _uses(root: Path, study: str, source: str, size: str) -> list[Measurement]:
    with oncomart.open(root) as release:
        [(record, model)] = release.sql(
            f"select record_id, model from scores.current where study = '{study}' limit 1"
        ).fetchall()
    out, scores = root.with_name(f"{root.name}-out"), ("--table", "scores.current")
    out.mkdir()
    commands = {
        "`export` of the aggregates": ("export", out / "aggregates.duckdb"),
        "`export` with the scores, to DuckDB": ("export", out / "scores.duckdb", *scores),
        "The same, to Parquet": ("export", out / "parquet", *scores),
        "The same, to CSV": ("export", out / "csv", "--format", "csv", *scores),
        "`models export`": ("models", "export", study, "--out", out / "model.onnx"),
        "`models import`": ("models", "import", out / "model.onnx", "--as", "theirs"),
        "`models validation`": ("models", "validation", study, model, "--out", out / "own.json"),
        "`report` as PDF": ("report", study, "--out", out / "report.pdf"),
        "`trace`": ("trace", study, record),
        "`backup`": ("backup", out / "backup.tar"),
        "`refresh --full`": ("refresh", "--full"),
        "`erase`, to a new release": ("erase", record, "--record-of", source, "--yes"),
    }
    task = f"{size}: every score in pandas, from Python"
    return [
        Measurement(task, time_command(sys.executable, "-c", _READ, root)),
        *(
            Measurement(f"{size}: {task}", time_oncomart(*command, "-w", root))
            for task, command in commands.items()
        ),
    ]
