"""Every family, from raw columns to the file that is stored."""

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose
from onnx.reference import ReferenceEvaluator

from oncomart.learn.families import FAMILY_NAMES, family_named
from oncomart.learn.features.patterns import add_up
from oncomart.learn.onnx.base_model import Base
from oncomart.learn.onnx.vetting import vetted
from tests.followed import HORIZON, PATIENT, ROWS, STATUS

COLUMNS = {
    "age": np.where(np.arange(400) % 11, ROWS["age"], np.nan),
    "marker": ROWS["marker"],
    "dose": ROWS["flag"],
    "group": np.array(["a", "b", "c"])[PATIENT % 3],
}
QUICK = {
    "boosting": {"max_depth": 3, "rounds": 20},
    "forest": {"trees": 7, "min_leaf": 15, "features": 0.5},
    "network": {"hidden": 3, "decay": 1},
}


@pytest.fixture(scope="module")
def fit(train):
    def family(name, classes=2, rows=COLUMNS, predictors=None):
        outcome, data, recipe = STATUS % classes, {}, {"options": QUICK.get(name, {})}
        if name == "cox":
            data = {"time": np.minimum(ROWS["months"], HORIZON), "horizon": HORIZON}
            recipe = {"interactions": [["age", "group"]]}
        if name == "combined":
            data, recipe = (
                {"bases": [Base(family("tree", 2, rows).stored(), ("1",))]},
                {"of": ["a"]},
            )
        return train(rows, outcome, predictors, data=data, family=name, **recipe)

    return family


@pytest.mark.filterwarnings("ignore:invalid value:RuntimeWarning")
@pytest.mark.parametrize(
    ("name", "classes"),
    [(name, 2) for name in FAMILY_NAMES]
    + [(name, 3) for name in ("logistic", "cox", "tree", "forest", "network", "knn")],
)
def test_a_graph_is_valid_and_the_same_in_onnxs_own_runtime(fit, name, classes):
    found = fit(name, classes, predictors={"marker": {"transform": "log2", "spline": 3}})
    stored = found.stored()
    model = onnx.load_from_string(stored.content)
    onnx.checker.check_model(model, full_check=True)
    columns = {item.name: found.columns[item.name][:60] for item in stored.card.inputs}
    reference = ReferenceEvaluator(model).run(None, {k: v[:, None] for k, v in columns.items()})
    outputs = stored.outputs(columns)
    for ours, theirs in zip(outputs.values(), reference, strict=True):
        assert_allclose(ours, theirs, rtol=0, atol=1e-12)
    assert_allclose(outputs["probabilities"][:, 1], found.risk[:60], rtol=0, atol=1e-12)
    assert found.model.holds_patient_rows == (name in ("knn", "svm_kernel"))
    if not found.model.holds_patient_rows:  # another hospital would accept it
        assert vetted(stored.content, name).card.inputs == stored.card.inputs
    has_trees = name in ("tree", "forest", "boosting", "combined")
    assert (stored.card.smallest_leaf is not None) == has_trees


@pytest.mark.parametrize("name", FAMILY_NAMES)
def test_a_unit_or_an_origin_changes_no_risk(fit, name):
    moved = {"age": COLUMNS["age"] * 3.1e9, "marker": COLUMNS["marker"] + 2e9}
    moved["dose"] = COLUMNS["dose"] * 1e-9 + 5e-9
    wanted, found = fit(name), fit(name, rows=COLUMNS | moved)
    assert_allclose(found.stored().run(found.columns).probability, wanted.risk, atol=1e-6)


def test_the_card_counts_the_patients_of_the_smallest_leaf(train):
    rows = {"stage": np.repeat([0.0, 1, 2], [50, 30, 12])}
    sick = np.r_[np.arange(50) < 5, np.arange(30) < 15, np.arange(12) < 11]
    options = {"max_depth": 2, "min_leaf": 5, "complexity": 0}
    found = train(rows, sick, family="tree", options=options)
    assert found.stored().card.smallest_leaf == 12
    assert found.stored(count=np.full(92, 2.0)).card.smallest_leaf == 24
    assert found.stored(patient=np.arange(92) // 4).card.smallest_leaf == 3


def test_no_leaf_of_boosting_describes_a_few_rows(fit):
    assert 20 <= fit("boosting").stored().card.smallest_leaf < 100


def test_only_the_regressions_take_a_time():
    assert [name for name in FAMILY_NAMES if family_named(name).takes_time] == ["combined", "cox"]


def test_a_trees_conditions_are_in_the_inputs_own_unit(train):
    rows, options = {"psa": np.repeat([2.0, 4, 9, 30], 25)}, {"min_leaf": 5, "complexity": 0.1}
    found = train(
        rows, rows["psa"] > 5, {"psa": {"transform": "log2"}}, family="tree", options=options
    )
    assert [node.condition for node in found.model.learner.tree] == ["all", "psa < 6", "psa ≥ 6"]


def test_a_tree_with_nothing_to_tune_is_fitted_beside_slow_families(train):
    options = {"max_depth": 9, "min_leaf": 2, "complexity": 0}
    found = train(COLUMNS, STATUS == 1, family="tree", options=options)
    counts = add_up(found.trainer.group, found.counts)
    assert found.trainer.fit(counts, curves=True).learner.tree == found.model.learner.tree
