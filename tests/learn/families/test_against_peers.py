"""Each family on patterns against an independent implementation on rows."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit, xlogy
from sklearn.kernel_approximation import Nystroem
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from oncomart.learn.families import naive_bayes, network, svm_kernel, svm_linear
from oncomart.learn.tuning.splits import Folded

ANSWERS = Path(__file__).parents[2] / "stats" / "answers"


def patterns_of(rows):
    """The patterns, and the rows on the same ruler."""
    folded = Folded(rows.x, rows.counts, rows.folds)
    return folded.whole, rows._replace(x=folded.ruler(rows.x))


def leaves(learner):
    parents = {node.parent for node in learner.tree}
    return sorted(list(node.counts) for node in learner.tree if node.node not in parents)


@pytest.mark.parametrize("outcome", ["y", "grade"])
def test_the_tree_is_rparts(fit, outcome):
    cohort = np.genfromtxt(ANSWERS / "cohort.csv", delimiter=",", names=True)
    wanted = json.loads((ANSWERS / "answers.json").read_text())["trees"][outcome]
    x, y = np.c_[cohort["age"], cohort["marker"], cohort["flag"]], cohort[outcome].astype(int)
    learner = fit("tree", x, np.eye(y.max() + 1)[y], max_depth=3, min_leaf=12, complexity=0)
    assert leaves(learner) == sorted(wanted["leaves"])
    (leaf,) = learner.model.leaves(learner.ruler(np.array(wanted["grid"])))
    counts = learner.model.counts[leaf]
    assert_allclose(counts / counts.sum(axis=1, keepdims=True), wanted["shares"], atol=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_tree_on_patterns_is_scikit_learns_on_rows(draw, fit, classes):
    rows = draw(20_000, 7, classes)
    learner = fit("tree", rows.x, rows.counts, max_depth=5, min_leaf=150, complexity=0)
    peer = DecisionTreeClassifier(max_depth=5, min_samples_leaf=150).fit(rows.x, rows.y)
    assert len(leaves(learner)) == peer.get_n_leaves()
    assert_allclose(learner.predict(rows.x), peer.predict_proba(rows.x), atol=1 / 150)


@pytest.mark.parametrize("complexity", [0.001, 0.005, 0.02, 0.5])
def test_pruning_finds_the_best_of_all_subtrees(draw, fit, complexity):
    rows = draw(1_500, 8)
    full, pruned = (
        fit("tree", rows.x, rows.counts, max_depth=4, min_leaf=10, complexity=c)
        for c in (0, complexity)
    )

    def subtrees(node):
        yield [list(node.counts)]
        if children := [child for child in full.tree if child.parent == node.node]:
            yield from (left + right for left, right in product(*map(subtrees, children)))

    def deviance(counts):
        return -2 * xlogy(counts, counts / np.sum(counts, axis=1, keepdims=True)).sum()

    price = complexity * deviance([full.tree[0].counts])
    best = min(subtrees(full.tree[0]), key=lambda tips: deviance(tips) + price * len(tips))
    assert leaves(pruned) == sorted(best)


def test_the_diagram_reads_as_the_tree_predicts(fit):
    x = np.array([[60.0, 1, 0], [70, 1, 0], [70, 1, 1]])
    counts = np.array([[100, 0], [20, 20], [5, 35]])
    learner = fit("tree", x, counts, max_depth=3, min_leaf=5, complexity=0)
    assert learner.tree == [
        (0, None, "all", (125, 55)),
        (1, 0, "age < 65", (100, 0)),
        (2, 0, "age ≥ 65", (25, 55)),
        (3, 2, "not smoker", (20, 20)),
        (4, 2, "smoker", (5, 35)),
    ]
    at_edge = learner.predict(np.array([[64.999, 1, 0], [65, 1, 0]]))[:, 1]
    assert_allclose(at_edge, [(0 + 55 / 180) / 101, (20 + 55 / 180) / 41], atol=2e-7)


@pytest.mark.parametrize("classes", [2, 3])
def test_naive_bayes_on_patterns_is_scikit_learns_on_rows(draw, classes):
    sample, rows = patterns_of(draw(3_000, 9, classes))
    numbers, flags = rows.x[:, :2], rows.x[:, 2:]
    normal = GaussianNB(var_smoothing=0).fit(numbers, rows.y)
    bernoulli = BernoulliNB(alpha=1e-9, fit_prior=False).fit(flags, rows.y)
    joint = normal.predict_joint_log_proba(numbers) + bernoulli.predict_joint_log_proba(flags)
    found = naive_bayes.raw_model(sample, 1e-9).log_odds(rows.x)
    assert_allclose(found, joint[:, 1:] - joint[:, :1], atol=1e-8)


def test_naive_bayes_is_not_made_overconfident_by_a_repeated_predictor(draw, fit):
    rows = draw(5_000, 10)
    once, thrice = rows.x[:, [0]], rows.x[:, [0, 0, 0]]
    assert_allclose(
        fit("naive_bayes", thrice, rows.counts, smoothing=1).predict(thrice),
        fit("naive_bayes", once, rows.counts, smoothing=1).predict(once),
    )


def peer_margins(features, y, penalty):
    machine = LinearSVC(
        C=1 / (2 * penalty * len(y)), class_weight="balanced", intercept_scaling=300, tol=1e-12
    )
    return machine.fit(features, y).decision_function(features)


def test_the_linear_machine_is_liblinears(draw):
    rows = draw(2_000, 11)
    sample, rows = patterns_of(rows)
    model = svm_linear.FAMILY.fit(sample, {"penalty": 0.01}, 1)
    wanted = peer_margins((rows.x - sample.mean) / sample.unit, rows.y, 0.01)
    assert_allclose(model.log_odds(rows.x)[:, 0], wanted, atol=1e-4)


def test_the_kernel_machine_is_exact_when_every_row_is_a_landmark(draw):
    rows = draw(190, 12)
    sample, rows = patterns_of(rows)
    model = svm_kernel.FAMILY.fit(sample, {"gamma": 0.3, "penalty": 0.003}, 1)
    features = Nystroem(gamma=0.3, n_components=190).fit_transform(rows.x / sample.unit)
    assert_allclose(model.log_odds(rows.x)[:, 0], peer_margins(features, rows.y, 0.003), atol=1e-3)
    assert model.bounds() == []


@pytest.mark.parametrize("k", [1, 7, 60])
def test_neighbours_are_the_k_nearest_rows_and_all_that_tie(draw, fit, k):
    rows = draw(300, 13)
    ages, at = rows.x[:, :1], np.arange(45.0, 81)[:, None]
    distance = np.abs(at - ages.T)
    inside = distance <= np.sort(distance, axis=1)[:, [k - 1]]
    wanted = (inside @ rows.y + rows.y.mean()) / (inside.sum(axis=1) + 1)
    learner = fit("knn", ages, rows.counts, neighbours=k)
    shift = logit(learner.predict(at)[:, 1]) - logit(wanted)
    assert np.ptp(shift) < 1e-9
    assert_allclose(learner.predict(ages)[:, 1].mean(), rows.y.mean())


def test_boosting_does_not_overshoot_on_a_strong_sign_of_a_rare_outcome(fit):
    x, counts = np.array([[0.0], [1]]), np.array([[1e6, 500], [300, 300]])
    learner = fit("boosting", x, counts, max_depth=1, learning_rate=0.5, rounds=150)
    assert_allclose(learner.predict(x)[:, 1], [500 / 1_000_500, 0.5], rtol=0.1)


def test_boostings_graph_has_scikit_learns_leaves(draw, fit):
    rows = draw(2_000, 14)
    learner = fit("boosting", rows.x, rows.counts, max_depth=3, rounds=12)
    model, x = learner.model, learner.ruler(rows.x)
    sums = np.array(list(model.classifier.staged_decision_function(x)))
    for leaf, value in zip(model.leaves(x), np.diff(sums, axis=0, prepend=0), strict=True):
        assert len(set(leaf)) == len(set(zip(leaf, value.round(9), strict=True)))
        assert len(set(leaf)) == len(set(value.round(9)))
    assert_allclose((model.log_odds(x) - model.shift)[:, 0], sums[-1], atol=12 * 2**-17)


def test_the_network_on_patterns_is_scikit_learns_on_rows(draw, fit):
    sample, rows = patterns_of(draw(3_000, 15))
    model = network.FAMILY.fit(sample, {"hidden": 2, "decay": 5, "iterations": 300}, 1)
    x = (rows.x - sample.mean) / sample.unit
    peer = MLPClassifier(
        [2], "tanh", solver="lbfgs", alpha=5, tol=1e-7, max_iter=300, random_state=1
    )
    assert_allclose(model.predict(rows.x), peer.fit(x, rows.y).predict_proba(x), atol=0.01)
