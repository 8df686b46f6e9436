"""Cox models beside R's rms and survival, and lifelines. Needs R with rms.

The bootstrap is on Rotterdam where ONCOMART_PUBLIC_DATA names a folder with rotterdam.csv, as R's
survival package has it, and otherwise on a made-up cohort of that shape.
"""

import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.bootstrap import optimism_of, time_in_r, training_data
from benchmarks.harness import Measurement, Timing
from oncomart.learn.families.cox import CoxTrainer
from oncomart.learn.features.patterns import add_up
from oncomart.learn.recipe import Predictor, Recipe
from oncomart.stats.survival.censoring import FollowUp
from oncomart.stats.survival.concordance import harrell_c

DRAWS, ROWS, HORIZON = 1000, 1_000_000, 5
SCRIPT = Path(__file__).with_suffix(".R")


def run(scale: float, seed: int, scratch: Path) -> list[Measurement]:
    generator, draws = np.random.default_rng(seed), max(round(DRAWS * scale), 20)
    name, rows = _rotterdam(generator)
    predictors = {
        "size": Predictor(bands=(0.5, 1.5)),
        "nodes": Predictor(spline=(0, 1, 9)),
        "grade": Predictor(),
    }
    formula = "Surv(time, y) ~ size_band + rcs(nodes, c(0, 1, 9)) + grade"
    ours, our_c = _ours(rows, predictors, draws, seed)
    for_r = rows.assign(size_band=[f"band{size}" for size in rows["size"]])
    peer, peer_c = time_in_r(SCRIPT, for_r, formula, draws, scratch)
    task = f"{draws:,} bootstrap draws of a Cox model on {name}"
    remark = f"corrected C {our_c:.3f} against {peer_c:.3f}"
    found = [Measurement(task, ours, "rms::validate", peer, remark)]

    rows = pd.DataFrame(generator.normal(size=(round(ROWS * scale), 6)), columns=[*"abcdef"])
    rows = rows.round(3).assign(e=1.0 * (rows.e > 0), f=1.0 * (rows.f > 1))
    predictors = dict.fromkeys(rows, Predictor())
    rows = _followed(rows, -2.8 + rows @ [0.6, 0.4, 0.2, 0, 0.5, 0.7], generator)
    ours, our_c = _ours(rows, predictors, 0, seed)
    formula = f"Surv(time, y) ~ {' + '.join(predictors)}"
    peers = {"coxph": time_in_r(SCRIPT, rows, formula, 0, scratch), "lifelines": _lifelines(rows)}
    fastest = min(peers, key=lambda peer: peers[peer][0].seconds)
    remark = f"C {our_c:.4f}; " + ", ".join(
        f"{peer} {c:.4f} in {timing.seconds:.1f} s" for peer, (timing, c) in peers.items()
    )
    task = f"A Cox fit with its C, {len(rows):,} rows, six predictors"
    return [*found, Measurement(task, ours, fastest, peers[fastest][0], remark)]


def _rotterdam(generator: np.random.Generator) -> tuple[str, pd.DataFrame]:
    file = Path(os.environ.get("ONCOMART_PUBLIC_DATA", "")) / "rotterdam.csv"
    if not file.is_file():
        shape = {"size": 3, "nodes": 20, "grade": 2}
        rows = pd.DataFrame({k: generator.integers(0, n, 2982) for k, n in shape.items()})
        rows = _followed(rows, -3 + rows @ [0.3, 0.05, 0.4], generator)
        return "a made-up cohort of Rotterdam's shape", rows
    data = pd.read_csv(file)
    years = data.rtime.where((data.recur == 1) | (data.death == 0), data.dtime) / 365.25
    return "Rotterdam", pd.DataFrame(
        {
            "size": data["size"].map({"<=20": 0, "20-50": 1, ">50": 2}),
            "nodes": data.nodes.clip(upper=19),
            "grade": 1 * (data.grade == 3),
            "time": years.clip(upper=HORIZON),
            "y": (data.recur | data.death) * (years <= HORIZON),
        }
    )


def _followed(
    rows: pd.DataFrame, log_rate: pd.Series, generator: np.random.Generator
) -> pd.DataFrame:
    """In whole days."""
    event = generator.exponential(np.exp(-log_rate))
    end = generator.uniform(0, 3 * HORIZON, len(rows)).clip(max=HORIZON)
    return rows.assign(time=np.ceil(np.minimum(event, end) * 365) / 365, y=1 * (event <= end))


@threadpool_limits.wrap(1, "blas")  # as in a study
def _ours(
    rows: pd.DataFrame, predictors: dict[str, Predictor], draws: int, seed: int
) -> tuple[Timing, float]:
    """From columns in memory to coefficients, their errors, and a C with its interval."""
    started = time.perf_counter()
    years, status = rows.time.to_numpy(), rows.y.to_numpy()
    trainer = CoxTrainer(Recipe(), training_data(rows, predictors, time=years, horizon=HORIZON))
    counts = np.eye(2)[status]
    model = trainer.fit(add_up(trainer.group, counts, trainer.size))
    assert model.covariance.size
    follow_up = FollowUp(years, status, np.ones(len(rows)), HORIZON)
    found = harrell_c(model.probabilities()[trainer.group, 1], follow_up).value
    if draws:
        found -= optimism_of(trainer, model, counts, draws, seed)
    return Timing(time.perf_counter() - started), found


def _lifelines(rows: pd.DataFrame) -> tuple[Timing, float]:
    from lifelines import CoxPHFitter

    started = time.perf_counter()
    found = CoxPHFitter().fit(rows, "time", "y").concordance_index_
    return Timing(time.perf_counter() - started), found
