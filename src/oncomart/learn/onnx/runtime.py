"""Running a stored ONNX model. Batch scores, lookups and published equations all come here."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import onnxruntime

from oncomart.errors import OncomartError
from oncomart.learn.onnx.card import CARD_PROPERTY, Card, refusals
from oncomart.learn.onnx.fitted import settled
from oncomart.stats.types import Flags, Floats, Ints

if TYPE_CHECKING:
    import pyarrow as pa

PARITY_TOLERANCE = 1e-6
ROWS_AT_ONCE = 20_000  # bounds the memory of the graph's intermediate values
# Rows left over from a whole vector go through other code, whose last digit differs.
_VECTOR_ROWS = 16
_MOST_THREADS = 4


class Sayings(NamedTuple):
    """A text or None for each row, as its position among a few. The first is None."""

    codes: Ints
    texts: list[str | None]

    @classmethod
    def none(cls, rows: int) -> "Sayings":
        return cls(np.zeros(rows, np.int32), [None])

    def at(self, row: int) -> str | None:
        return self.texts[self.codes[row]]

    def or_else(self, other: "Sayings") -> "Sayings":
        if len(self.texts) == 1:
            return other
        later = np.where(other.codes, other.codes + len(self.texts) - 1, 0)
        return Sayings(np.where(self.codes, self.codes, later), self.texts + other.texts[1:])

    def also(self, rows: Flags, name: str) -> "Sayings":
        """With a name added to the lists of some rows."""
        chosen = np.flatnonzero(rows)
        before = self.codes[chosen]
        used = np.bincount(before, minlength=len(self.texts)) > 0
        codes = self.codes.copy()
        codes[chosen] = (np.cumsum(used) + len(self.texts) - 1)[before]
        longer = [", ".join(filter(None, (text, name))) for text in compress(self.texts, used)]
        return Sayings(codes, [*self.texts, *longer])

    def arrow(self) -> "pa.StringArray":
        import pyarrow as pa

        return pa.array(self.texts, pa.string()).take(pa.array(self.codes, mask=self.codes == 0))


@dataclass(frozen=True)
class Answers:
    """One row for each input row. Outputs are NaN where `reasons` says why."""

    outputs: dict[str, Floats]
    reasons: Sayings
    imputed: Sayings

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

    @cached_property
    def _answers_only(self) -> "StoredModel":
        """Without the steps that explain an answer, which are most of the work."""
        from oncomart.learn.onnx.assembling import without_outputs

        return StoredModel(without_outputs(self.content, {"contributions", "logit_error"}))

    def outputs(self, columns: Mapping[str, Floats]) -> dict[str, Floats]:
        given = {i.name: np.asarray(columns[i.name], float) for i in self.card.inputs}
        rows = len(next(iter(given.values())))

        def piece(start: int) -> list[Floats]:
            feed = {name: each[start : start + ROWS_AT_ONCE] for name, each in given.items()}
            count = min(rows - start, ROWS_AT_ONCE)
            if spare := -count % _VECTOR_ROWS:
                feed = {name: np.resize(each, count + spare) for name, each in feed.items()}
            found = self._session.run(None, {name: each[:, None] for name, each in feed.items()})
            return [each[:count] for each in found]

        if rows > ROWS_AT_ONCE:
            with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as threads:
                pieces = list(threads.map(piece, range(0, rows, ROWS_AT_ONCE)))
        else:
            pieces = [piece(0)]
        names = [output.name for output in self._session.get_outputs()]
        return dict(zip(names, map(np.concatenate, zip(*pieces, strict=True)), strict=True))

    def run(self, columns: Mapping[str, Floats], *, explained: bool = True) -> Answers:
        is_many = len(columns[self.card.inputs[0].name]) > ROWS_AT_ONCE
        outputs = (self._answers_only if is_many and not explained else self).outputs(columns)
        refused = np.isnan(next(iter(outputs.values()))[:, 0])
        reasons = Sayings(refused.astype(np.int32), [None, "the model gives no answer here"])
        theirs = {item.name: columns[item.name][refused] for item in self.card.inputs}
        positions = np.flatnonzero(refused)
        for rows, why in reversed(list(refusals(self.card.inputs, theirs))):
            reasons.codes[positions[rows]] = len(reasons.texts)
            reasons.texts.append(why)
        imputed = Sayings.none(len(refused))
        for item in self.card.inputs:
            if item.if_missing == "impute" and (gaps := np.isnan(columns[item.name])).any():
                imputed = imputed.also(gaps & ~refused, item.name)
        return Answers(outputs, reasons, imputed)


def agree(found: Floats, wanted: Floats) -> bool:
    return np.allclose(found, wanted, rtol=0, atol=PARITY_TOLERANCE, equal_nan=True)
