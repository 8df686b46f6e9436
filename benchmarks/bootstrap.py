"""Bootstrap validation of a fixed logistic model, beside `rms::validate`. Needs R with rms."""

import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.harness import Measurement, Timing
from oncomart.learn import bootstrap
from oncomart.learn.families.logistic import LogisticTrainer
from oncomart.learn.features.patterns import add_up
from oncomart.learn.onnx.card import Input
from oncomart.learn.onnx.fitted import Fitted
from oncomart.learn.recipe import Predictor, Recipe
from oncomart.learn.trainer import Trainer, TrainingData
from oncomart.stats.roc import auc

DRAWS = 1000


@threadpool_limits.wrap(1, "blas")  # as in a study
def run(scale: float, seed: int, scratch: Path) -> list[Measurement]:
    """`scale` multiplies the draws. The cohorts have the sizes of Soonklang 2021 and Xu 2012."""
    generator, draws = np.random.default_rng(seed), max(round(DRAWS * scale), 20)
    banded = {
        "age": Predictor(bands=(60,)),
        "bmi": Predictor(bands=(25, 30)),
        **dict.fromkeys(["male", "alcohol", "smoker", "fit"], Predictor(bands=(0.5,))),
    }
    small = (
        pd.DataFrame(generator.random((1311, 4)) < [0.3, 0.37, 0.12, 0.04], columns=[*banded][2:])
        * 1.0
    )
    small = small.assign(age=generator.integers(50, 66, 1311), bmi=generator.normal(25, 4, 1311))
    odds = (
        -3.9
        + small[["male", "alcohol", "smoker", "fit"]] @ [0.5, 0.7, 1, 2]
        + 0.7 * (small.age >= 60)
    )
    large = pd.DataFrame(generator.normal(size=(28_038, 6)), columns=[*"abcdef"])
    cohorts = [
        ("banded predictors", small, odds, banded),
        (
            "six continuous predictors",
            large,
            -6.8 + large @ [1, 0.6, 0.4, 0.2, 0.1, 0],
            dict.fromkeys(large, Predictor()),
        ),
    ]
    found = []
    for name, rows, log_odds, predictors in cohorts:
        rows["y"] = 1 * (generator.random(len(rows)) < 1 / (1 + np.exp(-log_odds)))
        ours, our_auc = _ours(rows, predictors, draws, seed)
        peer, peer_auc = _rms(rows, predictors, draws, scratch)
        task = f"{draws:,} bootstrap draws, {len(rows):,} rows, {name}"
        remark = f"corrected AUC {our_auc:.3f} against {peer_auc:.3f}"
        found.append(Measurement(task, ours, "rms::validate", peer, remark))
    return found


def _ours(
    rows: pd.DataFrame, predictors: dict[str, Predictor], draws: int, seed: int
) -> tuple[Timing, float]:
    """Includes starting the worker processes, where the work needs them."""
    started = time.perf_counter()
    trainer, counts = LogisticTrainer(Recipe(), training_data(rows, predictors)), np.eye(2)[rows.y]
    model = trainer.fit(add_up(trainer.group, counts, trainer.size))
    apparent = auc(model.probabilities()[:, 1], *model.counts.T[::-1])
    corrected = apparent - optimism_of(trainer, model, counts, draws, seed)
    return Timing(time.perf_counter() - started), corrected


def training_data(
    rows: pd.DataFrame, predictors: dict[str, Predictor], **more: Any
) -> TrainingData:
    inputs = {name: Input(name=name, kind="number", label=name) for name in predictors}
    columns = {name: rows[name].to_numpy(float) for name in predictors}
    return TrainingData(inputs, predictors, columns, np.zeros(len(rows), int), **more)


def optimism_of(
    trainer: Trainer, model: Fitted, counts: np.ndarray, draws: int, seed: int
) -> float:
    """Of the AUC or C. The other figures are computed too."""
    resampler = bootstrap.Resampler(trainer, counts, None)
    work = bootstrap.Bootstrap(trainer, resampler, model, np.array([[0.0], [1.0]]), seed)
    with bootstrap.running([work], draws) as results:
        (optimism,) = results
    return optimism.mean[0, 0]


def _rms(
    rows: pd.DataFrame, predictors: dict[str, Predictor], draws: int, scratch: Path
) -> tuple[Timing, float]:
    rows = rows.copy()
    for name, predictor in predictors.items():
        if predictor.bands:
            rows[name] = [
                f"band{band}" for band in np.searchsorted(predictor.bands, rows[name], "right")
            ]
    script, formula = Path(__file__).with_suffix(".R"), f"y ~ {' + '.join(predictors)}"
    return time_in_r(script, rows, formula, draws, scratch)


def time_in_r(
    script: Path, rows: pd.DataFrame, formula: str, draws: int, scratch: Path
) -> tuple[Timing, float]:
    """The script's own timing, which leaves out starting R and reading the rows."""
    rows.to_csv(file := scratch / "rows.csv", index=False)
    command = ["Rscript", script, file, formula, str(draws)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    seconds, figure = map(float, done.stdout.split()[-2:])
    return Timing(seconds), figure
