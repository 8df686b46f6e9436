"""Erasing patients from trained versions."""

from collections.abc import Collection

from oncomart import database
from oncomart.files import write_json
from oncomart.studies.registry import model_versions
from oncomart.tables import literal, read_parquet
from oncomart.workspace import Workspace

_ERASED = "It held the rows of a patient who has been erased."


def drop_models_holding(workspace: Workspace, ids: Collection[str]) -> list[str]:
    """Delete each model that keeps the rows of these patients or records, and take them off every
    training list. Returns the deleted models."""
    dropped = []
    with database.connect(workspace) as connection:
        connection.execute(
            "create table erased as select unnest(?::varchar[]) as unit", [list(ids)]
        )
        for path in sorted(workspace.versions.glob(f"*/*/{model_versions.TRAINED_ON}")):
            listed = read_parquet([path])
            if connection.execute(f"from {listed} semi join erased using (unit)").fetchall():
                dropped += _drop(workspace, connection, *path.parts[-3:-1])
                # Last, as the list is what finds the version again after a crash.
                others = f"from {listed} anti join erased using (unit)"
                database.write_parquet(connection, others, path)
    return dropped


def _drop(
    workspace: Workspace, connection: database.Connection, study: str, name: str
) -> list[str]:
    version = model_versions.read_version(workspace, study, name)
    models = [model for model, record in version.models.items() if record.holds_patient_rows]
    if not models:
        return []
    state = model_versions.read_state(workspace, study)
    gone = [entry for entry in state.history if entry.version == name and entry.model in models]
    if state.live in gone:
        state.history, state.attempt = [], None  # an older model must not take over unannounced
    state.history = [entry for entry in state.history if entry not in gone]
    model_versions.write_state(workspace, study, state)

    folder = model_versions.folder_of(workspace, study, name)
    for model in models:
        version.models[model].no_lookup = _ERASED
        model_versions.onnx_path(workspace, study, name, model).unlink(missing_ok=True)
    write_json(folder / model_versions.RECORD, version.model_dump())
    described = folder / "models.parquet"
    database.write_parquet(
        connection,
        f"""select * replace (
                can_score and not holds_patient_rows as can_score,
                can_look_up and holds_patient_rows is not true as can_look_up,
                if(holds_patient_rows, null, onnx_path) as onnx_path,
                if(holds_patient_rows, {literal(_ERASED)}, blocked_reason) as blocked_reason)
            from {read_parquet([described])}""",
        described,
    )
    return [f"{study}/{model} ({name})" for model in models]
