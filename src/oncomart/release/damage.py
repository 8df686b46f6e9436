"""Finding stored parts that no longer hold what was written, before anything is built on them.

A part never changes, so its checksum is noted when it is first seen, and compared again whenever
its size or time has moved.
"""

import os
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from oncomart.errors import DamagedFileError, OncomartError
from oncomart.files import read_model, write_model
from oncomart.intake.batch_log import in_use, read_log
from oncomart.progress import note
from oncomart.release.catalogue import Manifest, newest_manifest
from oncomart.release.publishing import HISTORY, stored_progress
from oncomart.release.retention import DERIVED_FOLDERS
from oncomart.studies.registry import model_versions
from oncomart.studies.study_file import load_studies
from oncomart.workspace import Workspace

_MAGIC = b"PAR1"
_BLOCK_BYTES = 1 << 20


class Checksums(BaseModel):
    parts: dict[str, tuple[int, int, int]] = {}  # size, time and CRC-32, by path


def note_checksums(workspace: Workspace) -> set[str]:
    """Take in new parts, and return the damaged ones. Needs the writer's lock."""
    path = workspace.data / "checksums.json"
    before = read_model(path, Checksums, derived=True)
    after, damaged = Checksums(), set()
    models = [name for name in _live_models(workspace) if (workspace.root / name).exists()]
    for name in (*_parts(workspace), *models):
        known = before.parts.get(name)
        found = _measure(workspace.root / name, known)
        if found is None or (known and found[2] != known[2]):
            damaged.add(name)
            found = known
        if found:
            after.parts[name] = found
    write_model(path, after)
    return damaged


def clear_damage(workspace: Workspace) -> None:
    """Delete damaged parts that their stage will make again, and stop at any other."""
    damaged, newest = note_checksums(workspace), newest_manifest(workspace)
    irreplaceable = {
        part: f"Restore it from a backup, or run `oncomart batches withdraw {batch.batch_id}`."
        for batch in in_use(read_log(workspace))
        for part in batch.parts
    }
    irreplaceable |= dict.fromkeys(
        _live_models(workspace), "Restore it from a backup, or promote another model."
    )
    for name, derived in stored_progress(workspace, newest).items():
        for part in derived.table.files() if name.startswith(HISTORY) else ():
            irreplaceable[part] = (
                "It holds the history of scores, which cannot be rebuilt. Restore it from a "
                f"backup, or move {workspace.releases} away to start that history afresh."
            )
    for part, remedy in irreplaceable.items():
        if part in damaged or not (workspace.root / part).exists():
            raise DamagedFileError(workspace.root / part, remedy)
    if newest:
        _check_versions(workspace, newest)
    derived_folders = tuple(f"data/{folder}/" for folder in DERIVED_FOLDERS)
    if rebuilt := sorted(part for part in damaged if part.startswith(derived_folders)):
        for part in rebuilt:
            note(f"{part} is damaged, and will be made again.")
            (workspace.root / part).unlink()
        note_checksums(workspace)


def _check_versions(workspace: Workspace, newest: Manifest) -> None:
    """Training overwrites a version that its study's state does not know, as a killed run's."""
    prefix = re.escape(workspace.relative(workspace.versions))
    published: dict[tuple[str, ...], set[Path]] = {}
    for part in (part for table in newest.tables.values() for part in table.files()):
        if found := re.match(rf"{prefix}/([^/]+)/(v\d+)/", part):
            published.setdefault(found.groups(), set()).add(workspace.root / part)
    for (study, version), parts in published.items():
        folder = model_versions.folder_of(workspace, study, version)
        if not folder.exists():
            continue
        if int(version[1:]) > model_versions.read_state(workspace, study).numbered:
            raise OncomartError(
                f"{folder.parent / 'state.json'} is missing or an older copy: it does not know "
                f"{version}, nor which model is live. Restore it from a backup, or move "
                f"{folder.parent} away to train the study afresh."
            )
        for path in parts:
            if not (path.exists() and _is_whole(path)):
                raise DamagedFileError(path)


def _live_models(workspace: Workspace) -> Iterator[str]:
    for study in load_studies(workspace):
        if live := model_versions.live(workspace, study):
            path = model_versions.onnx_path(workspace, study, live.version, live.model)
            yield workspace.relative(path)


def _parts(workspace: Workspace) -> Iterator[str]:
    for folder, inside, files in os.walk(workspace.data):
        inside[:] = [name for name in inside if not name.startswith("spill")]
        prefix = workspace.relative(Path(folder))
        yield from (f"{prefix}/{name}" for name in files if name.endswith(".parquet"))


def _measure(path: Path, known: tuple[int, int, int] | None) -> tuple[int, int, int] | None:
    """None for a part that has been cut short or overwritten."""
    status = path.stat()
    if known and known[:2] == (status.st_size, status.st_mtime_ns):
        return known
    if path.suffix == ".parquet" and not _is_whole(path):
        return None
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            checksum = zlib.crc32(block, checksum)
    return status.st_size, status.st_mtime_ns, checksum


def _is_whole(path: Path) -> bool:
    with path.open("rb") as file:
        if file.read(len(_MAGIC)) != _MAGIC:
            return False
        file.seek(-len(_MAGIC), os.SEEK_END)
        return file.read() == _MAGIC
