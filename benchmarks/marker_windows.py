"""Marker windows for 5 million results: the dbt model against the same table made in pandas."""

import sys
from pathlib import Path

from benchmarks.harness import Measurement, Timing, time_command, time_oncomart

RESULTS, TRAINING_RESULTS = 5_000_000, 140_000
MONTH, YEAR = 30.4375, 365.25
SERIES = ["patient_id", "marker"]
BUILD = """
import pathlib, sys
from oncomart.warehouse.build import Workspace, build
build(Workspace.open(pathlib.Path(sys.argv[1])))
"""


def run(scale: float, seed: int, scratch: Path) -> list[Measurement]:
    from oncomart.warehouse.state import read_state
    from oncomart.workspace import Workspace

    results, root = int(RESULTS * scale), scratch / "workspace"
    time_oncomart("init", root, "--synthetic")
    for study in (root / "models_ml" / "studies").glob("*.yml"):
        if study.stem != "ovarian_ca125":
            study.unlink()

    def load(count: int) -> None:
        for source, rows in (("marker_subjects", count // 4), ("marker_results", count)):
            file = scratch / f"{source}-{count}.csv"
            time_oncomart("synth", source, "--rows", rows, "--seed", seed, "--out", file)
            time_oncomart("ingest", source, file, "-w", root)

    # The model is trained on a cohort of the paper's size, which is the start of the large one.
    load(min(TRAINING_RESULTS, results // 2))
    time_oncomart("refresh", "-w", root)
    load(results)
    build = time_command(sys.executable, "-c", BUILD, root)
    seconds = read_state(Workspace.open(root)).seconds
    models = sum(seconds[name] for name in ("marker_tests", "marker_windows"))
    peer_file = scratch / "pandas.parquet"
    peer = time_command(sys.executable, "-m", "benchmarks.marker_windows", root, peer_file)
    peer_work = float(peer_file.with_suffix(".seconds").read_text())
    _require_same_rows(root, peer_file)
    return [
        Measurement(
            f"Marker windows from {results:,} results, Parquet to Parquet",
            Timing(models, build.peak_mb),
            "pandas",
            Timing(peer_work, peer.peak_mb),
            f"start-up aside on both sides; {build.seconds:.1f} s with dbt's and the data tests",
        ),
        Measurement("Score those windows and publish", time_oncomart("refresh", "-w", root)),
    ]


def _require_same_rows(root: Path, peer_file: Path) -> None:
    from oncomart import database
    from oncomart.tables import read_parquet
    from oncomart.warehouse.build import built_tables
    from oncomart.workspace import Workspace

    workspace = Workspace.open(root)
    ours = built_tables(workspace)["marts.marker_tests"]
    differences = " or ".join(
        f"(a.{name} is null) <> (b.{name} is null) or abs(a.{name} - b.{name}) > 1e-6"
        if kind == "DOUBLE"
        else f"a.{name} is distinct from b.{name}"
        for name, kind in ours.columns
    )
    with database.connect(workspace) as connection:
        [(different,)] = connection.execute(
            f"select count(*) from ({ours.select(workspace.root)}) as a "
            f"full join {read_parquet([peer_file])} as b on a.test_id = b.test_id "
            f"where {differences}"
        ).fetchall()
    if different:
        raise RuntimeError(f"pandas and dbt disagree on {different:,} tests")


def windows_in_pandas(root: Path, out: Path) -> None:
    """The peer: vectorised, with one sort and no grouping by text. It assumes one date scale."""
    import json
    import time

    import numpy as np
    import pandas as pd

    started = time.perf_counter()
    batches = json.loads((root / "data" / "batches.json").read_text())["batches"]

    def read(source: str, key: list[str], optional: dict[str, str]) -> pd.DataFrame:
        parts = [root / part for b in batches if b["source"] == source for part in b["parts"]]
        rows = pd.read_parquet(parts, dtype_backend="numpy_nullable")
        absent = {n: pd.Series(None, rows.index, t) for n, t in optional.items() if n not in rows}
        return rows.assign(**absent).drop_duplicates(key, keep="last")

    texts = dict.fromkeys(["sample_id", "assay", "indication", "value_qualifier"], "string")
    tests = read("marker_results", [*SERIES, "day", "sample_id"], texts)
    subjects = read("marker_subjects", SERIES, {}).drop(columns=["_batch_id", "_line"])
    tests = tests.rename(columns={"_batch_id": "source_batch_id", "_line": "source_line"})
    tests = tests.astype({"day": float, "value": float})
    tests["series"] = tests.groupby(SERIES, sort=False).ngroup()
    tests["whole_day"] = np.floor(tests.day).astype(int)
    tests = tests.iloc[np.lexsort((tests.value, tests.whole_day, tests.series))]
    tests = tests[(tests.series.diff(-1) != 0) | (tests.whole_day.diff(-1) != 0)]
    t = tests.merge(subjects, on=SERIES, how="left")
    t["days_to_diagnosis"] = t.diagnosis_day.astype(float) - t.day
    t = t[~(t.days_to_diagnosis < 0)]

    t["is_first"], t["is_last"] = t.series.diff() != 0, t.series.diff(-1) != 0

    def before(column: pd.Series) -> pd.Series:
        return column.shift().mask(t.is_first)

    t["test_id"] = t.patient_id + "|" + t.marker + "|" + t.whole_day.astype("string")
    t["window_id"] = t.test_id.mask(t.is_first)
    t["test_date"] = t.whole_day.astype("int32[pyarrow]").astype("date32[pyarrow]")
    t["previous_day"], t["previous_value"] = before(t.day), before(t.value)
    baseline, interval = t.day.where(t.is_first).ffill(), t.day - t.previous_day
    rate = ((t.value - t.previous_value) / interval).where(interval >= 28)
    t["age_years"] = t.baseline_age_years + (t.day - baseline) / YEAR
    t["months_from_baseline"] = (t.previous_day - baseline) / MONTH
    t["interval_months"] = interval / MONTH
    t["velocity_per_month"], t["velocity_per_year"] = rate * MONTH, rate * YEAR
    t["three_test_velocity_per_year"] = (rate + before(rate)) / 2 * YEAR
    logs = np.log(t.value.where(t.value > 0))
    own = pd.DataFrame({"n": logs.notna() * 1, "sum": logs, "squares": logs**2}).fillna(0)
    earlier = own.groupby(t.series).cumsum() - own
    t["earlier_count"] = earlier.n
    t["earlier_log_mean"] = (earlier["sum"] / earlier.n).where(earlier.n > 0)
    t["earlier_log_sum_squares"] = earlier.squares.where(earlier.n > 0)

    t["followup_days"] = t.last_followup_day.astype(float) - t.day
    followed = t.followup_days.where(t.followup_days >= 0)
    t["followup_years"] = t.days_to_diagnosis.fillna(followed) / YEAR
    case, unknown = t.days_to_diagnosis.notna(), pd.Series(pd.NA, t.index, "boolean")
    mature = subjects.last_followup_day.max() - t.day >= YEAR
    clear = (t.days_to_diagnosis > YEAR) | (~case & (t.followup_days >= YEAR))
    t["cancer"] = unknown.mask(case & mature, True).mask(clear, False)
    t["cancer_ever"] = unknown.mask(t.followup_days >= 0, False).mask(case, True)
    t["excluded_not_screening"] = (t.indication != "screening").fillna(False)
    t["excluded_oophorectomy"] = t.oophorectomy.fillna(False)
    t["excluded_unknown_family_history"] = t.family_history.isna()
    t["assay_changed"] = (t.assay != before(t.assay)).fillna(False)
    t["censored_value"] = t.value_qualifier.notna() | before(t.value_qualifier).notna()
    t["mixed_date_scales"] = False
    t.drop(columns=["series", "whole_day"]).to_parquet(out, index=False)
    out.with_suffix(".seconds").write_text(str(time.perf_counter() - started))


if __name__ == "__main__":
    windows_in_pandas(Path(sys.argv[1]), Path(sys.argv[2]))
