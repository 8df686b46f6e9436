"""What every family promises, and the traps of the usual ONNX converters that it avoids."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from oncomart.learn.families import FAMILY_NAMES, checked, family_named
from oncomart.learn.onnx.card import Card, Input
from oncomart.learn.onnx.graph import Graph
from oncomart.learn.onnx.runtime import StoredModel
from oncomart.learn.recipe import Recipe
from oncomart.learn.tuning.classifier import TunedFamily
from oncomart.learn.tuning.splits import Folded
from oncomart.stats.calibration import Calibration
from oncomart.stats.roc import auc
from oncomart.stats.types import NotEstimable

TUNED = [name for name in FAMILY_NAMES if isinstance(family_named(name), TunedFamily)]
TWO_CLASSES_ONLY = ("svm_linear", "svm_kernel", "boosting")


def compiled(learner, width):
    graph, names = Graph(), [f"x{column}" for column in range(width)]
    inputs = tuple(Input(name=name, kind="number", label=name) for name in names)
    outputs = {"probabilities": learner.write(graph, graph.side_by_side(names))}
    model = StoredModel(graph.finish(Card(name="test", inputs=inputs), outputs))
    return lambda x: model.outputs(dict(zip(names, x.T, strict=True)))["probabilities"]


@pytest.fixture(scope="module", params=TUNED)
def family(request):
    return request.param


@pytest.fixture(scope="module")
def training(draw):
    return draw(8_000, 1)


@pytest.fixture(scope="module")
def learner(family, training, fit):
    return fit(family, training.x, training.counts, training.folds, curves=True)


@pytest.fixture(scope="module")
def run_onnx(learner):
    return compiled(learner, 4)


def test_new_rows_get_good_probabilities_at_the_true_prevalence(family, learner, draw):
    x, _, _, truth = draw(10_000, 2)
    predicted = learner.predict(x)
    risk = predicted[:, 1]
    assert_allclose(predicted.sum(axis=1), 1)
    assert predicted.min() > 0
    shortfall = auc(truth, truth, 1 - truth) - auc(risk, truth, 1 - truth)
    assert shortfall < (0.05 if family == "tree" else 0.02)  # steps fit a smooth risk badly
    assert risk.mean() == pytest.approx(truth.mean(), rel=0.06)
    assert Calibration(risk, truth, 1 - truth).slope().value == pytest.approx(1, abs=0.15)


def test_onnx_agrees_on_training_rows_split_points_and_far_values(run_onnx, learner, training):
    probes = [training.x[:1_000], training.x[:50] * 1e3, -training.x[:50]]
    for feature, halfway in enumerate([np.arange(50, 76, 0.5), np.arange(20) * 0.35, [0.5], [0.5]]):
        for value in (*halfway, *np.nextafter(halfway, -np.inf), *np.nextafter(halfway, np.inf)):
            probes.append(training.x[:20].copy())
            probes[-1][:, feature] = value
    x = np.vstack(probes)
    found = run_onnx(x)
    assert found.dtype == np.float64
    assert_allclose(found, learner.predict(x), rtol=0, atol=1e-13)
    assert found.min() > 0 and found.max() < 1


@pytest.mark.parametrize("rows", [0, 1, 32, 33])
def test_any_number_of_rows_runs(run_onnx, learner, training, rows):
    assert_allclose(run_onnx(training.x[:rows]), learner.predict(training.x)[:rows])


def test_a_missing_value_spoils_no_other_row(run_onnx, learner, training):
    x = np.vstack([training.x[:9], np.full(4, np.nan)])
    assert_allclose(run_onnx(x)[:-1], learner.predict(x[:-1]))


def test_patterns_in_any_order_equal_rows(family, learner, training, fit):
    keys, pattern = np.unique(np.c_[training.x, training.folds], axis=0, return_inverse=True)
    counts = np.column_stack([np.bincount(pattern, column) for column in training.counts.T])
    keys, counts = np.vstack([keys, [99, 9, 0.5, 0, 3]]), np.vstack([counts, [0, 0]])
    order = np.random.default_rng(0).permutation(len(keys))
    again = fit(family, keys[order, :-1], counts[order], keys[order, -1].astype(int))
    assert again.chosen == learner.chosen
    assert_array_equal(again.predict(training.x[:500]), learner.predict(training.x[:500]))


def test_chosen_settings_give_the_same_model_without_a_search(family, learner, training, fit):
    again = fit(family, training.x, training.counts, training.folds, **learner.chosen)
    assert_array_equal(again.predict(training.x[:500]), learner.predict(training.x[:500]))


def test_curves_show_the_search_and_the_value_of_more_rows(family, learner):
    kinds = {"learning", "validation", *(["loss"] if family == "network" else [])}
    assert {(p.kind, p.series) for p in learner.curves} == {
        (kind, series) for kind in kinds for series in ("training", "validation")
    }
    held_out = [p for p in learner.curves if p.series == "validation"]
    best = min((p for p in held_out if p.kind == "validation"), key=lambda p: p.y)
    assert learner.chosen[best.x_label] == best.x
    learning = [p for p in held_out if p.kind == "learning"]
    assert learning[0].x < learning[-1].x <= 0.85 * 8_000
    assert learning[0].y > learning[-1].y


def test_models_that_store_patterns_say_so(family, learner):
    assert learner.model.holds_patient_rows == (family in ("knn", "svm_kernel"))
    assert bool(learner.tree) == (family == "tree")


def test_three_classes(family, draw, fit):
    rows = draw(6_000, 3, classes=3)
    if family in TWO_CLASSES_ONLY:
        with pytest.raises(NotEstimable, match="two classes only"):
            fit(family, rows.x, rows.counts)
        return
    learner = fit(family, rows.x, rows.counts)
    predicted = learner.predict(rows.x)
    assert_allclose(predicted.mean(axis=0), rows.counts.mean(axis=0), atol=0.02)
    assert auc(predicted[:, 2], rows.counts[:, 2], 1 - rows.counts[:, 2]) > 0.75
    assert_allclose(compiled(learner, 4)(rows.x), predicted, rtol=0, atol=1e-9)


def test_noise_is_not_learned(family, fit):
    random = np.random.default_rng(4)
    x, y = random.normal(size=(1_000, 4)), 1 * (random.random(500) < 0.2)
    risk = fit(family, x[:500], np.eye(2)[y]).predict(x[500:])[:, 1]
    assert risk.std() < 0.05


@pytest.mark.parametrize("case", ["separated", "constant", "one flag", "large units"])
def test_awkward_cohorts_give_usable_models(family, fit, case):
    y = np.arange(63) % 3 // 2
    x = {
        "separated": np.c_[y * 10 + np.arange(63) / 63, np.full(63, 0.1)],
        "constant": np.full((63, 1), 2.5),
        "one flag": np.c_[y * 1.0],
        "large units": np.c_[1e6 + y + np.arange(63) / 40, np.arange(63) * 1e-9],
    }[case]
    learner = fit(family, x, np.eye(2)[y], curves=True)
    risk = learner.predict(x)[:, 1]
    assert risk.min() > 0 and risk.max() < 1
    assert risk.mean() == pytest.approx(1 / 3, abs=0.08)
    assert auc(risk, y, 1 - y) >= (0.5 if case == "constant" else 0.75)
    assert_allclose(compiled(learner, x.shape[1])(x)[:, 1], risk, rtol=0, atol=1e-7)


def test_one_event_is_too_few_to_tune_on(family, fit):
    with pytest.raises(NotEstimable, match="too few rows"):
        fit(family, np.c_[np.arange(50.0)], np.eye(2)[1 * (np.arange(50) == 7)])


@pytest.mark.parametrize("name", ["tree", "knn", "svm_kernel", "network", "boosting", "forest"])
def test_flexible_families_learn_an_interaction(fit, name):
    random = np.random.default_rng(5)
    x = random.integers(-5, 6, (5_000, 2)) * 1.0
    truth = expit(-1 + x[:, 0] * x[:, 1] / 4)
    risk = fit(name, x, np.eye(2)[1 * (random.random(5_000) < truth)]).predict(x)[:, 1]
    assert auc(risk, truth, 1 - truth) > auc(truth, truth, 1 - truth) - 0.02


@pytest.mark.slow
def test_many_distinct_patterns_are_bounded_and_stay_calibrated(family, fit):
    random = np.random.default_rng(6)
    x = random.normal(size=(130_000, 2))
    truth = expit(-3 + x[:, 0])
    learner = fit(family, x, np.eye(2)[1 * (random.random(len(x)) < truth)])
    assert (learner.bounds is None) == (family in ("naive_bayes", "tree"))
    risk, truth = learner.predict(x[:10_000])[:, 1], truth[:10_000]
    assert risk.mean() == pytest.approx(truth.mean(), rel=0.05)
    assert auc(risk, truth, 1 - truth) > auc(truth, truth, 1 - truth) - 0.01


def test_splits_keep_each_bucket_on_one_side():
    folds = np.arange(400) % 17
    folded = Folded(np.c_[folds * 1.0], np.ones((400, 2)), folds)
    assert len(folded.splits) == 5
    for training, validation, _ in folded.splits:
        assert not set(training.x[:, 0]) & set(validation.x[:, 0])
        assert training.rows + validation.rows == 800


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("jungle", {}, "family must be one of"),
        ("logistic", {"depth": 3}, "family logistic takes no `options`"),
        ("tree", {"depth": 3}, "no option depth; it has max_depth"),
        ("tree", {"max_depth": 2.5}, "whole number from 1 to 16"),
        ("tree", {"max_depth": True}, "whole number"),
        ("tree", {"complexity": float("nan")}, "a number from 0 to 1"),
        ("knn", {"neighbours": []}, "or a list of them"),
        ("knn", {"neighbours": [5, "many"]}, "whole number"),
        ("knn", {"neighbours": list(range(1, 300))}, "more than 200 combinations"),
    ],
)
def test_bad_options_are_named(name, options, message):
    with pytest.raises(ValueError, match=message):
        checked(Recipe(family=name, options=options))


def test_a_number_that_yaml_read_as_text_is_a_number(fit, training):
    assert fit("svm_linear", training.x, training.counts, penalty="1e-3").chosen["penalty"] == 0.001


def test_checking_options_imports_nothing_heavy():
    check = """
import sys
from oncomart.learn.families import FAMILY_NAMES, family_named
list(map(family_named, FAMILY_NAMES))
assert not {"sklearn", "onnx", "onnxruntime", "scipy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", check], check=True)
