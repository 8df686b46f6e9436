"""Excel and OpenDocument workbooks. A row's line is its row number in the sheet."""

import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import date
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

import pyarrow as pa
import python_calamine as calamine

from oncomart.errors import InputError
from oncomart.intake.read.cell_lists import text_array
from oncomart.intake.read.grids import grid
from oncomart.intake.read.grids.header_rows import whole_header
from oncomart.intake.read.grids.sheet_markup import Merge, check_sheets
from oncomart.intake.read.stream import (
    FILTERED,
    HEAD_ROWS,
    LINE,
    DataFile,
    Stream,
    each_value,
)
from oncomart.intake.read.vocabulary import Spelling, plain_name

_CHUNK_CELLS = 1_000_000
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, ExpatError, ValueError, NotImplementedError)
_MANIFEST = "META-INF/manifest.xml"


def open_workbook(file: DataFile) -> Stream:
    sheet, merges = _open_sheet(file)
    first_line = file.header_line or 1
    head = list(islice((row for row in _rows(sheet, merges) if row[0] >= first_line), HEAD_ROWS))
    if not head or (file.header_line and head[0][0] != first_line):
        raise InputError(f"{file.name}: no header row was found, so there is nothing to load")
    texts = [[*map(_text, cells)] for _, cells in head]
    first = 0 if file.header_line else grid.find_header(texts[: grid.TOP_ROWS])
    written, at = whole_header(texts, first)
    names = grid.column_names(file, written)
    header, header_line = head[first][1], head[at][0]
    data = [cells for _, cells in head[at + 1 :]]

    def read(wanted: Collection[str]) -> Iterator[pa.Table]:
        # One list of all cells, since a list for each row would keep the garbage collector busy.
        cells: list[Any] = []
        lines: list[int] = []
        left_out: list[bool] = []
        width = len(names)
        size = max(1, _CHUNK_CELLS // width)

        def take(rows: int) -> pa.Table:
            end = rows * width
            columns = {n: _texts(cells[i:end:width]) for i, n in enumerate(names) if n in wanted}
            chunk = pa.table({**columns, LINE: lines[:rows], FILTERED: left_out[:rows]})
            del cells[:end], lines[:rows], left_out[:rows]
            return chunk

        for line, row in _rows(sheet, merges):
            if line > header_line:
                cells += row
                lines.append(line)
                left_out.append(row == header)
            if len(lines) == size + grid.FOOT_ROWS:  # the last rows wait, as they may be a footer
                yield take(size)
        starts = range(0, len(cells), width)[-grid.FOOT_ROWS :]
        footer = grid.count_footer([[*map(_text, cells[s : s + width])] for s in starts], width)
        left_out[len(lines) - footer :] = [True] * footer
        if lines:
            yield take(len(lines))

    spellings = {}
    for place, name in enumerate(names):
        column = [row[place] for row in data]
        if any(type(cell) in (int, float) for cell in column):
            # Numbers become text with a point. Cells that were typed as text may have commas.
            has_comma = any(isinstance(cell, str) and "," in cell for cell in column)
            spellings[name] = Spelling(decimal=None if has_comma else ".", stored_as_number=True)
    first_rows = partial(grid.by_column, names, texts[at + 1 :])
    return Stream(file, names, read, spellings, format="excel", head=first_rows)


def _open_sheet(file: DataFile) -> tuple[calamine.CalamineSheet, list[Merge]]:
    try:
        merges = check_sheets(file)
        with file.path.open("rb") as content:
            workbook = calamine.CalamineWorkbook.from_filelike(content)
        sheet = _choose_sheet(file, workbook, with_merges=merges is None)
    except (*_DAMAGE, calamine.CalamineError):
        if _has_password(file.path):
            raise InputError(
                f"{file.name}: the workbook has a password. Save it without."
            ) from None
        raise InputError(
            f"{file.name}: not a readable workbook. It may be cut short, or be a zip archive "
            "that is inside another or not named .zip."
        ) from None
    return sheet, sheet.merged_cell_ranges if merges is None else merges[sheet.name]


def _has_password(path: Path) -> bool:
    """calamine says so only where the suffix tells it the format."""
    with suppress(*_DAMAGE), zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        return _MANIFEST in names and b"encryption-data" in archive.read(_MANIFEST)
    try:
        calamine.CalamineWorkbook.from_path(path)
    except calamine.CalamineError as error:
        if isinstance(error, calamine.PasswordError):
            return True
    return "EncryptedPackage".encode("utf-16-le") in path.read_bytes()


def _choose_sheet(
    file: DataFile, workbook: calamine.CalamineWorkbook, *, with_merges: bool
) -> calamine.CalamineSheet:
    load = partial(workbook.get_sheet_by_name, load_merged_cells=with_merges)
    names = workbook.sheet_names
    if file.sheet:
        alike = [name for name in names if plain_name(name) == plain_name(file.sheet)]
        if file.sheet not in names and len(alike) != 1:
            raise InputError(f"{file.name}: has no sheet {file.sheet}, only {', '.join(names)}")
        return load(file.sheet if file.sheet in names else alike[0])
    sheets = [
        load(about.name)
        for about in workbook.sheets_metadata
        if about.visible == calamine.SheetVisibleEnum.Visible
        and about.typ == calamine.SheetTypeEnum.WorkSheet
    ]
    filled = [sheet for sheet in sheets if sheet.height]
    tables = [sheet for sheet in filled if sheet.height > 1 and sheet.width > 1] or filled
    if not tables:
        raise InputError(f"{file.name}: the workbook is empty")
    if len(tables) > 1:
        raise InputError(
            f"{file.name}: several sheets hold a table ({', '.join(s.name for s in tables)}). "
            f"Choose with --sheet, or the mapping line `sheet: {tables[0].name}`."
        )
    return tables[0]


def _rows(sheet: calamine.CalamineSheet, merges: list[Merge]) -> Iterator[tuple[int, list[Any]]]:
    """The rows that hold anything, with their numbers. A cell merged down fills its rows."""
    left = sheet.start[1] if sheet.start else 0
    merged: dict[int, list[tuple[int, int]]] = {}
    for (top, column), (bottom, right) in merges:
        if column == right and 0 <= column - left < sheet.width:
            merged.setdefault(top + 1, []).append((column - left, bottom + 1))
    filling: dict[int, tuple[int, Any]] = {}  # by column: the last line, and the value
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    for line, cells in enumerate(rows, 1):
        if any(not isinstance(cell, str) or cell.strip() for cell in cells):
            for place, (last, value) in filling.items():
                cells[place] = value if line <= last else cells[place]
            filling |= {place: (last, cells[place]) for place, last in merged.get(line, ())}
            yield line, cells


def _texts(cells: Sequence[Any]) -> pa.Array:
    with suppress(TypeError):
        return text_array(cells)
    if set(map(type, cells)) == {float}:
        return each_value(pa.array(cells, pa.float64()), _text, pa.string())
    return text_array([*map(_text, cells)])


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        # Excel keeps 15 digits: a longer id shows as rounded, and 4.1000000000000005 as 4.1.
        return f"{cell:.15g}"
    return cell.isoformat() if isinstance(cell, date) else str(cell)
