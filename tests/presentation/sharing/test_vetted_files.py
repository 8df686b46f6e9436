"""A model's file comes from outside."""

import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from oncomart.errors import InputError
from oncomart.learn.onnx import vetting


def add_step(model, operator, *constants, **attributes):
    names = [f"extra{position}" for position in range(len(constants))]
    for name, constant in zip(names, constants, strict=True):
        model.graph.initializer.append(numpy_helper.from_array(np.array(constant), name))
    model.graph.node.append(helper.make_node(operator, ["age", *names], ["extra"], **attributes))


def edit_card(model, **changes):
    [stored] = model.metadata_props
    stored.value = json.dumps(json.loads(stored.value) | changes)


def make_external(model):
    tensor = model.graph.initializer[0]
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="weights.bin")


def change_a_number(model):
    for tensor in model.graph.initializer:
        if len(tensor.dims) == 2:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor) * 2, tensor.name))


def add_a_looping_tree(model):
    branches = {f"nodes_{name}nodeids": [1, 0] for name in ("true", "false")}
    model.graph.node.append(
        helper.make_node(
            "TreeEnsembleRegressor",
            ["age"],
            ["extra"],
            domain="ai.onnx.ml",
            nodes_nodeids=[0, 1],
            nodes_modes=["BRANCH_LT"] * 2,
            **branches,
        )
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda model: add_step(model, "Tile", [1, 2]), "operator 'Tile'"),
        (lambda model: add_step(model, "Pad", [0, 0, 0, 10**7]), "values for each patient"),
        (make_external, "external data"),
        (add_a_looping_tree, "has a loop"),
        (change_a_number, "answers that are stored"),
        (lambda model: model.ClearField("metadata_props"), "no oncomart card"),
        (lambda model: edit_card(model, title="\x1b[2J"), "control characters"),
        (lambda model: edit_card(model, title="x" * 5000), "too long"),
        (lambda model: edit_card(model, inputs=[]), "does not describe"),
        (lambda model: edit_card(model, predicts={}), "names no outcome"),
        (lambda model: edit_card(model, holds_patient_rows=True), "patients' rows"),
        (lambda model: edit_card(model, classes=7), "card is damaged"),
    ],
)
def test_an_unfit_model_is_refused_with_its_cause(exported, change, cause):
    model = onnx.load(exported[1])
    change(model)
    with pytest.raises(InputError, match=cause):
        vetting.vetted(model.SerializeToString(), "theirs.onnx")


def test_a_damaged_or_huge_file_is_refused_and_nothing_is_kept(
    exported, lab, monkeypatch, tmp_path
):
    content, file = exported[1].read_bytes(), tmp_path / "theirs.onnx"
    for broken in (b"", b"not a model", content[: len(content) // 2]):
        file.write_bytes(broken)
        with pytest.raises(InputError, match=r"theirs\.onnx is refused"):
            lab.command("models", "import", file, "--as", "north")
    monkeypatch.setattr(vetting, "MOST_BYTES", 1000)
    with pytest.raises(InputError, match="larger than"):
        lab.command("models", "import", exported[1], "--as", "north")
    assert not list(lab.workspace.published.glob("*"))
