"""Opening a data file of any kind as a stream of text."""

import re
from pathlib import Path

from oncomart.errors import InputError
from oncomart.intake.read.stream import DataFile, Stream
from oncomart.intake.read.text_blocks import unpacked

# By suffix: how such a file starts, whose it is, and pyreadstat's name for it.
_STATISTICAL: dict[str, tuple[bytes | tuple[()], str, str]] = {
    ".sas7bdat": (bytes(12) + b"\xc2\xea\x81\x60", "SAS", "sas7bdat"),
    ".xpt": (b"HEADER RECORD*******LIB", "SAS", "xport"),
    ".sav": (b"$FL2", "SPSS", "sav"),
    ".zsav": (b"$FL3", "SPSS", "sav"),
    ".por": ((), "SPSS", "por"),
    ".dta": (b"<stata_dta>", "Stata", "dta"),
}
_XML = re.compile(rb"[\xbb\xbf\xef\xfe\xff\s]*<(\?xml|!--|!DOCTYPE|(\w+:)?NaaccrData)")


def open_file(file: DataFile, layout: Path | None = None) -> Stream:
    """Content decides where it can, because systems call their CSV exports `.xls`."""
    if layout:
        return _open_with_layout(file, layout)
    with file.path.open("rb") as content:
        start = content.read(32)
    if start.startswith(b"PAR1"):
        from oncomart.intake.read.typed.parquet_files import open_parquet
        from oncomart.intake.read.typed.sheet_remains import without_remains

        return without_remains(open_parquet(file))
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from oncomart.intake.read.grids.workbook import open_workbook

        return open_workbook(file)
    if start.startswith(b"**COMPRESSED**"):
        raise InputError(
            f"{file.name}: PROC CPORT wrote it, and only SAS reads that. Save it as .sas7bdat, or "
            "with the XPORT engine."
        )
    by_start = (known for known in _STATISTICAL.values() if start.startswith(known[0]))
    if known := next(by_start, _STATISTICAL.get(file.path.suffix.lower())):
        from oncomart.intake.read.typed.sheet_remains import without_remains
        from oncomart.intake.read.typed.statistical_files import open_statistical

        return without_remains(open_statistical(file, *known[1:]))
    with unpacked(file) as (content, _):
        is_xml = _XML.match(content.read(200).replace(b"\0", b""))
    if is_xml:
        from oncomart.intake.read.naaccr_xml import open_naaccr

        return open_naaccr(file)
    from oncomart.intake.read.grids.delimited import open_delimited

    return open_delimited(file)


def _open_with_layout(file: DataFile, layout: Path) -> Stream:
    from oncomart.intake.read import seerstat_dictionary
    from oncomart.intake.read.fixed.cutting import open_fixed_width
    from oncomart.intake.read.fixed.layout_dialects import layout_text, parse_layout

    text = layout_text(layout)
    if seerstat_dictionary.is_dictionary(text):
        return seerstat_dictionary.open_export(file, text, layout.name)
    return open_fixed_width(file, parse_layout(text, layout.name), layout.name)
