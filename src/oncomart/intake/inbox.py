"""Loading whatever is new in `inbox/<source>/`, with nobody watching."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from oncomart import __version__
from oncomart.contracts.contract import load_contracts
from oncomart.errors import InputError, OncomartError
from oncomart.files import fingerprint, read_json, write_json
from oncomart.intake.batch_log import Batch, read_log
from oncomart.intake.batch_messages import Refusal
from oncomart.intake.copying import is_being_written, wait_for_quiet
from oncomart.intake.delivery import stamp_of
from oncomart.intake.ingest import ingest
from oncomart.intake.publishers import OMOP
from oncomart.intake.read.containers import MAPPING_SUFFIXES, files_under
from oncomart.intake.read.siblings import companions, is_companion
from oncomart.intake.records.recovery import restored_log
from oncomart.workspace import Workspace

_DUCKDB_TROUBLES = ("IOException", "OutOfMemoryException")


@dataclass
class InboxReport:
    batches: list[Batch] = field(default_factory=list)  # those that this call added
    refused: list[Refusal] = field(default_factory=list)  # until the file or its mapping changes
    waiting: list[str] = field(default_factory=list)

    def refuse(self, name: str, message: str) -> None:
        """`name` is a path within the inbox."""
        source = name.partition("/")[0]
        self.refused.append(Refusal(InputError(message), source, f"inbox/{name}"))


@dataclass(frozen=True)
class _Arrival:
    source: str
    path: Path
    mapping: Path | None
    data_files: tuple[Path, ...]  # itself, its layout and its companions
    rules: str

    def state(self) -> str:
        """Changes whenever the file would be read differently, and costs no reading."""
        files = filter(None, (*self.data_files, self.mapping))
        try:
            stamps = [(path.name, stamp_of(path), os.access(path, os.R_OK)) for path in files]
        except FileNotFoundError:
            return ""
        return fingerprint(__version__, self.rules, stamps)


def load_inbox(workspace: Workspace, on_news: Callable[[], None] = lambda: None) -> InboxReport:
    """Files stay where they are. They load in order of modification time, then of name.

    `on_news` is called first if there are any to load.
    """
    report = InboxReport()
    state_path = workspace.data / "inbox.json"
    with workspace.writing():
        before, log = {}, restored_log(workspace)
        with suppress(TypeError, ValueError):  # it only saves reading files again
            before = dict(read_json(state_path, {}))
        known = {batch.batch_id for batch in log}
        standing = {batch.batch_id for batch in log if batch.stands_under}
        seen, new = {}, {}
        for arrival, state in _arrivals(workspace, log, report):
            name = arrival.path.relative_to(workspace.inbox).as_posix()
            entry = before.get(name, {})
            # A refused file is tried again after any load, which may have been of that file.
            stale = "refusal" in entry and entry["log_length"] != len(log)
            if entry.get("state") == state and standing.issuperset(entry["batches"]) and not stale:
                seen[name] = entry
            else:
                new[name] = arrival, state
        if new:
            on_news()
        wait_for_quiet([path for arrival, _ in new.values() for path in arrival.data_files])
        for name, (arrival, state) in new.items():
            if entry := _load(workspace, arrival, state):
                seen[name] = entry
            else:
                report.waiting.append(name)
        log = read_log(workspace) if new else log
        for name, entry in seen.items():
            if "refusal" in entry:
                seen[name] = entry | {"log_length": len(log)}
                report.refuse(name, entry["refusal"])
        if seen != before:
            write_json(state_path, seen)
    report.batches = [batch for batch in log if batch.batch_id not in known]
    return report


def _load(workspace: Workspace, arrival: _Arrival, state: str) -> dict[str, Any] | None:
    """What to remember of the file, or None if it is still changing."""
    if arrival.state() != state or any(map(is_being_written, arrival.data_files)):
        return None
    try:
        batches = ingest(
            workspace, arrival.source, arrival.path, mapping=arrival.mapping, unattended=True
        )
        return {"state": state, "batches": [batch.batch_id for batch in batches]}
    except InputError as error:
        cause = str(error)
    except Exception as error:
        kind = type(error).__name__  # its message might quote a cell
        is_machines = (
            isinstance(error, OncomartError | OSError | MemoryError) or kind in _DUCKDB_TROUBLES
        )
        if is_machines and arrival.state() == state:
            raise
        cause = f"{arrival.path.name}: could not be read ({kind})"
    refused = {"state": state, "batches": [], "refusal": f"inbox/{arrival.source}: {cause}"}
    return refused if arrival.state() == state else None


def _arrivals(
    workspace: Workspace, log: Sequence[Batch], report: InboxReport
) -> list[tuple[_Arrival, str]]:
    loaded_names = {stem for batch in log for stem in _stems(Path(batch.original))}

    def unreadable(error: OSError) -> None:
        name = Path(error.filename).relative_to(workspace.inbox).as_posix()
        report.refuse(name, f"inbox/{name}: {error.strerror}")

    paths = files_under(workspace.inbox, unreadable) if workspace.inbox.is_dir() else []
    contracts = load_contracts(workspace) if paths else {}
    every = contracts.values()
    rules = cache(lambda name: "".join(c.rules() for c in every if name in (c.name, OMOP)))
    mappings_in = cache(lambda folder: _mappings_in(folder, loaded_names))
    arrivals = []
    for path in paths:
        name = path.relative_to(workspace.inbox).as_posix()
        source = name.partition("/")[0]
        try:
            if is_companion(path):
                continue
            if source == OMOP and path.suffix.lower() != ".zip":
                raise InputError(f"{path.name}: put each OMOP export here as one zip archive")
            if source not in (*contracts, OMOP):
                raise InputError(
                    f"{path.name}: put it in the folder of one of {', '.join(contracts)}"
                )
            layout, others = companions(path, None)
            mapping = _mapping_for(path, workspace.inbox / source, mappings_in)
            files = tuple(filter(None, (path, layout, *others)))
            arrival = _Arrival(source, path, mapping, files, rules(source))
            arrivals.append((path.stat().st_mtime_ns, arrival, arrival.state()))
        except InputError as error:
            report.refuse(name, f"{workspace.relative(path.parent)}: {error}")
        except PermissionError as error:
            report.refuse(name, f"{workspace.relative(path)}: {error.strerror}")
        except FileNotFoundError:  # moved away meanwhile
            continue
    return [(arrival, state) for _, arrival, state in sorted(arrivals, key=lambda found: found[0])]


def _mappings_in(folder: Path, loaded_names: set[str]) -> tuple[list[Path], list[Path]]:
    """All of them, and the general ones: not named after a file, even one since moved away."""
    entries = [entry for entry in folder.iterdir() if not entry.name.startswith(".")]
    mappings = sorted(entry for entry in entries if entry.suffix.lower() in MAPPING_SUFFIXES)
    taken = loaded_names.union(*(_stems(entry) for entry in entries if entry not in mappings))
    general = [mapping for mapping in mappings if mapping.stem == "mapping"]
    return mappings, general or [mapping for mapping in mappings if mapping.stem not in taken]


def _mapping_for(
    path: Path, top: Path, mappings_in: Callable[[Path], tuple[list[Path], list[Path]]]
) -> Path | None:
    """The one named after the file, else the only general one in its folder or a folder above."""
    for folder in (parent for parent in path.parents if parent.is_relative_to(top)):
        mappings, general = mappings_in(folder)
        for mapping in mappings:
            if mapping.stem in _stems(path):
                return mapping
        if len(general) > 1:
            raise InputError(
                f"{path.name}: both {general[0].name} and {general[1].name} could be its mapping. "
                "Name one after the file, call one mapping.yml, or give each its own subfolder."
            )
        if general:
            return general[0]
    return None


def _stems(path: Path) -> set[str]:
    return {path.name, path.stem, Path(path.stem).stem if path.suffix == ".gz" else path.stem}
