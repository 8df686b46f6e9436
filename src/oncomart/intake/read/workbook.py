"""Excel and OpenDocument workbooks. A row's line is its row number in the sheet."""

import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from datetime import date
from functools import reduce
from itertools import islice
from typing import Any

import pyarrow as pa
import python_calamine as calamine

from oncomart.errors import InputError
from oncomart.intake.mapping.headers import plain_name
from oncomart.intake.read import grid
from oncomart.intake.read.containers import check_zip
from oncomart.intake.read.limits import MAX_SHEET_CELLS
from oncomart.intake.read.stream import FILTERED, LINE, DataFile, Spelling, Stream

_CHUNK_CELLS = 500_000
_CELL = re.compile(rb' r="([A-Z]{1,9})([0-9]{1,12})"')
_TYPED_ROWS = 1000  # searched for cells that are numbers


def open_workbook(file: DataFile) -> Stream:
    sheet = _open_sheet(file)
    head = list(islice(_rows(sheet), _TYPED_ROWS))
    texts = [[*map(_text, cells)] for _, cells in head]
    if file.header_line:
        at = next((i for i, (line, _) in enumerate(head) if line == file.header_line), None)
    else:
        at = grid.find_header(texts[: grid.HEAD_ROWS]) if head else None
    names = grid.column_names(file, [] if at is None else texts[at])
    header_line, header = head[at or 0]
    data = [cells for line, cells in head if line > header_line]

    def read(wanted: Collection[str]) -> Iterator[pa.Table]:
        places = {name: place for place, name in enumerate(names) if name in wanted}
        rows = (row for row in _rows(sheet) if row[0] > header_line)
        size = max(grid.FOOT_ROWS, _CHUNK_CELLS // len(names))
        current = list(islice(rows, size))
        while current:
            following = list(islice(rows, size))
            records = len(current)
            if len(following) < size:
                current, following = current + following, []
                last = [[*map(_text, cells)] for _, cells in current[-grid.FOOT_ROWS :]]
                records = len(current) - grid.count_footer(last, len(names))
            left_out = [i >= records or row[1] == header for i, row in enumerate(current)]
            columns = {
                name: pa.array([_text(cells[place]) or None for _, cells in current], pa.string())
                for name, place in places.items()
            }
            yield pa.table({**columns, LINE: [line for line, _ in current], FILTERED: left_out})
            current = following

    spellings = {}
    for place, name in enumerate(names):
        cells = [row[place] for row in data]
        if any(type(cell) in (int, float) for cell in cells):
            # Numbers become text with a point. Cells that were typed as text may have commas.
            has_comma = any(isinstance(cell, str) and "," in cell for cell in cells)
            spellings[name] = Spelling(decimal=None if has_comma else ".", stored_as_number=True)
    return Stream(file, names, read, spellings, format="excel")


def _open_sheet(file: DataFile) -> calamine.CalamineSheet:
    try:
        _check_size(file)
        with file.path.open("rb") as content:
            workbook = calamine.CalamineWorkbook.from_filelike(content)
        return _choose_sheet(file, workbook)
    except calamine.PasswordError:
        raise InputError(f"{file.name}: the workbook has a password. Save it without.") from None
    except (calamine.CalamineError, zipfile.BadZipFile, zlib.error, EOFError):
        raise InputError(
            f"{file.name}: not a readable workbook. It may be cut short, or be a zip archive "
            "that is inside another or not named .zip."
        ) from None


def _choose_sheet(file: DataFile, workbook: calamine.CalamineWorkbook) -> calamine.CalamineSheet:
    def load(name: str) -> calamine.CalamineSheet:
        return workbook.get_sheet_by_name(
            name, load_merged_cells=file.path.suffix.lower() != ".ods"
        )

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


def _check_size(file: DataFile) -> None:
    """A sheet is read as one rectangle, so one stray cell far away could exhaust the memory."""
    if not zipfile.is_zipfile(file.path):
        return
    with zipfile.ZipFile(file.path) as archive:
        check_zip(file.name, file.path, archive)
        for name in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                rows, columns = _extent(archive, name)
                if rows * columns > MAX_SHEET_CELLS:
                    raise InputError(
                        f"{file.name}: a sheet reaches row {rows:,} and column {columns:,}, past "
                        f"the limit of {MAX_SHEET_CELLS:,} cells. Clear the stray cells, or save "
                        "it as CSV."
                    )


def _extent(archive: zipfile.ZipFile, name: str) -> tuple[int, int]:
    """The last row and column that hold a value. Cells come in order, so each row's last counts."""
    rows = columns = 0
    with archive.open(name) as sheet:
        rest = b""
        while piece := sheet.read(1 << 22):
            *whole_rows, rest = (rest[-(1 << 22) :] + piece).split(b"row>")
            for row in whole_rows:
                value = max(row.rfind(b"v>"), row.rfind(b"is>"))
                cell = _CELL.match(row, max(0, row.rfind(b' r="', 0, value))) if value > 0 else None
                if cell:
                    rows = max(rows, int(cell[2]))
                    columns = max(columns, reduce(lambda n, c: n * 26 + c - 64, cell[1], 0))
    return rows, columns


def _rows(sheet: calamine.CalamineSheet) -> Iterator[tuple[int, list[Any]]]:
    """The rows that hold anything, with their numbers. A cell merged down fills its rows."""
    left = sheet.start[1] if sheet.start else 0
    merged: dict[int, list[tuple[int, int]]] = {}
    for (top, column), (bottom, right) in sheet.merged_cell_ranges or ():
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


def _text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        # Excel keeps 15 digits: a longer id shows as rounded, and 4.1000000000000005 as 4.1.
        return f"{cell:.15g}"
    return cell.isoformat() if isinstance(cell, date) else str(cell)
