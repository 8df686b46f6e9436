"""Removing old releases, the parts that nothing lists, and what killed runs left behind."""

import time
from pathlib import Path
from typing import Any

from oncomart.files import UNFINISHED_SUFFIX, read_json, remove
from oncomart.intake.records.accepted import last_accepted
from oncomart.release.catalogue import (
    manifest_path,
    newest_manifest,
    read_index,
    restore_index,
    stored_ids,
)
from oncomart.release.leases import remove_unless_leased
from oncomart.tables import Part
from oncomart.workspace import Workspace

# A reader's spill folder looks like a killed writer's, until it has been idle for this long.
SPILL_IDLE_SECONDS = 3600


# Only these folders hold parts that are ever swept away. Raw data is intake's alone to delete.
DERIVED_FOLDERS = ("marts", "scores", "live", "quality", "records", "releases/parts")


def apply_retention(workspace: Workspace) -> None:
    """Needs the writer's lock, and no stage in progress."""
    restore_index(workspace)
    newest_manifest(workspace)  # without it, the first scores would look unlisted
    for release_id in stored_ids(workspace) - _wanted_releases(workspace):
        remove_unless_leased(manifest_path(workspace, release_id))
    remove_leftovers(workspace)
    remove_unlisted_parts(workspace)


def remove_unlisted_parts(workspace: Workspace) -> None:
    """Keep what intake, a stage's state or a release's manifest names."""
    listed = last_accepted(workspace).files()
    states = [workspace.data / stage / "state.json" for stage in ("warehouse", "scores")]
    for state in (*states, *(manifest_path(workspace, id) for id in stored_ids(workspace))):
        listed |= _parts_named(state)
    for folder in DERIVED_FOLDERS:
        for part in list((workspace.data / folder).rglob("*.parquet")):
            if workspace.relative(part) not in listed:
                part.unlink()


def remove_leftovers(workspace: Workspace, *, spill_idle: float = SPILL_IDLE_SECONDS) -> None:
    spills = set(workspace.data.glob("spill-*"))
    for folder in (workspace.data, workspace.versions):
        for unfinished in list(folder.rglob(f"*{UNFINISHED_SUFFIX}")):
            if unfinished.parent not in spills:
                remove(unfinished)
    for spill in spills:
        try:
            last_use = max(path.stat().st_mtime for path in (spill, *spill.iterdir()))
        except FileNotFoundError:  # its reader has just finished
            continue
        if max(time.time() - last_use, 0) >= spill_idle:
            remove(spill)


def _wanted_releases(workspace: Workspace) -> set[str]:
    """The current release, and the newest for each of the last few states of data and models,
    so that idle nights do not push out the releases worth going back to."""
    index = read_index(workspace)
    newest_by_inputs: dict[str, str] = {}
    for entry in reversed(index.releases):
        newest_by_inputs.setdefault(entry.inputs, entry.id)
    recent = list(newest_by_inputs.values())[: workspace.settings.keep_releases]
    return {*recent, *filter(None, [index.current])}


def _parts_named(state: Path) -> set[str]:
    named: set[str] = set()

    def take(fields: dict[str, Any]) -> None:
        named.update(
            fields[name] for name in Part.model_fields if isinstance(fields.get(name), str)
        )

    read_json(state, object_hook=take)
    return named
