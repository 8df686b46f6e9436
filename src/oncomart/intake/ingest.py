"""Loading a user's files as batches."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from oncomart.contracts.contract import Contract, load_contract
from oncomart.errors import InputError
from oncomart.files import fingerprint, sha256_of
from oncomart.intake import formats
from oncomart.intake.containers import Member, is_archive, members
from oncomart.intake.log import Batch, read_log, with_batch, write_log
from oncomart.intake.mapping import Mapping, load_mapping
from oncomart.intake.wording import announce
from oncomart.progress import note
from oncomart.workspace import Workspace

if TYPE_CHECKING:
    from oncomart.intake.stream import Stream


@dataclass(frozen=True)
class Delivery:
    """A data file with everything that decides how it is read."""

    member: Member
    mapping: Mapping
    mapping_path: Path | None
    layout: Path | None
    sha256: str
    recipe: str
    stamp: tuple[int, int]

    def open(self) -> "Stream":
        from oncomart.intake.readers import open_file
        from oncomart.intake.stream import DataFile

        how = self.mapping.model_dump(include={"encoding", "sheet", "separator", "header_line"})
        file = DataFile(self.member.path, self.member.name, self.sha256, **how)
        return formats.open_with_layout(file, self.layout) if self.layout else open_file(file)


def ingest(
    workspace: Workspace,
    source: str,
    path: Path,
    *,
    mapping: Path | None = None,
    layout: Path | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> list[Batch]:
    """Load a file, or each file of a folder or zip archive, and return their batches.

    A file that is already loaded returns its batch and changes nothing. One refused file does
    not stop the others in its folder: the refusals are raised together at the end.
    """
    contract = load_contract(source, workspace)
    batches, refusals = [], []
    with workspace.writing(), data_members(path, workspace.data) as found:
        for member in found:
            try:
                if (
                    member.path != path
                    and member.original == member.path
                    and is_archive(member.path)
                ):
                    batches += ingest(
                        workspace,
                        source,
                        member.path,
                        mapping=mapping,
                        layout=layout,
                        sheet=sheet,
                        encoding=encoding,
                    )
                else:
                    delivery = deliver(member, mapping, layout, sheet=sheet, encoding=encoding)
                    batches.append(_load_once(workspace, contract, delivery))
            except InputError as error:
                refusals.append(str(error))
    if refusals:
        raise InputError("\n".join(refusals))
    return batches


@contextmanager
def data_members(path: Path, scratch: Path | None) -> Iterator[list[Member]]:
    """Layouts and the like count as data only when they are named outright."""
    try:
        with members(path, scratch) as found:
            found = [m for m in found if m.path == path or not formats.is_companion(m.path)]
            if not found:
                raise InputError(f"{path}: holds no data file")
            yield found
    except PermissionError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None


def deliver(
    member: Member, mapping_path: Path | None, layout: Path | None, **options: str | None
) -> Delivery:
    """`options` are those of the command line, which win over the mapping's."""
    given = {name: value for name, value in options.items() if value}
    mapping = load_mapping(mapping_path).model_copy(update=given)
    if layout and not layout.is_file():
        raise InputError(f"{layout}: no such file")
    layout, others = formats.companions(member.path, layout)
    stamp = stamp_of(member.path)
    beside = [sha256_of(path) for path in filter(None, (layout, *others))]
    recipe = fingerprint(mapping.model_dump(exclude_defaults=True), beside)
    return Delivery(member, mapping, mapping_path, layout, sha256_of(member.path), recipe, stamp)


def stamp_of(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _load_once(workspace: Workspace, contract: Contract, delivery: Delivery) -> Batch:
    log = read_log(workspace)
    same_file = [b for b in log if (b.source, b.sha256) == (contract.name, delivery.sha256)]
    for batch in same_file:
        stands = batch.contract == contract.rules() or batch.status == "withdrawn"
        if batch.recipe == delivery.recipe and stands and not batch.replaced_by:
            note(announce(batch, again_as=delivery.member.name))
            return batch

    from oncomart.intake.batching import make_batch

    # A corrected reading takes the place of the old one, so that later files still win.
    mapping_name = _stored(workspace, delivery.mapping_path)
    earlier = _earlier_reading(same_file, delivery, mapping_name)
    last = max((batch.sequence for batch in log), default=0)
    facts = {
        "batch_id": fingerprint(contract.name, delivery.sha256, delivery.recipe, len(same_file))[
            :12
        ],
        "sequence": earlier.sequence if earlier else last + 1,
        "loaded_at": datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S"),
        "original": _stored(workspace, delivery.member.original),
        "mapping": mapping_name,
        "layout": _stored(workspace, delivery.layout),
    }
    note(f"Loading {delivery.member.name} into {contract.name} ...")
    batch = make_batch(workspace, contract, delivery, log, facts, write=True)
    if stamp_of(delivery.member.path) != delivery.stamp:
        for part in batch.files():
            (workspace.root / part).unlink()
        raise InputError(f"{batch.file}: it changed while it was being read. Load it again.")
    write_log(workspace, with_batch(log, batch))
    note(announce(batch))
    for other in same_file:
        if (
            other.status == "accepted"
            and other.sequence != batch.sequence
            and other.sheet == batch.sheet
        ):
            note(
                f"  Batch {other.batch_id} read the same file with another mapping. If that was "
                f"wrong, run `oncomart batches withdraw {other.batch_id}`."
            )
    return batch


def _earlier_reading(
    same_file: Sequence[Batch], delivery: Delivery, mapping_name: str | None
) -> Batch | None:
    """Two mappings may rightly take different rows from one file; an edited one corrects itself."""
    for batch in reversed(same_file):
        corrected = batch.mapping in (None, mapping_name) or batch.recipe == delivery.recipe
        if corrected and batch.sheet == delivery.mapping.sheet:
            return batch
    return None


def _stored(workspace: Workspace, path: Path | None) -> str | None:
    if path is None:
        return None
    path = path.resolve()
    return workspace.relative(path) if path.is_relative_to(workspace.root) else str(path)
