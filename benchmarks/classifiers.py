"""The six-classifier study on a million discharges, against the same search in scikit-learn.

Both sides search the same settings on the same split, refit, and are judged on the same held-out
rows. Only oncomart's time includes curves, intervals, odds ratios, ONNX files and a release.
"""

import json
import sys
from collections.abc import Callable
from importlib import import_module
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from benchmarks.harness import Measurement, time_command, time_oncomart

ROWS = 1_000_000
STUDY = "inpatient_prostate"
SEARCHED = ("knn", "naive_bayes", "tree", "svm_linear", "svm_kernel", "network")
MODELS = ("logistic", *SEARCHED)
ALLOWED_AUC_LOSS = 0.002
# The peer's two quadratic methods cannot take every row.
KNN_ROWS, KERNEL_ROWS_A_CLASS, JUDGED_ROWS = 50_000, 4_000, 30_000


def run(scale: float, seed: int, scratch: Path) -> list[Measurement]:
    rows, root, file = int(ROWS * scale), scratch / "workspace", scratch / "discharges.parquet"
    time_oncomart("init", root, "--synthetic")
    time_oncomart("synth", "discharges", "--rows", rows, "--seed", seed, "--out", file)
    time_oncomart("ingest", "discharges", file, "-w", root)
    path = root / "models_ml" / "studies" / f"{STUDY}.yml"
    study = yaml.safe_load(path.read_text())
    for other in path.parent.glob("*.yml"):
        other.unlink()
    time_oncomart("refresh", "-w", root)
    study["models"] = {name: study["models"][name] for name in MODELS}
    path.write_text(yaml.safe_dump(study, sort_keys=False))

    ours = time_oncomart("train", STUDY, "-w", root)
    our_aucs = _hand_over(root, study, scratch)
    peer = time_command(sys.executable, "-m", "benchmarks.classifiers", scratch)
    peer_aucs = json.loads((scratch / "aucs.json").read_text())
    behind = [name for name in MODELS if our_aucs[name] < peer_aucs[name] - ALLOWED_AUC_LOSS]
    aucs = ", ".join(f"{name} {our_aucs[name]:.4f} v {peer_aucs[name]:.4f}" for name in MODELS)
    remark = (
        f"held-out AUCs: {aucs}; more than {ALLOWED_AUC_LOSS} behind: {', '.join(behind) or 'none'}"
        f"; the peer's kNN learns from {KNN_ROWS:,} rows and its kernel SVM from "
        f"{KERNEL_ROWS_A_CLASS:,} a class, and both are tuned on {JUDGED_ROWS:,}"
    )
    task = f"Six-classifier study of {rows:,} discharges, from the mart"
    return [Measurement(task, ours, "scikit-learn on rows", peer, remark)]


def _hand_over(root: Path, study: dict[str, Any], scratch: Path) -> dict[str, float]:
    """Write the peer's rows, splits and grids, and return oncomart's held-out AUCs."""
    import pandas as pd

    from oncomart.learn.tuning.splits import Folded
    from oncomart.release.reader import open_release
    from oncomart.studies.study_file import BUCKETS
    from oncomart.workspace import Workspace

    seed = study["validation"]["seed"]
    release = open_release(Workspace.open(root))
    with release.connect() as connection:
        frame = connection.sql(
            f"select {', '.join(study['predictors'])}, prostate_cancer, "
            f"md5_number_lower('{seed}:' || coalesce(patient_id, record_id)) % {BUCKETS} as bucket "
            f"from marts.{study['table']} where sex = 'male' and age_years >= 35"
        ).df()
        judged = connection.sql(
            "select model, value, n from results.metrics "
            "where metric = 'auc' and evaluation = 'holdout' and subgroup = 'all'"
        ).fetchall()
    y, bucket = frame.pop("prostate_cancer").to_numpy(int), frame.pop("bucket").to_numpy(int)
    x = pd.get_dummies(frame, dummy_na=True).drop(columns="race_white").to_numpy(float)
    held = bucket < round(study["validation"]["holdout"] * BUCKETS)
    if {n for _, _, n in judged} != {held.sum()}:
        raise RuntimeError("the two sides would not be judged on the same rows")
    x = x[:, np.ptp(x[~held], axis=0) > 0]
    folded = Folded(x[~held], np.eye(2)[y[~held]], bucket[~held])
    tuning = [np.isin(bucket[~held], split.training_buckets) for split in folded.splits]
    x = (folded.ruler(x) - folded.whole.mean) / folded.whole.unit
    np.savez(scratch / "rows.npz", x=x, y=y, held=held, tuning=tuning, flags=folded.whole.is_flag)
    grids = {
        name: import_module(f"oncomart.learn.families.{name}").FAMILY.grid(folded.whole)
        for name in SEARCHED
    }
    (scratch / "grids.json").write_text(json.dumps({"logistic": {}, **grids}))
    return {model: value for model, value, _ in judged}


def _fit_peer(name: str, x: Any, y: Any, flags: Any, settings: dict[str, Any]) -> Callable:
    """A function from rows to probabilities, or to margins for a support vector machine."""
    from scipy.special import softmax
    from scipy.stats import entropy
    from sklearn import linear_model, naive_bayes, neighbors, neural_network, svm, tree

    match name:
        case "logistic":
            model = linear_model.LogisticRegression(C=np.inf, solver="newton-cholesky")
        case "knn":
            share = min(KNN_ROWS / len(y), 1)  # the grid of k goes with the root of the rows
            k = max(round(settings["neighbours"] * share**0.5), 1)
            model = neighbors.KNeighborsClassifier(k, algorithm="brute")
            x, y = x[:KNN_ROWS], y[:KNN_ROWS]
        case "naive_bayes":
            normal = naive_bayes.GaussianNB().fit(x[:, ~flags], y)
            bernoulli = naive_bayes.BernoulliNB(alpha=settings["smoothing"], fit_prior=False)
            bernoulli.fit(x[:, flags], y)
            return lambda at: softmax(
                normal.predict_joint_log_proba(at[:, ~flags])
                + bernoulli.predict_joint_log_proba(at[:, flags]),
                axis=1,
            )[:, 1]
        case "tree":
            model = tree.DecisionTreeClassifier(
                criterion="log_loss",
                max_depth=settings["max_depth"],
                min_samples_leaf=settings["min_leaf"],
                ccp_alpha=settings["complexity"] * entropy(np.bincount(y), base=2),
                random_state=0,
            )
        case "svm_linear":
            cost = 1 / (2 * settings["penalty"] * len(y))
            return svm.LinearSVC(C=cost, class_weight="balanced").fit(x, y).decision_function
        case "svm_kernel":
            kept = np.concatenate([np.flatnonzero(y == c)[:KERNEL_ROWS_A_CLASS] for c in (0, 1)])
            cost = 1 / (2 * settings["penalty"] * len(y))
            machine = svm.SVC(C=cost, gamma=settings["gamma"], class_weight="balanced")
            return machine.fit(x[kept], y[kept]).decision_function
        case _:
            batch = min(1_024, len(y) // 100)
            model = neural_network.MLPClassifier(
                (settings["hidden"],),
                activation="tanh",
                alpha=settings["decay"] * batch / len(y),
                batch_size=batch,
                learning_rate_init=0.005,
                n_iter_no_change=3,
                random_state=0,
            )
            x = x.astype(np.float32)
    model.fit(x, y)
    return lambda at: model.predict_proba(at)[:, 1]


def _run_peer(scratch: Path) -> None:
    from sklearn.metrics import log_loss, roc_auc_score

    with np.load(scratch / "rows.npz") as saved:
        every_x, every_y, held, tuning, flags = (saved[name] for name in saved.files)
    x, y, aucs = every_x[~held], every_y[~held], {}

    def loss(name: str, settings: dict[str, Any], training: Any) -> float:
        predict = _fit_peer(name, x[training], y[training], flags, settings)
        judged = np.flatnonzero(~training)[: JUDGED_ROWS if name in ("knn", "svm_kernel") else None]
        if name.startswith("svm"):
            return -roc_auc_score(y[judged], predict(x[judged]))
        return log_loss(y[judged], predict(x[judged]))

    for name, grid in json.loads((scratch / "grids.json").read_text()).items():
        candidates = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
        losses = [sum(loss(name, c, split) for split in tuning) for c in candidates if grid]
        predict = _fit_peer(name, x, y, flags, candidates[np.argmin(losses) if grid else 0])
        aucs[name] = roc_auc_score(every_y[held], predict(every_x[held]))
    (scratch / "aucs.json").write_text(json.dumps(aucs))


if __name__ == "__main__":
    _run_peer(Path(sys.argv[1]))
