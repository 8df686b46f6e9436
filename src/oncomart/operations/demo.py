"""The demo: a synthetic workspace that is refreshed and promotes its own models."""

from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

from oncomart import synth
from oncomart.errors import InputError
from oncomart.operations import Stage
from oncomart.operations.create import create_workspace
from oncomart.operations.refresh import refresh
from oncomart.operations.runs import Run
from oncomart.operations.upgrade import open_upgraded
from oncomart.release.reader import current_release_id
from oncomart.studies.registry import model_versions
from oncomart.studies.study_file import load_studies
from oncomart.synth.block import LAST_DAY
from oncomart.workspace import SETTINGS_FILE, Workspace

SEED = 1
# The synthetic cohorts end on a fixed day, and the demo looks the same whenever it is run.
AS_OF = date(1970, 1, 1) + timedelta(days=LAST_DAY)


def demo_workspace(folder: Path) -> Workspace:
    if not (folder / SETTINGS_FILE).exists():
        return create_workspace(folder, synthetic=True)
    if not Workspace.open(folder).settings.synthetic:
        raise InputError(f"{folder} is a workspace for real patients. Name another folder.")
    return open_upgraded(folder)


def run_demo(workspace: Workspace) -> Run:
    with workspace.writing():
        if current_release_id(workspace) is not None:  # keep what its user has changed since
            return refresh(workspace, as_of=AS_OF)
        synth.write_demo(workspace.inbox, SEED)
        trained = refresh(workspace, as_of=AS_OF, stages=(Stage.INBOX, Stage.TRAIN))
        if trained.status == "failed":
            return trained
        promote_where_allowed(workspace)
        return refresh(workspace, as_of=AS_OF)


def promote_where_allowed(workspace: Workspace) -> None:
    for study in load_studies(workspace):
        with suppress(InputError):  # no threshold, or a failed check: it stays provisional
            model_versions.promote(workspace, study)
