"""The files that belong with a data file: its layout, and the NIS's 2015 diagnosis files."""

import re
from pathlib import Path

from oncomart.errors import InputError

QUARTER_FILES = ("NIS_2015Q1Q3_DX_PR_GRPS", "NIS_2015Q4_DX_PR_GRPS")
FIXED_WIDTH_SUFFIXES = (".asc", ".dat", ".raw")

_PLAIN_LAYOUT = r"[._]layout(\.(csv|tsv|txt))?"
_LAYOUT = re.compile(rf"(\.(sas|do|dct|sps|dic)|{_PLAIN_LAYOUT}|^filespecifications.*\.txt)$")
_NIS_WITHOUT_DISCHARGES = re.compile(r"nis_\d{4}(q1q3|q4)?_(dx_pr_grps|hospital|severity)")


def is_companion(path: Path) -> bool:
    """In a folder, this file is no batch by itself."""
    name = path.name.lower()
    return bool(_LAYOUT.search(name) or _NIS_WITHOUT_DISCHARGES.match(name))


def companions(path: Path, layout: Path | None) -> tuple[Path | None, list[Path]]:
    """The layout given or else found beside the file, and the batch's other files."""
    layout = layout or _layout_beside(path)
    others = [file for pair in quarter_files(path) for file in pair if file]
    return layout, others


def quarter_files(core: Path) -> list[tuple[Path, Path | None]]:
    """The diagnosis files beside a 2015 NIS Core file, each with its layout if it needs one."""
    stem, suffix = _parts(core)
    if stem != "nis_2015_core":
        return []
    present = {_parts(path): path for path in core.parent.iterdir()}
    found = [present.get((name.lower(), suffix)) for name in QUARTER_FILES]
    return [(path, _layout_beside(path)) for path in found if path]


def _layout_beside(path: Path) -> Path | None:
    stem, suffix = _parts(path)
    name = re.escape(stem)
    folders = [path.parent]
    patterns = [rf"{name}\.dic"] if suffix in (".txt", ".csv") else []
    if suffix in (*FIXED_WIDTH_SUFFIXES, ".txt"):
        patterns.append(name + _PLAIN_LAYOUT)
    if suffix in FIXED_WIDTH_SUFFIXES:
        patterns += [
            rf"(sasload_)?{name}\.sas",
            rf"filespecifications_{name}\.txt",
            rf"(stataload_)?{name}\.dct",
            rf"(stataload_)?{name}\.do",
            rf"(spssload_)?{name}\.sps",
        ]
    if re.fullmatch(r"(malegen|femgen|breast|colrect|urinary|other)\.txt", stem + suffix):
        patterns.append(r"read\.seer\..*\.sas")
        folders.append(path.absolute().parent.parent)
    if not patterns:
        return None
    layouts = sorted(
        {file.absolute() for folder in folders for file in _layouts_in(folder, suffix, path)}
    )
    for pattern in patterns:
        found = [file for file in layouts if re.fullmatch(pattern, file.name.lower())]
        if len({file.name for file in found}) > 1:
            names = " and ".join(file.name for file in found)
            raise InputError(f"{path.name}: {names} could each be its layout; keep one of them")
        if found:
            return found[0]
    if suffix == ".asc":
        raise InputError(
            f"{path.name}: a fixed-width file needs its layout. Give it with --layout, or put "
            f"it beside the file as, for instance, SASload_{path.name.split('.')[0]}.SAS."
        )
    return None


def _layouts_in(folder: Path, suffix: str, path: Path) -> list[Path]:
    if suffix == ".csv":  # an inbox may hold thousands of these, so it is not listed for each
        dictionary = folder / (path.name[: len(_parts(path)[0])] + ".dic")
        return [dictionary] if dictionary.is_file() else []
    return [file for file in folder.glob("*") if _LAYOUT.search(file.name.lower())]


def _parts(path: Path) -> tuple[str, str]:
    """The stem and suffix in lower case, whether or not the file is compressed."""
    name = Path(path.name.lower().removesuffix(".gz") or path.name)
    return name.stem, name.suffix
