"""Bringing a workspace that an earlier oncomart wrote up to today's format."""

from collections.abc import Callable, Iterable
from pathlib import Path

from oncomart.documents import with_setting
from oncomart.files import write_bytes
from oncomart.progress import note
from oncomart.workspace import FORMAT_VERSION, SETTINGS_FILE, Workspace

WAIT_SECONDS = 600

# A step yields a sentence for each change that users could notice. After a crash every step runs
# again, so each must leave alone what it has already done, and commit by replacing one file.
Step = Callable[[Workspace], Iterable[str] | None]


def _steps() -> list[Step]:
    """From format 1 to 2, in order. Each lives in the package that owns what it changes."""
    from oncomart.intake.erasing.format_1_batches import upgrade_batches
    from oncomart.monitoring.deliveries import record_deliveries_of_versions
    from oncomart.release.format_1 import respell_history
    from oncomart.studies.registry.old_results import complete_old_results

    return [
        respell_history,  # while the raw rows still show which ids change
        upgrade_batches,
        record_deliveries_of_versions,
        complete_old_results,
        _renew_shipped_package,
    ]


def open_upgraded(folder: Path) -> Workspace:
    """Open a workspace, and first upgrade it if that is due or was cut short."""
    workspace = Workspace.open(folder)
    if _is_due(workspace):
        with workspace.writing(WAIT_SECONDS):
            if _is_due(Workspace.open(folder)):  # another command may have just done it
                _upgrade(workspace)
        return Workspace.open(folder)
    return workspace


def _is_due(workspace: Workspace) -> bool:
    return workspace.settings.format_version < FORMAT_VERSION or _marker(workspace).exists()


def _marker(workspace: Workspace) -> Path:
    return workspace.data / "upgrading"


def _upgrade(workspace: Workspace) -> None:
    note(f"Upgrading {workspace.root} to format {FORMAT_VERSION}, which older oncomarts refuse.")
    write_bytes(_marker(workspace), b"")
    # First, so that an older oncomart never works on a half-upgraded workspace.
    settings = (workspace.root / SETTINGS_FILE).resolve()
    write_bytes(settings, with_setting(settings, "format_version", FORMAT_VERSION).encode())
    for step in _steps():
        for change in step(workspace) or ():
            note(f"  {change}")
    _marker(workspace).unlink()


def _renew_shipped_package(workspace: Workspace) -> None:
    """So that a plain `dbt build` reads today's format before any refresh has run."""
    from oncomart.warehouse.project import vendor_shipped_package

    if workspace.dbt_project.is_dir():
        vendor_shipped_package(workspace.dbt_project)
