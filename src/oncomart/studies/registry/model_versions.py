"""Trained versions of each study, and which model scores its patients."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel

from oncomart.errors import DamagedFileError, InputError
from oncomart.files import fingerprint, read_model, write_json
from oncomart.studies.results.result_tables import TABLES, Results
from oncomart.studies.study_file import load_studies
from oncomart.tables import Part, Table
from oncomart.workspace import FORMAT_VERSION, Workspace

if TYPE_CHECKING:
    from oncomart.learn.onnx.runtime import StoredModel

TRAINED_ON = "trained_on.parquet"
RECORD = "version.json"
Status = Literal["provisional", "promoted"]


class ModelRecord(BaseModel):
    auc: float | None = None
    threshold: float | None = None
    failed_checks: list[str] = []
    holds_patient_rows: bool = False
    # Why it may give no patient a probability, and why it may not score this study's cohort.
    no_lookup: str | None = None
    no_scoring: str | None = None

    @property
    def objection(self) -> str | None:
        return self.no_lookup or self.no_scoring


class Version(BaseModel):
    """One training run of a study. Its folder holds ONNX files, results and the study's YAML."""

    format_version: int = FORMAT_VERSION
    name: str
    definition: str
    data: str = ""
    outcome: str
    deliveries: list[int] = []  # the sequence of each batch that was accepted when it was trained
    n: int = 0
    events: int = 0
    synthetic: bool = False
    models: dict[str, ModelRecord] = {}
    proposed: str | None = None
    reason: str = ""
    verdict: str | None = None
    is_better: bool = False


class Live(BaseModel):
    version: str
    model: str
    status: Status
    threshold: float | None = None


class StudyState(BaseModel):
    format_version: int = FORMAT_VERSION
    versions: list[str] = []
    numbered: int = 0  # names are never reused, even after an erasure
    untrained: str | None = None  # the folder that says why the last attempt gave no model
    attempt: str | None = None
    due: bool = False  # a model was imported for its outcome, so the next refresh trains it
    history: list[Live] = []  # the last is live

    @property
    def live(self) -> Live | None:
        return self.history[-1] if self.history else None

    @property
    def latest(self) -> str | None:
        return self.versions[-1] if self.versions else None

    @property
    def in_use(self) -> str | None:
        """The live version, or else the latest."""
        return self.live.version if self.live else self.latest


def read_state(workspace: Workspace, study: str) -> StudyState:
    return read_model(workspace.versions / study / "state.json", StudyState)


def write_state(workspace: Workspace, study: str, state: StudyState) -> None:
    write_json(workspace.versions / study / "state.json", state.model_dump())


def folder_of(workspace: Workspace, study: str, version: str) -> Path:
    return workspace.versions / study / version


def read_version(workspace: Workspace, study: str, version: str) -> Version:
    path = folder_of(workspace, study, version) / RECORD
    try:
        return Version.model_validate_json(path.read_bytes())
    except (FileNotFoundError, ValueError):
        raise DamagedFileError(path) from None


def versions(workspace: Workspace, study: str) -> list[Version]:
    return [read_version(workspace, study, name) for name in read_state(workspace, study).versions]


def live(workspace: Workspace, study: str) -> Live | None:
    return read_state(workspace, study).live


def onnx_path(workspace: Workspace, study: str, version: str, model: str) -> Path:
    return folder_of(workspace, study, version) / f"{model}.onnx"


def open_model(
    workspace: Workspace, study: str, model: str | None = None, version: str | None = None
) -> "StoredModel":
    """A model for single patients: by default the live one, or its version's `model`."""
    from oncomart.learn.onnx.runtime import StoredModel

    state = read_state(workspace, study)
    found = _chosen_version(workspace, study, state, version or state.in_use)
    model = model or (state.live.model if state.live else found.proposed)
    if reason := _chosen_model(study, found, model).no_lookup:
        raise InputError(f"{study}/{model} gives no probabilities. {reason}")
    return StoredModel.load(onnx_path(workspace, study, found.name, str(model)))


def promote(
    workspace: Workspace,
    study: str,
    *,
    model: str | None = None,
    version: str | None = None,
    provisional: bool = False,
) -> Live:
    """Let a model flag patients: by default the latest version's proposed one."""
    state = read_state(workspace, study)
    found = _chosen_version(workspace, study, state, version)
    chosen = made_live(study, found, model or found.proposed, provisional=provisional)
    if state.live != chosen:
        state.history.append(chosen)
        write_state(workspace, study, state)
    return chosen


def made_live(
    study: str, version: Version, model: str | None, *, provisional: bool = False
) -> Live:
    """The entry that would make a model live; an `InputError` if it may not be."""
    record = _chosen_model(study, version, model)
    objections = [record.objection] if record.objection else []
    if not provisional:
        objections += [check for check in record.failed_checks if check not in objections]
        if record.threshold is None:
            objections.append(
                "It has no threshold. State one in the study, as `threshold: 0.1` or "
                "`threshold: {sensitivity: 0.95}`, and run `oncomart refresh`."
            )
    if objections:
        refused = f"{study}/{model} ({version.name}) cannot be promoted."
        raise InputError(" ".join([refused, *objections]))
    status: Status = "provisional" if provisional else "promoted"
    return Live(version=version.name, model=str(model), status=status, threshold=record.threshold)


def rollback(workspace: Workspace, study: str) -> Live:
    """Go back to the model that was live before this one."""
    state = read_state(workspace, study)
    if len(state.history) < 2:
        raise InputError(f"Study {study} has no earlier live model to go back to.")
    state.history.pop()
    write_state(workspace, study, state)
    return state.history[-1]


def retire(workspace: Workspace, study: str) -> None:
    """Let a promoted study go, once its file has. If that comes back, it is provisional."""
    if files := list(workspace.studies.glob(f"{study}.y*ml")):
        raise InputError(f"To retire {study}, first remove {files[0]}.")
    state = read_state(workspace, study)
    if state.live:
        state.history.append(state.live.model_copy(update={"status": "provisional"}))
        write_state(workspace, study, state)


def result_tables(workspace: Workspace) -> dict[str, Table]:
    """`results` has each study's latest version, and `live_results` the one that scores."""
    folders: dict[str, list[Path]] = {"results": [], "live_results": []}
    status = Results()
    for study in load_studies(workspace):
        state = read_state(workspace, study)
        if latest := state.untrained or state.latest:
            scoring = state.live.version if state.live else latest
            folders["results"].append(folder_of(workspace, study, latest))
            folders["live_results"].append(folder_of(workspace, study, scoring))
        if current := state.live:
            challenger = state.latest if state.latest != current.version else None
            status.add("live", study=study, challenger_version=challenger, **current.model_dump())
    status_folder = workspace.data / "live" / fingerprint(status.rows["live"])
    if not (status_folder / "live.parquet").exists():
        status.write(status_folder)
    return {
        f"{schema}.{name}": Table(
            parts=tuple(
                Part(path=workspace.relative(path))
                for folder in (*own, status_folder)
                if (path := folder / f"{name}.parquet").exists()
            ),
            columns=table.columns,
        )
        for schema, own in folders.items()
        for name, table in TABLES.items()
    }


def _chosen_version(
    workspace: Workspace, study: str, state: StudyState, name: str | None
) -> Version:
    if not state.versions:
        raise InputError(f"Study {study} has no trained model. See `oncomart models`.")
    if name and name not in state.versions:
        raise InputError(
            f"Study {study} has no version {name}. It has: {', '.join(state.versions)}."
        )
    return read_version(workspace, study, name or state.versions[-1])


def _chosen_model(study: str, version: Version, model: str | None) -> ModelRecord:
    if model is None:
        raise InputError(f"Study {study} has no model that may score. {version.reason}")
    if model not in version.models:
        known = ", ".join(version.models)
        raise InputError(f"Study {study} ({version.name}) has no model {model}. It has: {known}.")
    return version.models[model]
