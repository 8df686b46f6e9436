"""Twelve million discharges, from a CSV file to published scores."""

import shutil
import sys
import time
from pathlib import Path

import yaml

from benchmarks.harness import Measurement, Timing, time_command, time_oncomart
from oncomart.intake.copying import QUIET_SECONDS
from oncomart.operations.runs import read_runs
from oncomart.synth.discharges import SLOTS
from oncomart.workspace import Workspace

EXPORTED_POSITIONS = 10
ROWS = 12_004_120
MOST_ROWS_FOR_PEERS = 15_000_000  # they hold every row in memory
STUDY = "inpatient_prostate"


def run(scale: float, seed: int, scratch: Path) -> list[Measurement]:
    rows, file = round(ROWS * scale), scratch / "discharges.csv"
    time_oncomart("synth", "discharges", "--rows", rows, "--seed", seed, "--out", file)
    task = f"{rows:,} discharges, file to release"
    root = scratch / "workspace"
    whole = to_release(root, file, only_logistic=False)
    if rows > MOST_ROWS_FOR_PEERS:
        return [Measurement(f"{task}: whole study", whole)]
    logistic = to_release(root, file, only_logistic=True)
    stages = read_runs(Workspace.open(root))[-1].seconds

    mart, fit, area = _fit_from_mart(root)
    peers = {
        peer: _time_peer(peer, source, area, scratch)
        for peer, source in (("pandas", file), ("polars", file), ("glum", mart))
    }
    glum = Timing(float((scratch / "glum.seconds").read_text()))

    export = _as_exported(file)
    exported = to_release(root, export, only_logistic=True)
    polars = _time_peer("polars", export, _fit_from_mart(root)[2], scratch)
    return [
        Measurement(f"{task}: logistic model", logistic, "pandas and statsmodels", peers["pandas"]),
        Measurement(
            "The same",
            logistic,
            "Polars and glum",
            peers["polars"],
            ", ".join(f"{stage} {seconds} s" for stage, seconds in stages.items()),
        ),
        Measurement(
            f"The same, with {EXPORTED_POSITIONS} diagnoses, quoted text and Windows line ends",
            exported,
            "Polars and glum",
            polars,
        ),
        Measurement(
            f"{task}: whole study",
            whole,
            "pandas and statsmodels, logistic model only",
            peers["pandas"],
        ),
        Measurement(
            "From the mart: fit, standard errors and AUC",
            fit,
            "glum and scikit-learn on rows",
            glum,
            "imports aside on both sides",
        ),
    ]


def _as_exported(file: Path) -> Path:
    """A second kind of file, as R on Windows writes it."""
    import polars as pl

    export = file.with_name("export.csv")
    dropped = [f"dx{position}" for position in range(EXPORTED_POSITIONS + 1, SLOTS + 1)]
    numbers = {"year": pl.Int32, "age_years": pl.Int32, "weight": pl.Float64}
    rows = pl.scan_csv(file, infer_schema=False, schema_overrides=numbers).drop(dropped)
    rows.sink_csv(export, quote_style="non_numeric", line_terminator="\r\n")
    file.unlink()
    return export


def _time_peer(peer: str, source: Path, area: float, scratch: Path) -> Timing:
    out = scratch / f"{peer}.parquet"
    timing = time_command(sys.executable, "-m", "benchmarks.discharge_peers", peer, source, out)
    if abs(float(out.with_suffix(".auc").read_text()) - area) > 1e-4:
        raise RuntimeError(f"{peer} and oncomart disagree on the AUC")
    return timing


def to_release(root: Path, file: Path, *, only_logistic: bool) -> Timing:
    shutil.rmtree(root, ignore_errors=True)
    time_oncomart("init", root, "--synthetic")
    for path in (root / "models_ml" / "studies").glob("*.yml"):
        if path.stem != STUDY:
            path.unlink()
        elif only_logistic:
            study = yaml.safe_load(path.read_text())
            study |= {"models": {"logistic": {}}, "survey": None}
            path.write_text(yaml.safe_dump(study, sort_keys=False))
    (root / "inbox" / "discharges" / file.name).hardlink_to(file)
    time.sleep(QUIET_SECONDS)  # or the refresh would wait to see if the file still grows
    return time_oncomart("refresh", "-w", root)


def _fit_from_mart(root: Path) -> tuple[Path, Timing, float]:
    """The steps that `oncomart train` takes for its final fit, without the validation."""
    import numpy as np

    from oncomart.learn.families.logistic import LogisticTrainer
    from oncomart.learn.features.patterns import add_up
    from oncomart.learn.trainer import TrainingData
    from oncomart.stats.roc import auc_interval
    from oncomart.studies.cohort.study_records import input_values, open_records
    from oncomart.studies.registry import model_versions
    from oncomart.studies.study_file import load_study
    from oncomart.warehouse.build import built_tables

    workspace = Workspace.open(root)
    study, marts = load_study(workspace, STUDY), built_tables(workspace)
    inputs = {item.name: item for item in model_versions.open_model(workspace, STUDY).card.inputs}
    started = time.perf_counter()
    with open_records(workspace, study, marts) as records:
        patterns = records.connection.sql(
            f"select {', '.join(inputs)}, count(*) as n, count_if({records.is_positive}) as events "
            f"from {records.source} where sex = 'male' and age_years >= 35 group by all"
        ).to_arrow_table()
    columns = {name: input_values(item, patterns[name]) for name, item in inputs.items()}
    n, events = (patterns[name].to_numpy().astype(float) for name in ("n", "events"))
    predictors = {name: study.predictors[name] for name in inputs}
    data = TrainingData(inputs, predictors, columns, np.zeros(len(n), int))
    trainer = LogisticTrainer(study.models["logistic"], data)
    counts = add_up(trainer.group, np.column_stack([n - events, events]), trainer.size)
    model = trainer.fit(counts)
    assert model.covariance.size
    area = auc_interval(model.probabilities()[:, 1], counts[:, 1], counts[:, 0]).value
    timing = Timing(time.perf_counter() - started)
    (part,) = marts[f"marts.{study.table}"].parts
    return root / part.path, timing, area
