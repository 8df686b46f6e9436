"""Reading a layout file of any dialect, which its content shows."""

import re
from dataclasses import replace
from pathlib import Path

from oncomart.errors import InputError
from oncomart.intake.read.fixed.field_listings import parse_file_specifications, parse_table
from oncomart.intake.read.fixed.layout import Layout, LayoutError
from oncomart.intake.read.fixed.load_programs import parse_sas, parse_spss, parse_stata

MAX_BYTES = 5_000_000
PARSERS = (parse_file_specifications, parse_sas, parse_stata, parse_spss, parse_table)


def layout_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_BYTES:,} bytes for a layout")
        # Only labels and comments hold anything but ASCII.
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def parse_layout(text: str, name: str) -> Layout:
    try:
        for parse in PARSERS:
            if layout := parse(text):
                return replace(layout, nis_year=_nis_year(text))
    except LayoutError as error:
        raise InputError(f"{name}, {error}") from None
    raise InputError(
        f"{name}: not a layout. Give, as UTF-8 text, a SAS, Stata or SPSS load program, HCUP's "
        "FileSpecifications, a SEER*Stat .dic, or a table headed name,width or name,start,end."
    )


def _nis_year(text: str) -> int | None:
    years = set(re.findall(r"NIS_([0-9]{4})_Core", text, re.IGNORECASE))
    return int(years.pop()) if len(years) == 1 else None
