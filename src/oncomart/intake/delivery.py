"""A data file with everything that decides how it is read."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from oncomart.errors import InputError
from oncomart.files import fingerprint, sha256_of
from oncomart.intake.mapping.mapping_file import Mapping, load_mapping
from oncomart.intake.read.containers import Member, members
from oncomart.intake.read.siblings import companions, is_companion
from oncomart.workspace import Workspace

if TYPE_CHECKING:
    from oncomart.intake.read.stream import Stream


@dataclass(frozen=True)
class Delivery:
    member: Member
    mapping: Mapping
    mapping_path: Path | None
    layout: Path | None
    sha256: str
    recipe: str
    stamp: tuple[int, int]
    ready: "Callable[[], Stream] | None" = None  # in place of reading the member by its kind

    @property
    def modified(self) -> float:
        return self.member.original.stat().st_mtime

    def open(self) -> "Stream":
        if self.ready:
            return self.ready()
        from oncomart.intake.read.opening import open_file
        from oncomart.intake.read.stream import DataFile

        how = self.mapping.model_dump(include={"encoding", "sheet", "separator", "header_line"})
        file = DataFile(self.member.path, self.member.name, self.sha256, **how)
        return open_file(file, self.layout)


@contextmanager
def data_members(path: Path, scratch: Path | None) -> Iterator[list[Member]]:
    """Layouts and the like count as data only when they are named outright."""
    try:
        with members(path, scratch) as found:
            found = [m for m in found if m.path == path or not is_companion(m.path)]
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
    layout, others = companions(member.path, layout)
    stamp = stamp_of(member.path)
    beside = [sha256_of(path) for path in filter(None, (layout, *others))]
    recipe = recipe_of(mapping, beside)
    return Delivery(member, mapping, mapping_path, layout, sha256_of(member.path), recipe, stamp)


def recipe_of(mapping: Mapping, beside: list[str]) -> str:
    """A digest of all that decides how a file is read, with those of the files `beside` it."""
    settings = mapping.model_dump(exclude_defaults=True, exclude={"expect_every_days"})
    return fingerprint(settings, beside)


def stored_path(workspace: Workspace, path: Path | None) -> str:
    """Relative inside the workspace, so that it can be moved. A linked folder counts as inside."""
    if path is None:
        return ""
    is_inside = path.is_relative_to(workspace.root) and ".." not in path.parts
    path = path if is_inside else path.resolve()
    return workspace.relative(path) if path.is_relative_to(workspace.root) else str(path)


def stamp_of(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
