"""One ONNX file that another hospital can import, or run with onnxruntime alone."""

from pathlib import Path
from typing import Any

import onnx

from oncomart.errors import InputError
from oncomart.files import write_bytes
from oncomart.learn.onnx.assembling import with_card
from oncomart.learn.onnx.card import Card
from oncomart.learn.onnx.vetting import vetted
from oncomart.presentation.sharing.outgoing import Outgoing
from oncomart.workspace import Workspace

_TERM = ("predictor", "transform", "floor", "knots", "reference")
_COEFFICIENT = ("outcome_class", "cause", "predictor", "level", "coefficient", "if_missing")


def export_model(workspace: Workspace, study: str, model: str | None, path: Path) -> Card:
    found = Outgoing(workspace, study, model)
    if found.row["kind"] == "published":
        raise InputError(f"{found.name} was not fitted here. Pass on the file that it came from.")
    stored = found.stored()
    proto = onnx.load_from_string(stored.content)
    if objection := _objection(stored.card, proto, found.shown.limit):
        raise InputError(f"{found.name} may not leave the hospital: {objection}.")
    card = stored.card.model_copy(update=_description(found, stored.card))
    content = with_card(proto, card).SerializeToString()
    vetted(content, found.name)  # so that it is never refused where it arrives
    write_bytes(path, content)
    return card


def _objection(card: Card, proto: onnx.ModelProto, limit: int) -> str | None:
    if card.holds_patient_rows:
        return "it holds rows of the patients that it was trained on"
    if not any(node.op_type.startswith("TreeEnsemble") for node in proto.graph.node):
        return None
    if card.smallest_leaf is None:
        return "the size of its leaves was not recorded. Train it again"
    if card.smallest_leaf <= limit:
        return f"a leaf describes {limit} patients or fewer. Raise `min_leaf`, and train it again"
    return None


def _description(found: Outgoing, card: Card) -> dict[str, Any]:
    shown, study = found.shown, found.shown.study
    definition = found.snapshot.release.studies[shown.name]
    positive = card.classes[1:] if len(card.classes) == 2 else definition.positive_classes
    failed = shown.rows("checks", model=found.model, passed=False)
    return {
        "outcome": study["outcome_label"],
        "predicts": {study["outcome_class"]: tuple(positive)},
        "source": f"{study['title']}, {study['version']}, trained as of {study['as_of']}",
        "notes": tuple(row["message"] for row in failed),
        "smallest_leaf": card.smallest_leaf and shown.limit + 1,
        "equation": _equation(found),
        "validation": {"evaluation": found.row["validated_by"], **found.size, **found.figures},
    }


def _equation(found: Outgoing) -> dict[str, Any] | None:
    rows = found.shown.rows("coefficients", model=found.model)
    if not rows or found.row["family"] == "combined":
        return None
    terms = found.shown.rows("terms", model=found.model)
    return {
        "terms": [{name: row[name] for name in _TERM} for row in terms],
        "coefficients": [
            {name: row[name] for name in _COEFFICIENT}
            for row in rows
            if row["method"] != "design_based"
        ],
        **{name: found.row[name] for name in ("intercept_shift", "baseline_risk")},
    }
