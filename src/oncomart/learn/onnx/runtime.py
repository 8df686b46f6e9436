"""Running a stored ONNX model. Batch scores, lookups and published equations all come here."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime

from oncomart.errors import OncomartError
from oncomart.learn.onnx.card import CARD_PROPERTY, Card, refusals
from oncomart.learn.trainer import settled
from oncomart.stats.types import Floats

PARITY_TOLERANCE = 1e-6
ROWS_AT_ONCE = 20_000  # bounds the memory of the graph's intermediate values
# Rows left over from a whole vector go through other code, whose last digit differs.
_VECTOR_ROWS = 16


@dataclass(frozen=True)
class Answers:
    """One row for each input row. Outputs are NaN where `reason` says why."""

    outputs: dict[str, Floats]
    reason: np.ndarray
    imputed: np.ndarray

    @property
    def probability(self) -> Floats:
        """The chance of any class but the reference."""
        return settled(self.outputs["probabilities"][:, 1:].sum(axis=1))


class StoredModel:
    def __init__(self, content: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self.content = content
        self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        properties = self._session.get_modelmeta().custom_metadata_map
        self.card = Card.model_validate_json(properties[CARD_PROPERTY])

    @classmethod
    def load(cls, path: Path) -> "StoredModel":
        """Open a model, and check that this runtime still gives the answers stored with it."""
        content = path.read_bytes()
        try:
            model = cls(content)
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise OncomartError(f"{path} is damaged: restore it, or train again") from error
        if not model.gives_stored_answers():
            raise OncomartError(
                f"{path} no longer gives the answers stored with it under onnxruntime "
                f"{onnxruntime.__version__}. Go back to the earlier runtime, or train again."
            )
        return model

    def gives_stored_answers(self) -> bool:
        if not (probe := self.card.probe):
            return True
        inputs = {name: np.array(values, float) for name, values in probe.inputs.items()}
        return agree(self.outputs(inputs)["probabilities"], np.array(probe.probabilities, float))

    def outputs(self, columns: Mapping[str, Floats]) -> dict[str, Floats]:
        rows = len(columns[self.card.inputs[0].name])
        padded = (rows + -rows % _VECTOR_ROWS, 1)
        feed = {
            i.name: np.resize(np.asarray(columns[i.name], float), padded) for i in self.card.inputs
        }
        pieces = [
            self._session.run(None, {k: v[start : start + ROWS_AT_ONCE] for k, v in feed.items()})
            for start in range(0, max(rows, 1), ROWS_AT_ONCE)
        ]
        names = [output.name for output in self._session.get_outputs()]
        joined = (np.concatenate(each)[:rows] for each in zip(*pieces, strict=True))
        return dict(zip(names, joined, strict=True))

    def run(self, columns: Mapping[str, Floats]) -> Answers:
        outputs = self.outputs(columns)
        refused = np.isnan(next(iter(outputs.values()))[:, 0])
        reason = np.full(len(refused), None, object)
        reason[refused] = "the model gives no answer here"
        for rows, why in reversed(list(refusals(self.card.inputs, columns))):
            reason[rows] = why
        imputed = np.full(len(refused), "", object)
        for item in self.card.inputs:
            if item.if_missing == "impute":
                rows = np.isnan(columns[item.name]) & ~refused
                imputed[rows] = [f"{a}, {item.name}" if a else item.name for a in imputed[rows]]
        return Answers(outputs, reason, imputed)


def agree(found: Floats, wanted: Floats) -> bool:
    return np.allclose(found, wanted, rtol=0, atol=PARITY_TOLERANCE, equal_nan=True)
