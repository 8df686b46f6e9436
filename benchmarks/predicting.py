"""A million patients who are not loaded, against pandas with a scikit-learn pipeline."""

import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import oncomart
from benchmarks.harness import Measurement, Timing, time_call, time_command, time_oncomart

ROWS, TRAINING_ROWS, REPEATS = 1_000_000, 3_000, 5
STUDY = """\
table: biopsies
outcome: {column: cancer}
predictors:
  age_years: {}
  psa_ng_ml: {transform: log2}
  prostate_volume_ml: {transform: log2}
  dre_abnormal: {}
  family_history: {}
  trus_echogenicity: {}
validation: {bootstrap: 0}
"""
_LOGGED, _PLAIN = (
    ["psa_ng_ml", "prostate_volume_ml"],
    ["age_years", "dre_abnormal", "family_history"],
)
_PEER_SCRIPT = """
import sys, joblib, pandas as pd
frame = pd.read_csv(sys.argv[2], engine="pyarrow")
frame["probability"] = joblib.load(sys.argv[1]).predict_proba(frame)[:, 1]
frame.to_csv(sys.argv[3], index=False)
"""


def run(scale: float, seed: int, scratch: Path) -> list[Measurement]:
    rows, workspace = round(ROWS * scale), scratch / "workspace"
    training, file, pickled = (scratch / name for name in ("training.csv", "new.csv", "peer.pkl"))
    time_oncomart("init", workspace)
    for study in (workspace / "models_ml" / "studies").iterdir():
        study.unlink()
    (workspace / "models_ml" / "studies" / "biopsy.yml").write_text(STUDY, encoding="utf-8")
    for path, count in ((training, TRAINING_ROWS), (file, rows)):
        time_oncomart(
            "synth", "prostate_biopsies", "--rows", count, "--seed", seed + count, "--out", path
        )
    time_oncomart("ingest", "prostate_biopsies", training, "-w", workspace)
    time_oncomart("refresh", "-w", workspace)

    release = oncomart.open(workspace)
    known = release.sql("from marts.biopsies where cancer is not null").df()
    peer = _pipeline().fit(_as_numbers(known), known["cancer"].astype(bool))
    joblib.dump(peer, pickled)
    frame = pd.read_csv(file, dtype={"psa_ng_ml": str})
    frame["psa_ng_ml"] = (
        frame["psa_ng_ml"].str.lstrip("<>").astype(float)
    )  # the peer reads no bound
    frame = _as_numbers(frame[["record_id", *_LOGGED, *_PLAIN, "trus_echogenicity"]])
    frame.to_csv(file, index=False)

    ours, theirs = release.predict("biopsy", frame)["probability"], peer.predict_proba(frame)[:, 1]
    remark = f"risks differ by {np.nanmean(np.abs(ours - theirs)):.4f} on average"
    name = "pandas and scikit-learn"
    return [
        Measurement(
            f"`predict --file`, {rows:,} rows",
            time_oncomart(
                "predict", "biopsy", "--file", file, "--out", scratch / "a.csv", "-w", workspace
            ),
            name,
            time_command(sys.executable, "-c", _PEER_SCRIPT, pickled, file, scratch / "b.csv"),
        ),
        Measurement(
            f"`release.predict`, {rows:,} rows of pandas, best of {REPEATS}",
            _best(lambda: release.predict("biopsy", frame)),
            name,
            _best(lambda: frame.assign(probability=peer.predict_proba(frame)[:, 1])),
            remark,
        ),
    ]


def _pipeline() -> Pipeline:
    median = SimpleImputer(strategy="median")
    columns = make_column_transformer(
        (make_pipeline(median, FunctionTransformer(np.log2)), _LOGGED),
        (median, _PLAIN),
        (OneHotEncoder(drop="first", sparse_output=False), ["trus_echogenicity"]),
    )
    return make_pipeline(columns, LogisticRegression(C=np.inf, max_iter=1000))


def _as_numbers(frame: pd.DataFrame) -> pd.DataFrame:
    numbers = frame.astype(dict.fromkeys([*_LOGGED, *_PLAIN], float))
    return numbers.fillna({"trus_echogenicity": "isoechoic"})


def _best(work) -> Timing:
    return min((time_call(work) for _ in range(REPEATS)), key=lambda timing: timing.seconds)
