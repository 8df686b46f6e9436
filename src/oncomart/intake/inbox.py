"""Loading whatever is new in `inbox/<source>/`, with nobody watching."""

import signal
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from oncomart import __version__
from oncomart.contracts.contract import load_contracts
from oncomart.errors import InputError
from oncomart.files import fingerprint, read_json, write_json
from oncomart.intake import formats
from oncomart.intake.containers import MAPPING_SUFFIXES, files_under
from oncomart.intake.ingest import ingest, stamp_of
from oncomart.intake.log import Batch, read_log
from oncomart.workspace import Workspace

QUIET_SECONDS = 2.0
# Some network file systems refuse every lease, so a refusal cannot keep a file waiting for ever.
STALLED_SECONDS = 600


@dataclass
class InboxReport:
    batches: list[Batch] = field(default_factory=list)  # those that this call added
    refused: list[str] = field(default_factory=list)  # repeated until the file or mapping changes
    waiting: list[str] = field(default_factory=list)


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
        return fingerprint(__version__, self.rules, [(p.name, stamp_of(p)) for p in files])


def load_inbox(workspace: Workspace) -> InboxReport:
    """Files stay where they are. They load in order of modification time, then of name."""
    report = InboxReport()
    state_path = workspace.data / "inbox.json"
    with workspace.writing():
        before = read_json(state_path, {})
        known = {batch.batch_id for batch in read_log(workspace)}
        seen, new = {}, {}
        for arrival, state in _arrivals(workspace, report):
            # Not a path in the workspace's terms, which retention would take for a stored part.
            name = str(arrival.path.relative_to(workspace.inbox))
            entry = before.get(name, {})
            if entry.get("state") == state and known.issuperset(entry["batches"]):
                seen[name] = entry
            else:
                new[name] = arrival, state
        _wait_for_quiet([path for arrival, _ in new.values() for path in arrival.data_files])
        for name, (arrival, state) in new.items():
            try:
                if arrival.state() != state or any(map(_is_open_for_writing, arrival.data_files)):
                    report.waiting.append(name)
                    continue
                batches = ingest(workspace, arrival.source, arrival.path, mapping=arrival.mapping)
                seen[name] = {"state": state, "batches": [batch.batch_id for batch in batches]}
            except FileNotFoundError:
                if all(path.exists() for path in arrival.data_files):
                    raise
            except InputError as error:
                refusal = f"inbox/{arrival.source}: {error}"
                if isinstance(error.__context__, PermissionError):
                    report.refused.append(refusal)
                elif arrival.path.exists() and arrival.state() == state:
                    seen[name] = {"state": state, "batches": [], "refusal": refusal}
                else:
                    report.waiting.append(name)
        if seen != before:
            write_json(state_path, seen)
        report.refused += [entry["refusal"] for entry in seen.values() if "refusal" in entry]
        if new:
            report.batches = [b for b in read_log(workspace) if b.batch_id not in known]
    return report


def _arrivals(workspace: Workspace, report: InboxReport) -> list[tuple[_Arrival, str]]:
    paths = files_under(workspace.inbox)
    contracts = load_contracts(workspace) if paths else {}
    rules: dict[str, str] = {}
    arrivals = []
    for path in paths:
        source = path.relative_to(workspace.inbox).parts[0]
        try:
            if formats.is_companion(path):
                continue
            if source not in contracts:
                raise InputError(
                    f"{path.name}: put it in the folder of one of {', '.join(contracts)}"
                )
            if source not in rules:
                rules[source] = contracts[source].rules()
            layout, others = formats.companions(path, None)
            mapping = _mapping_for(path, workspace.inbox / source)
            files = tuple(filter(None, (path, layout, *others)))
            arrival = _Arrival(source, path, mapping, files, rules[source])
            arrivals.append((path.stat().st_mtime_ns, arrival, arrival.state()))
        except InputError as error:
            report.refused.append(f"{workspace.relative(path.parent)}: {error}")
        except PermissionError as error:
            report.refused.append(f"{workspace.relative(path)}: {error.strerror}")
        except FileNotFoundError:  # moved away meanwhile
            continue
    return [(arrival, state) for _, arrival, state in sorted(arrivals, key=lambda found: found[0])]


def _mapping_for(path: Path, top: Path) -> Path | None:
    """The one named after the file, else the only general one in its folder or a folder above."""
    for folder in (parent for parent in path.parents if parent.is_relative_to(top)):
        entries = [entry for entry in folder.iterdir() if not entry.name.startswith(".")]
        mappings = sorted(entry for entry in entries if entry.suffix.lower() in MAPPING_SUFFIXES)
        for mapping in mappings:
            if mapping.stem in _stems(path):
                return mapping
        taken = {stem for entry in entries if entry not in mappings for stem in _stems(entry)}
        general = [mapping for mapping in mappings if mapping.stem not in taken]
        general = [mapping for mapping in general if mapping.stem == "mapping"] or general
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


def _wait_for_quiet(paths: Sequence[Path]) -> None:
    """Watch a file that was written a moment ago for long enough to see whether it still grows."""
    # Tools that preserve a copy's modification time cannot set its change time.
    changes = [path.stat().st_ctime for path in paths if path.exists()]
    time.sleep(min(QUIET_SECONDS, max(0, max(changes, default=0) + QUIET_SECONDS - time.time())))


def _is_open_for_writing(path: Path) -> bool:
    """Linux refuses a read lease on such a file, which shows a copy that has stalled."""
    if sys.platform != "linux":
        return False
    import fcntl

    try:
        with path.open("rb") as file:
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # SIGIO would end this process
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except BlockingIOError:
        return time.time() < path.stat().st_ctime + STALLED_SECONDS
    except OSError:  # another account's file, or a file system without leases
        pass
    return False
