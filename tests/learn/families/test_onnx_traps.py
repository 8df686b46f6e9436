"""Conversions that change a model's answers without an error. The parity gate refuses each."""

from dataclasses import dataclass

import numpy as np
import pytest
from onnx import TensorProto
from skl2onnx import to_onnx
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from oncomart.learn.onnx.assembling import OPSETS
from oncomart.learn.onnx.card import Card, Input
from oncomart.learn.onnx.parity import export
from oncomart.stats.types import NotEstimable

INPUTS = (
    Input(name="age", label="Age", kind="number", low=50, high=75),
    Input(name="marker", label="Marker", kind="number", low=0, high=6.3),
)
CARD = Card(name="trap", inputs=INPUTS, classes=("no", "yes"))
TRAPS = {
    "a scaler inside a calibrated machine": CalibratedClassifierCV(
        make_pipeline(StandardScaler(), SVC())
    ),
    "a plain machine's margins": SVC(),
    "a scaler before a tree": make_pipeline(
        StandardScaler(), DecisionTreeClassifier(random_state=0)
    ),
    "histogram boosting": HistGradientBoostingClassifier(max_iter=10),
    "tied neighbours": KNeighborsClassifier(5),
    "isotonic calibration": CalibratedClassifierCV(LogisticRegression(), method="isotonic"),
    "bands in float32": make_pipeline(
        KBinsDiscretizer(5, encode="onehot-dense", strategy="uniform"), LogisticRegression()
    ),
}


@dataclass
class Converted:
    """An estimator as skl2onnx converts it by default."""

    estimator: object

    def smallest_leaf(self, *training):
        return None

    def predict(self, columns):
        x = np.column_stack([columns[item.name] for item in INPUTS])
        if hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict_proba(x)
        return 1 / (1 + np.exp(np.outer(self.estimator.decision_function(x), [1, -1])))

    def edges(self):
        return {"age": list(np.arange(50, 75, 0.5)), "marker": list(np.arange(18) * 0.35)}

    def in_graph(self, graph):
        x = np.zeros((1, 2), np.float32)
        model = to_onnx(self.estimator, x, options={"zipmap": False}, target_opset=OPSETS)
        raw = graph.side_by_side([item.name for item in INPUTS])
        known = graph.op("Where", graph.op("IsNaN", raw), 0.0, raw)
        found = graph.embed(
            model.SerializeToString(), {"X": graph.op("Cast", known, to=TensorProto.FLOAT)}
        )
        return {"probabilities": graph.number(found["probabilities"])}


@pytest.fixture(scope="module")
def gate(draw):
    rows = draw(600, 16)
    x = rows.x[:, :2]
    columns = {item.name: column for item, column in zip(INPUTS, x.T, strict=True)}
    return lambda estimator: export(Converted(estimator.fit(x, rows.y)), CARD, columns)


@pytest.mark.filterwarnings("ignore:Attribute `prob:FutureWarning")
@pytest.mark.parametrize("trap", TRAPS)
def test_the_gate_refuses(gate, trap):
    with pytest.raises(NotEstimable, match="parity"):
        gate(TRAPS[trap])


def test_the_gate_passes_a_sound_conversion(gate):
    assert gate(make_pipeline(StandardScaler(), LogisticRegression()))
