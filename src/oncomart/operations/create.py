"""Making a new workspace."""

import json
import shutil
from pathlib import Path

from oncomart import assets
from oncomart.contracts.contract import load_contracts
from oncomart.errors import InputError
from oncomart.files import write_bytes
from oncomart.operations.permissions import group_id, secure
from oncomart.warehouse.project import create_project
from oncomart.workspace import FORMAT_VERSION, SETTINGS_FILE, Settings, Workspace, own_paths

_SETTINGS = """\
# An oncomart workspace. The settings that are commented out show their defaults.
format_version: {format_version}

# A synthetic workspace takes only invented patients, and labels every result so.
synthetic: {synthetic}

# Files are readable by their owner only, unless a Unix group is named here.
group: {group}

# Memory for each database connection. Larger work spills to disk inside the workspace.
# memory_limit_mb: {defaults.memory_limit_mb}

# How many releases with different data or models are kept for rollback.
# keep_releases: {defaults.keep_releases}

# `oncomart status --check` fails when no refresh has ended for this long.
# stale_after_hours: {defaults.stale_after_hours:g}

# A program and its arguments, run without a shell when a refresh fails. It gets the run's
# JSON summary on standard input. For example: [mail, -s, oncomart failed, me@example.org]
# on_failure: []

# Where each release is copied for other tools: a .duckdb file, a folder or a database URL.
# For example: [{{to: /srv/bi/urology.duckdb, tables: [scores.worklist]}}]
# exports: []

# Reports, and all that a lead sees, hide counts from 1 up to this.
# small_cell_limit: {defaults.small_cell_limit}

# With sign-in, who sees aggregates (lead) and who also sees patients (clinician):
# e-mail addresses, or groups from the identity token.
# roles:
#   lead: []
#   clinician: []
#   groups_claim: {defaults.roles.groups_claim}
"""


def create_workspace(
    folder: Path, *, synthetic: bool = False, group: str | None = None
) -> Workspace:
    """Lay out a workspace in `folder`, which may exist but must hold none of its names."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the workspace.")
    if (folder / SETTINGS_FILE).exists():
        raise InputError(f"{folder} is already a workspace.")
    if taken := [path.name for path in own_paths(folder)]:
        raise InputError(f"{folder} already holds {', '.join(taken)}. Name another folder.")
    group_id(group)

    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    settings = Settings(format_version=FORMAT_VERSION, synthetic=synthetic, group=group)
    workspace = Workspace(folder.resolve(), settings)
    with workspace.writing():
        for source in load_contracts():
            (workspace.inbox / source).mkdir(parents=True)
        create_project(workspace.dbt_project)
        workspace.published.mkdir(parents=True)
        workspace.studies.mkdir()
        workspace.pulls.mkdir()
        for study in assets.STUDIES.glob("*.yml"):
            shutil.copyfile(study, workspace.studies / study.name)
        text = _SETTINGS.format(
            format_version=FORMAT_VERSION,
            synthetic=json.dumps(synthetic),
            group=json.dumps(group),
            defaults=settings,
        )
        write_bytes(workspace.root / SETTINGS_FILE, text.encode())
        secure(workspace)
    return workspace
