"""Taking in another hospital's model as a published equation of this workspace."""

import re
from pathlib import Path

from oncomart.assets import equation_files
from oncomart.errors import InputError
from oncomart.files import write_bytes
from oncomart.learn.importing import localised
from oncomart.learn.onnx.card import Card
from oncomart.learn.onnx.vetting import open_foreign
from oncomart.learn.published import open_equation, origin_of
from oncomart.studies.registry import model_versions
from oncomart.studies.study_file import load_studies
from oncomart.workspace import Workspace


def import_model(
    workspace: Workspace, file: Path, name: str, mapping: Path | None = None
) -> tuple[Card, list[str]]:
    """Its card here, and the studies of its outcome, which the next refresh trains again."""
    if not re.fullmatch("[a-z][a-z0-9_]{0,59}", name):
        raise InputError("A model's name is in lower case, with up to 60 letters, digits and _.")
    foreign = open_foreign(file)
    if foreign.card.synthetic and not workspace.settings.synthetic:
        raise InputError(
            f"{file} was trained on synthetic data, and this workspace is for real patients."
        )
    model, path = localised(foreign, name, mapping), workspace.published / f"{name}.onnx"
    with workspace.writing():
        studies = load_studies(workspace)
        taken = equation_files(workspace.published).get(name)
        own = origin_of(foreign).fingerprint
        if taken and (taken != path or origin_of(open_equation(path)).fingerprint != own):
            raise InputError(f"Another model is named {name} here. Choose another name.")
        if any(name == study.name or name in study.models for study in studies.values()):
            raise InputError(f"A study or one of its models is named {name}. Choose another name.")
        compared = [n for n, study in studies.items() if study.kind.counted_classes(model.card)]
        for study in compared:
            state = model_versions.read_state(workspace, study)
            model_versions.write_state(workspace, study, state.model_copy(update={"due": True}))
        write_bytes(path, model.content)
    return model.card, compared
