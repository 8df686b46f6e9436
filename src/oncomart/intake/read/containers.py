"""The data files in a folder or a zip archive."""

import os
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from oncomart.errors import InputError
from oncomart.files import UNFINISHED_SUFFIX
from oncomart.intake.read.limits import MAX_ARCHIVE_FILES, check_expansion

MAPPING_SUFFIXES = (".yml", ".yaml")
# Hidden files, Office's lock files, unfinished downloads, and the papers that travel with data.
_NOT_DATA = re.compile(
    r"\..*|~\$.*|__macosx|thumbs\.db|desktop\.ini|_success|(readme|licen[cs]e)(\.txt)?"
    r"|.*\.(tmp|part|partial|filepart|crdownload|md|pdf|docx?|html?|md5|sha256|sas7bcat|ya?ml)",
    re.IGNORECASE,
)
# Gzipped text is read as it is. The other formats are read by jumping about in them.
_PACKED = re.compile(
    r".+\.(bz2|xz|(sas7bdat|xpt|z?sav|por|dta|parquet|xls[xmb]?|ods)\.gz)", re.IGNORECASE
)


class Member(NamedTuple):
    path: Path
    name: str  # as the user knows it
    original: Path  # the user's own file: the archive, for what came out of one


def files_under(folder: Path, on_error: Callable[[OSError], None] | None = None) -> list[Path]:
    """In natural order. Links are followed, but not round a circle."""

    def fail(error: OSError) -> None:
        if not on_error:
            raise InputError(f"{error.filename}: {error.strerror}")
        on_error(error)

    found, seen = [], set()
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        here = Path(parent)
        # Two sources of the inbox may rightly link to one folder.
        visit = (here.relative_to(folder).parts[:1], here.resolve())
        if visit in seen or (here != folder and visit[1] == folder.resolve()):
            folders.clear()
            continue
        seen.add(visit)
        folders[:] = sorted(name for name in folders if not _NOT_DATA.fullmatch(name))
        for path in (here / name for name in names if not _NOT_DATA.fullmatch(name)):
            if path.is_file():
                found.append(path)
            elif path.is_symlink() and not path.exists():
                fail(OSError(0, "a link to something that is not there", str(path)))
    return sorted(found, key=natural_order)


def natural_order(name: str | Path) -> str:
    """A key by which week 10 follows week 9."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), str(name))


@contextmanager
def members(path: Path, scratch: Path | None) -> Iterator[list[Member]]:
    """The file itself, or what a folder or archive holds. `scratch` is where to unpack."""
    if not path.is_dir() and not path.is_file():
        raise InputError(f"{path}: not a file" if path.exists() else f"{path}: no such file")
    found = []
    with ExitStack() as unpacked:

        def new_folder() -> Path:
            temporary = tempfile.TemporaryDirectory(UNFINISHED_SUFFIX, ".unpacked-", scratch)
            return Path(unpacked.enter_context(temporary))

        for file in files_under(path) if path.is_dir() else [path]:
            name = path.name if file == path else f"{path.resolve().name}/{file.relative_to(path)}"
            inside = {name: file}
            if file.suffix.lower() == ".zip":
                _unpack(file, folder := new_folder())
                inside = {f"{name}/{p.relative_to(folder)}": p for p in files_under(folder)}
            for name, own in inside.items():
                must_unpack = _PACKED.fullmatch(own.name)
                found.append(
                    Member(_decompress(own, new_folder()) if must_unpack else own, name, file)
                )
        yield found


def check_zip(name: str, path: Path, archive: zipfile.ZipFile) -> None:
    """`zipfile` reads no more than a member declares, so the declared sizes can be trusted."""
    entries = archive.infolist()
    if len(entries) > MAX_ARCHIVE_FILES:
        raise InputError(f"{name}: holds more than the limit of {MAX_ARCHIVE_FILES:,} files")
    check_expansion(name, path.stat().st_size, sum(entry.file_size for entry in entries))


def _decompress(path: Path, folder: Path) -> Path:
    import bz2
    import gzip
    import lzma

    for catalog in path.parent.glob("*.sas7bcat") if ".sas7bdat" in path.name.lower() else ():
        shutil.copy(catalog, folder)  # it holds the labels
    opener: Any = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}[path.suffix.lower()]
    with opener(path) as packed, (folder / path.stem).open("wb") as content:
        while True:
            try:
                piece = packed.read(1 << 22)
            except (OSError, EOFError, zlib.error, lzma.LZMAError):
                raise InputError(f"{path.name}: the file is damaged or cut short") from None
            if not piece:
                return folder / path.stem
            content.write(piece)
            check_expansion(path.name, path.stat().st_size, content.tell())


def _unpack(path: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            check_zip(path.name, path, archive)
            if any(entry.flag_bits & 1 for entry in archive.infolist()):
                raise InputError(f"{path.name}: it has a password. Unpack it, and load the folder.")
            if len(set(archive.namelist())) < len(archive.namelist()):
                raise InputError(f"{path.name}: two files in it have the same name")
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise InputError(f"{path.name}: the zip archive is damaged or cut short") from None
    except (NotADirectoryError, FileExistsError, IsADirectoryError, UnicodeError):
        raise InputError(f"{path.name}: the names in the zip archive are damaged") from None
    except NotImplementedError:
        raise InputError(
            f"{path.name}: its kind of compression cannot be read. Unpack it, and load the folder."
        ) from None
